package report

import (
	"regexp"
	"slices"
	"sync"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/health"
)

// restore fills in the fields that an older release did not write, and judges the report.
func (d *Data) restore() {
	if d.Status != nil {
		health.RestoreStatus(d.Status)
	}
	for _, r := range d.Tests() {
		health.RestoreRun(r)
		d.OldNames = append(d.OldNames, oldNamesIn(r)...)
	}
	restoreEvents(d.Events)
	health.RestoreFindings(d.NewFindings)
	d.Narrowed = d.Narrowed || slices.Contains(d.NotCovered, "the node's other GPUs, which --gpu left out")

	saved := d.Outcome
	d.judge()
	findings, gpus := d.parts()
	d.unaccounted = health.Unexplained(saved, d.Node, findings, gpus)
	if d.unaccounted.Verdict != "" {
		d.judge()
	}
}

// These are the messages of the releases that had no fields for the names in them. They do not follow today's wording.
var oldMessages = sync.OnceValue(func() (m struct{ processes, between, lease, test, ack *regexp.Regexp }) {
	// A process chooses its own name, which may look like the words around it, so these take as much as they can.
	m.processes = regexp.MustCompile(`(?s)in use by (.*) \(pid \d+\)`)
	m.between = regexp.MustCompile(` \(pid \d+\), `)
	m.lease = regexp.MustCompile(`(?s)(?:leased to|kept for the earlier request of) (.*) \((?:pid \d+, )?user ([^)]*)\)`)
	m.test = regexp.MustCompile(`(?s)(?:test|burn) by (?:the daemon|(.*?)), seed \d`)
	m.ack = regexp.MustCompile(`(?s)cleared by ack(?: of (.*?))?(?:: (.*))?$`)
	return m
})

// restoreEvents is for a daemon's events too, since its history outlasts an upgrade.
func restoreEvents(events []api.Event) {
	for i := range events {
		switch e := &events[i]; {
		case e.User != "" || e.Note != "":
		case e.Kind == api.EventSelftest:
			if match := oldMessages().test.FindStringSubmatch(e.Message); match != nil {
				e.User = match[1]
			}
		case e.Kind == api.EventFindingCleared:
			if match := oldMessages().ack.FindStringSubmatch(e.Message); match != nil {
				e.User, e.Note = match[1], match[2]
			}
		}
	}
}

func oldNamesIn(r *api.Report) (names []string) {
	if len(r.Leases) > 0 || slices.ContainsFunc(r.GPUs, func(g api.GPUReport) bool { return len(g.Processes) > 0 }) {
		return nil
	}
	messages := slices.Clone(r.Notes)
	for _, g := range r.GPUs {
		messages = append(messages, g.Detail)
	}
	for _, message := range messages {
		if match := oldMessages().processes.FindStringSubmatch(message); match != nil {
			names = append(names, match[1])
			names = append(names, oldMessages().between.Split(match[1], -1)...)
		}
		if match := oldMessages().lease.FindStringSubmatch(message); match != nil {
			names = append(names, match[1:]...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
