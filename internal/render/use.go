package render

import (
	"fmt"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/health"
)

// busyProcesses lists the processes that make a card busy.
func busyProcesses(g api.GPUHealth) []api.Process {
	return health.ComputeProcesses(api.Sample{Processes: api.Some(g.Processes)})
}

// usersOf names the first user who holds or uses a card, and counts the others.
func usersOf(g api.GPUHealth, leases []api.Lease) string {
	var users []string
	add := func(user string) {
		if user != "" && !slices.Contains(users, user) {
			users = append(users, user)
		}
	}
	for _, l := range leases {
		if !l.Waiting && slices.Contains(l.GPUs, g.UUID) {
			add(l.User)
		}
	}
	for _, p := range busyProcesses(g) {
		add(p.User)
	}
	switch {
	case len(users) > 1:
		return format.Printable(fmt.Sprintf("%.12s +%d", users[0], len(users)-1))
	case len(users) == 1:
		return format.Printable(fmt.Sprintf("%.16s", users[0]))
	case g.Busy:
		return "someone"
	}
	return "-"
}

// processes shows a few of those that work on a card or, if verbose, all that it has.
func (p *page) processes(g api.GPUHealth, verbose bool) {
	const mostShown = 4
	lead := "In use: " + format.Label(g.Identity) + ": "
	list := busyProcesses(g)
	if len(list) == 0 && g.Busy {
		p.paragraph(lead, "by a process that cannot be seen from here, or has just ended")
	}
	if verbose {
		list = g.Processes
	}
	for i, process := range list {
		if i == mostShown && !verbose {
			p.paragraph(lead, moreLine(len(list)-i))
			break
		}
		text := format.Process(process)
		if process.MemoryBytes.Valid {
			text += ", " + format.Bytes(process.MemoryBytes.Value)
		}
		if !process.Started.IsZero() {
			text += ", started " + format.Span(time.Since(process.Started).Seconds()) + " ago"
		}
		p.paragraph(lead, text)
	}
}

func describeLease(l api.Lease, gpus []api.GPUHealth) string {
	var indices []int
	for _, g := range gpus {
		if slices.Contains(l.GPUs, g.UUID) {
			indices = append(indices, g.Index)
		}
	}
	who := "user " + l.User
	verb := "has held"
	what := format.Count(len(l.GPUs), "GPU")
	if l.PID.Valid {
		who = fmt.Sprintf("pid %d, %s", l.PID.Value, who)
	}
	if l.Waiting {
		verb = "has waited for"
	}
	if len(indices) > 0 {
		what = format.GPUs(indices)
	}
	return fmt.Sprintf("%.64s (%s) %s %s for %s", l.Command, who, verb, what, format.Span(time.Since(l.Since).Seconds()))
}
