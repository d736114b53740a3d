package kernlog

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
)

func xidFrom(xid, pid int) api.Event {
	return api.Event{Kind: api.EventXid, Card: api.Card{PCIPrefix: api.Some("0000:4e:00")}, Xid: api.Some(xid), PID: api.Some(pid), Count: 1}
}

func changed(e api.Event, change func(*api.Event)) api.Event {
	change(&e)
	return e
}

func fold(events []api.Event) []api.Event {
	var f folder
	for _, e := range events {
		f.add(&e)
	}
	return f.take()
}

// summary writes events as in "31/7×2 boot×1": the Xid or kind, the process if it is known, and the count.
func summary(events []api.Event) string {
	var all []string
	for _, e := range events {
		name := string(e.Kind)
		if e.Xid.Valid {
			name = fmt.Sprint(e.Xid.Value)
		}
		if e.PID.Valid {
			name += fmt.Sprint("/", e.PID.Value)
		}
		all = append(all, fmt.Sprint(name, "×", e.Count))
	}
	return strings.Join(all, " ")
}

func TestFolding(t *testing.T) {
	fault, other := xidFrom(31, 7), xidFrom(48, 7)
	boot := api.Event{Kind: api.EventBoot, Count: 1}
	var crowd []api.Event
	for pid := range detailedEvents {
		crowd = append(crowd, xidFrom(13, pid))
	}
	for _, c := range []struct {
		name string
		// isCrowded puts so many other events first that details are no longer kept.
		isCrowded bool
		events    []api.Event
		want      string
	}{
		{"repeats keep the place of the first", false, []api.Event{fault, other, fault}, "31/7×2 48/7×1"},
		{"syslog's counts add up", false, []api.Event{fault, changed(fault, func(e *api.Event) { e.Count = 5 })}, "31/7×6"},
		{"another process", false, []api.Event{fault, xidFrom(31, 8)}, "31/7×1 31/8×1"},
		{"another card", false, []api.Event{fault, changed(fault, func(e *api.Event) { e.PCIPrefix.Value = "0000:5e:00" })}, "31/7×1 31/7×1"},
		{"another host", false, []api.Event{fault, changed(fault, func(e *api.Event) { e.Host = "n8" })}, "31/7×1 31/7×1"},
		{"a fault after a reboot", false, []api.Event{fault, boot, boot, fault}, "31/7×1 boot×2 31/7×1"},
		{"one process stays named", true, []api.Event{fault, fault}, "31/7×2"},
		{"several processes become none", true, []api.Event{fault, xidFrom(31, 8), fault}, "31×3"},
		{"what decides health stays apart", true, []api.Event{fault, changed(fault, func(e *api.Event) { e.ResetRequired = true }), other}, "31/7×1 31/7×1 48/7×1"},
		{"a fault that came back follows the reboot", true, []api.Event{fault, boot, fault}, "boot×1 31/7×2"},
		{"a last reboot follows the fault", true, []api.Event{boot, fault, boot}, "31/7×1 boot×2"},
	} {
		var before []api.Event
		if c.isCrowded {
			before = crowd
		}
		if got := summary(fold(slices.Concat(before, c.events))[len(before):]); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestFoldedEventSpansItsRepeats(t *testing.T) {
	at := func(second int64) api.Event {
		return changed(xidFrom(31, 7), func(e *api.Event) {
			e.FirstSeen = api.Some(time.Unix(second, 0))
			e.LastSeen = e.FirstSeen
		})
	}
	if e := fold([]api.Event{at(1), at(2), at(3)})[0]; e.FirstSeen.Value.Unix() != 1 || e.LastSeen.Value.Unix() != 3 {
		t.Errorf("it runs from %v to %v", e.FirstSeen, e.LastSeen)
	}
}
