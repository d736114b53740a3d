package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
)

// FuzzOldMessages: a name in an older release's message is found whole, or a redacted report would still show it.
func FuzzOldMessages(f *testing.F) {
	f.Add("trainer", "ada", "reseated")
	f.Add("a (pid 1), b", "1000", "cleared by ack of x: y")
	f.Add("in use by ", "a.b-c", "")
	f.Fuzz(func(t *testing.T, program, user, note string) {
		if user == "" || strings.ContainsAny(user, " :()") { // no system has such a user
			return
		}
		names := oldNamesIn(&api.Report{Notes: []string{
			fmt.Sprintf("gpu 0 is in use by %s (pid 7).", program), fmt.Sprintf("gpu 1 is leased to %s (pid 7, user %s).", program, user),
		}})
		if !slices.Contains(names, program) || !slices.Contains(names, user) {
			t.Errorf("%q of %q gave %q", program, user, names)
		}
		events := []api.Event{
			{Kind: api.EventSelftest, Message: fmt.Sprintf("healthy: quick test by %s, seed 7", user)},
			{Kind: api.EventFindingCleared, Message: fmt.Sprintf("xid_48 cleared by ack of %s: %s", user, note)},
		}
		restoreEvents(events)
		if events[0].User != user || events[1].User != user || events[1].Note != note {
			t.Errorf("%q and %q gave %+v", user, note, events)
		}
	})
}
