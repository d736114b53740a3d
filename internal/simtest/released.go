package simtest

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

var release = flag.Bool("release", false, "add what is new to the lists of what has been released")

// Released holds lines to the file that lists those of earlier releases. With -release
// it adds the new ones. It never takes one out: programs depend on each.
func Released(t testing.TB, file string, lines []string) {
	t.Helper()
	text, err := os.ReadFile(file)
	if !errors.Is(err, fs.ErrNotExist) {
		Check(t, err)
	}
	released := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(released, lines))))
	for _, line := range all {
		if !slices.Contains(lines, line) {
			t.Errorf("released, and now gone or changed: %s", line)
		} else if !slices.Contains(released, line) && !*release {
			t.Errorf("new: %s. If it is to stay for good, run this test with -release.", line)
		}
	}
	if *release {
		Check(t, os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o644))
	}
}
