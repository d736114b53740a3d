package format

import (
	"fmt"
	"strings"

	"github.com/gpud/gpud/api"
)

// Tally counts checks by their status, as in "1 failed, 13 passed". It is empty if there are none.
func Tally(checks []api.Check) string {
	counts := map[api.Status]int{}
	for _, c := range checks {
		counts[c.Status]++
	}
	var parts []string
	for _, kind := range []struct {
		status api.Status
		word   string
	}{{api.Fail, "failed"}, {api.Error, "undecided"}, {api.Warn, "slow"}, {api.Pass, "passed"}, {api.Skip, "skipped"}} {
		if n := counts[kind.status]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", kind.word))
		}
	}
	return strings.Join(parts, ", ")
}

// EventKind gives an Xid's or an SXid's number, as in "Xid 79", or else the kind.
func EventKind(e api.Event) string {
	switch {
	case e.Xid.Valid:
		return fmt.Sprint("Xid ", e.Xid.Value)
	case e.SXid.Valid:
		return fmt.Sprint("SXid ", e.SXid.Value)
	}
	return string(e.Kind)
}
