package redact

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/report"
)

// fromOwnMessages takes the names in a report's fields out of the messages that repeat them, and
// returns them. It removes even a name too short or too common to look for everywhere, such as root.
func fromOwnMessages(d *report.Data) (names []string) {
	for i := range d.Events {
		e := &d.Events[i]
		e.Message = without(e.Message, e.User, e.Note)
	}

	names = d.OldNames
	d.OldNames = nil
	for _, r := range d.Tests() {
		for _, l := range r.Leases {
			names = append(names, l.User, fmt.Sprintf("%.64s", l.Command))
		}
		for _, g := range r.GPUs {
			names = append(names, takeNames(g.Processes)...)
		}
	}
	if d.Status != nil {
		for _, g := range d.Status.GPUs {
			names = append(names, takeNames(g.Processes)...)
		}
	}
	fromOutcome := func(o *api.Outcome) {
		if o.Reason == api.ReasonBusy {
			o.Detail = without(o.Detail, names...)
		}
	}
	fromOutcome(&d.Outcome)
	for _, r := range d.Tests() {
		fromOutcome(&r.Outcome)
		for i := range r.GPUs {
			fromOutcome(&r.GPUs[i].Outcome)
		}
		for i := range r.Notes {
			r.Notes[i] = without(r.Notes[i], names...)
		}
	}
	return names
}

// takeNames removes the processes' own names, and returns them with those of their owners.
func takeNames(processes []api.Process) (names []string) {
	for i, p := range processes {
		if p.Name != "" {
			processes[i].Name = Mark
		}
		names = append(names, p.Name, p.SlurmJob, p.Container, p.Pod, p.Namespace)
		// A user's number stays, and root's would take each "gpu 0" with it.
		if strings.Trim(p.User, "0123456789") != "" {
			names = append(names, p.User)
		}
	}
	return names
}

// without removes each name, as it is or escaped, wherever it is not part of a longer word.
func without(text string, names ...string) string {
	var spans [][]int
	for _, name := range names {
		for _, form := range slices.Compact([]string{name, format.Printable(name)}) {
			spans = append(spans, wordsIn(text, form)...)
		}
	}
	return blankOut(text, spans)
}

func wordsIn(text, word string) (spans [][]int) {
	for start := 0; word != "" && start < len(text); start++ {
		offset := strings.Index(text[start:], word)
		if offset < 0 {
			break
		}
		start += offset
		if end := start + len(word); !isInWord(text, start) && !isInWord(text, end) {
			spans = append(spans, []int{start, end})
		}
	}
	return spans
}
