package main

import (
	"strings"
	"testing"
)

func TestOutputFormGoesByTheCommandsFlags(t *testing.T) {
	for line, want := range map[string]outputForm{
		"":                                  plainText,
		"selftest --json":                   jsonObject,
		"selftest --bogus -json=true":       jsonObject,
		"selftest stray ---x --json":        jsonObject,
		"selftest --json=false":             plainText,
		"bogus --json":                      jsonObject,
		"status --format nagios --json":     nagiosLine,
		"ack --note --json":                 plainText,
		"ack --note=-format=nagios --bogus": plainText,
		"select --count x --export":         shellCode,
		"status --export":                   plainText,
	} {
		if got := outputFormOf(newApp(), strings.Fields(line)); got != want {
			t.Errorf("%q gave form %d, want %d", line, got, want)
		}
	}
}
