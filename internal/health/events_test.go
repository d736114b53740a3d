package health

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
)

var (
	cardA      = api.Card{PCIPrefix: api.Some("0000:4e:00"), UUID: "GPU-aa"}
	cardB      = api.Card{PCIPrefix: api.Some("0000:5e:00"), UUID: "GPU-bb"}
	start      = time.Date(2026, 4, 1, 0, 0, 0, 0, time.UTC)
	boot       = api.Event{Kind: api.EventBoot, Count: 1}
	needsReset = api.Event{Kind: api.EventResetAssertion, Count: 1}
	reload     = api.Event{Kind: api.EventDriverLoaded, Count: 1}
)

func xid(number int, changes ...func(*api.Event)) api.Event {
	e := api.Event{Kind: api.EventXid, Xid: api.Some(number), Card: cardA, Count: 1, Message: fmt.Sprint("Xid ", number)}
	for _, change := range changes {
		change(&e)
	}
	return e
}

func sxid(number int, isFatal bool) api.Event {
	return api.Event{Kind: api.EventSXid, SXid: api.Some(number), Fatal: api.Some(isFatal), Count: 1}
}

func recovery(action int) api.Event {
	return xid(154, func(e *api.Event) { e.RecoveryAction = api.Some(action) })
}

func fatal(is bool) func(*api.Event)    { return func(e *api.Event) { e.Fatal = api.Some(is) } }
func causedBy(xid int) func(*api.Event) { return func(e *api.Event) { e.CausedByXid = api.Some(xid) } }
func on(card api.Card) func(*api.Event) { return func(e *api.Event) { e.Card = card } }

func after(d time.Duration, e api.Event) api.Event {
	e.FirstSeen, e.LastSeen = api.Some(start.Add(d)), api.Some(start.Add(d))
	return e
}

func afterAll(overrides Overrides, events ...api.Event) (findings []api.Finding) {
	for _, e := range events {
		findings = AfterEvent(findings, e, overrides)
	}
	return findings
}

// describe gives the verdict, and the incidents that stand.
func describe(findings []api.Finding) string {
	parts := []string{string(OutcomeOf(findings...).Verdict)}
	for _, f := range Incidents(findings) {
		if f.Cleared == nil {
			parts = append(parts, strings.Join(append([]string{f.Code}, f.Related...), "+")+" "+string(f.Action))
		}
	}
	return strings.Join(parts, ", ")
}

func TestEvents(t *testing.T) {
	type events = []api.Event
	const day = 24 * time.Hour
	for name, c := range map[string]struct {
		events events
		want   string
	}{
		"a job's faults":             {events{xid(13), xid(31), xid(43)}, "healthy, xid_13 restart-job, xid_31 restart-job, xid_43 none"},
		"contained":                  {events{xid(94)}, "degraded, xid_94 restart-job"},
		"contained, with reset":      {events{xid(94, func(e *api.Event) { e.ResetRequired = true })}, "degraded, xid_94 reset-gpu"},
		"one burst":                  {events{xid(94), xid(48), xid(63), xid(45), xid(45)}, "unhealthy, xid_48+xid_63+xid_94+xid_45 reset-gpu"},
		"the strongest wins":         {events{xid(48), xid(64)}, "unhealthy, xid_64+xid_48 replace"},
		"hours apart":                {events{after(0, xid(92)), after(time.Hour, xid(119))}, "unhealthy, xid_119 reset-gpu, xid_92 watch"},
		"two cards":                  {events{xid(119), xid(48, on(cardB))}, "unhealthy, xid_119 reset-gpu, xid_48 reset-gpu"},
		"lost is one finding":        {events{after(0, xid(79)), after(0, recovery(1)), after(time.Hour, xid(119)), xid(31)}, "unhealthy, gpu_lost+xid_119+xid_154+xid_31 reboot"},
		"154 raises":                 {events{xid(119), recovery(2)}, "unhealthy, xid_119+xid_154 reboot"},
		"154 to none is no reset":    {events{xid(119), recovery(1), recovery(0)}, "unhealthy, xid_119+xid_154 reset-gpu"},
		"a drain is withdrawn":       {events{recovery(3), recovery(0), recovery(5), recovery(0)}, "healthy"},
		"a reset is not":             {events{recovery(3), recovery(1), recovery(3), recovery(0)}, "unhealthy, xid_154 reset-gpu"},
		"a cause that was seen":      {events{xid(149, fatal(false)), xid(45, causedBy(149))}, "healthy, xid_149+xid_45 none"},
		"a cause that was lost":      {events{xid(45, causedBy(48))}, "unhealthy, xid_48+xid_45 reset-gpu"},
		"a job's own cause":          {events{xid(45, causedBy(31))}, "healthy, xid_45 none"},
		"an assertion first":         {events{needsReset, xid(119), needsReset}, "unhealthy, xid_119+reset_assertion reset-gpu"},
		"an assertion long before":   {events{after(0, needsReset), after(time.Hour, xid(119))}, "unhealthy, xid_119 reset-gpu, reset_assertion reset-gpu"},
		"an assertion after a reset": {events{xid(119), reload, needsReset}, "unhealthy, reset_assertion reset-gpu"},
		"reboots did not cure":       {events{xid(79), boot, xid(79), boot, boot, reload}, "degraded, uncured_fault replace"},
		"no reboot would":            {events{xid(64), boot}, "degraded, uncured_fault replace"},
		"a reboot is the cure":       {events{xid(119), reload, xid(119), boot}, "healthy"},
		"another driver is loaded":   {events{{Kind: api.EventUnsupportedGPU, Count: 1}, reload}, "healthy"},
		"only its own card":          {events{xid(119, on(cardB)), recovery(0)}, "unhealthy, xid_119 reset-gpu"},
		"a reset finds no card":      {events{xid(79), recovery(0), reload}, "unhealthy, gpu_lost reboot"},
		"a reload resets":            {events{xid(119), reload}, "healthy"},
		"before a reboot":            {events{xid(79), boot}, "healthy"},
		"another host's reboot":      {events{xid(79, on(api.Card{Host: "a"})), {Kind: api.EventBoot, Card: api.Card{Host: "b"}}}, "unhealthy, gpu_lost reboot"},
		"lost again":                 {events{xid(79), boot, xid(79)}, "unhealthy, gpu_lost replace"},
		"again after a reset":        {events{xid(119), reload, xid(119)}, "unhealthy, xid_119 reboot"},
		"again after two":            {events{xid(119), reload, xid(119), boot, xid(119)}, "unhealthy, xid_119 inspect"},
		"again months later":         {events{xid(79), after(0, boot), after(60*day, xid(79))}, "unhealthy, gpu_lost reboot"},
		"a new card in the slot":     {events{xid(79), boot, xid(79, on(api.Card{PCIPrefix: cardA.PCIPrefix, UUID: "GPU-cc"}))}, "unhealthy, gpu_lost reboot"},
		"a second remap":             {events{xid(63), boot, xid(63)}, "degraded, xid_63 reset-gpu"},
		"109 once":                   {events{xid(109)}, "healthy, xid_109 restart-job"},
		"109 on and on":              {events{xid(109), xid(109), xid(109)}, "degraded, xid_109 reset-gpu"},
		"link, not fatal":            {events{xid(145, fatal(false))}, "healthy, xid_145 none"},
		"link, fatal once":           {events{xid(149, fatal(false)), xid(149, fatal(true)), xid(149, fatal(false))}, "unhealthy, xid_149 reset-gpu"},
		"unknown":                    {events{xid(500)}, "degraded, xid_500 watch"},
		"unknown to NVML":            {events{xid(999)}, "degraded, xid_999 watch"},
		"switch, not fatal":          {events{sxid(12028, false), sxid(24007, false)}, "healthy, sxid_12028 none, sxid_24007 none"},
		"switch, fatal":              {events{sxid(20034, true)}, "unhealthy, sxid_20034 reset-gpu"},
		"fabric, fatal":              {events{sxid(23005, true)}, "unhealthy, sxid_23005 reboot"},
		"one client's mismatch":      {events{{Kind: api.EventVersionMismatch, Count: 1}}, "degraded, client_mismatch inspect"},
		"dead at probe":              {events{xid(79), {Kind: api.EventProbeFailed, Count: 1}}, "unhealthy, gpu_lost+probe_failed reboot"},
	} {
		if got := describe(afterAll(nil, c.events...)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestOverrides(t *testing.T) {
	overrides := Overrides{"xid_31": critical, "xid_119": info}
	if got, want := describe(afterAll(overrides, xid(31), xid(119, on(cardB)))), "unhealthy, xid_31 reset-gpu, xid_119 watch"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRepeatsAreCounted(t *testing.T) {
	findings := afterAll(nil, after(0, xid(31)), after(time.Hour, xid(31)))
	if f := findings[0]; len(findings) != 1 || f.Count != 2 || len(f.Evidence) != 1 || f.LastSeen.Value.Sub(f.FirstSeen.Value) != time.Hour {
		t.Errorf("got %+v", findings)
	}
}

func TestCatalogue(t *testing.T) {
	drains := []int{46, 48, 54, 62, 64, 74, 79, 95, 110, 119, 120, 123, 136, 140, 143, 150, 151, 155, 158, 167, 169, 171, 172, 173, 175}
	for number := 1; number < 1000; number++ {
		x := ExplainXid(number, nil)
		if (x.Severity == critical) != slices.Contains(drains, number) || x.Fault == application && x.Severity != info || x.Advice == "" {
			t.Errorf("Xid %d: %+v", number, x.Diagnosis)
		}
	}
	for _, table := range [][]numbered{xids[:], sxids[:]} {
		for i, row := range table[1:] {
			if row.first <= table[i].last || row.last < row.first {
				t.Errorf("row %d is out of order, or hidden by another", row.first)
			}
		}
	}
}
