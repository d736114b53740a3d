package simtest

import (
	"os"
	"strings"
	"testing"
	"time"
)

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test unless got is want.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// Holds fails the test unless each part is in the text.
func Holds(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// Eventually waits for a condition, and ends the test if [patience] runs out first.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for started := time.Now(); !holds(); {
		waited := time.Since(started)
		if waited > patience() {
			t.Fatal("gave up waiting for this: " + what)
		}
		// A long wait asks less often, or it would take the CPU from what it waits for.
		time.Sleep(min(5*time.Millisecond+waited/10, 50*time.Millisecond))
	}
}

// patience is how long a test waits. Under "make race" everything takes several times as long.
func patience() time.Duration {
	if os.Getenv("GORACE") != "" {
		return 5 * time.Minute
	}
	return time.Minute
}
