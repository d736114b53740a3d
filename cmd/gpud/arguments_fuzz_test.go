package main

import (
	"slices"
	"strings"
	"testing"
)

// FuzzQueryValues: only query's -l and -i are changed, and no value of another flag is.
func FuzzQueryValues(f *testing.F) {
	for _, seed := range []string{"query -l", "query --loop --json", "query -l 2 -lms", "run -- top -l", "query -f -l", "query -i0 -f -l1", ""} {
		f.Add(seed)
	}
	command := queryCommand()
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Fields("gpud " + line)
		got := withQueryValues(args)
		for i, arg := range args {
			if got[i] != arg && (args[1] != "query" || !strings.HasPrefix(arg, "-l") && !strings.HasPrefix(arg, "-i") && arg != "--loop") {
				t.Fatalf("%q became %q", args, got)
			}
		}
		if len(got) != len(args) || !slices.Equal(withQueryValues(got), got) {
			t.Fatalf("%q became %q", args, got)
		}
		before, after := flagSetOf(command), flagSetOf(command)
		if len(args) < 2 || before.Parse(args[2:]) != nil || after.Parse(got[2:]) != nil {
			return
		}
		// A bare -l would have taken the next flag for its value.
		isBare := func(name string) bool { return strings.HasPrefix(before.Lookup(name).Value.String(), "-") }
		if strings.Count(line, "-l") == 1 && !isBare("l") && !isBare("loop") && before.Lookup("f").Value.String() != after.Lookup("f").Value.String() {
			t.Errorf("%q became %q, which names another file", args, got)
		}
	})
}

// FuzzOutputForm: no mistake keeps a later --json from being seen, and no form is chosen unasked.
func FuzzOutputForm(f *testing.F) {
	for _, seed := range []string{"selftest --bogus ---x", "ack --note", "status --format nagios", "select --export", "run -- a", "-", ""} {
		f.Add(seed)
	}
	app := newApp()
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Fields(line)
		asksFor := map[outputForm][]string{plainText: {""}, jsonObject: {"-json"}, nagiosLine: {"nagios"}, shellCode: {"-export", "-restore"}}
		if form := outputFormOf(app, args); !slices.ContainsFunc(asksFor[form], func(word string) bool { return strings.Contains(line, word) }) {
			t.Errorf("%q gave form %d", line, form)
		}
		if outputFormOf(app, append(args, "value", "--json")) == plainText {
			t.Errorf("after %q, --json is not seen", line)
		}
	})
}
