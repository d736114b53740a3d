package kernlog

import (
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
)

// nvidia-bug-report.sh quotes the kernel's log several times over: from syslog's files, from the
// journal with the newest boot first, and from dmesg. As one log, each fault would seem to come back.
const (
	quotesHeading = "Scanning kernel log files for NVIDIA kernel messages:"
	fromDmesg     = "dmesg"
	fromJournal   = "journalctl -b -"
	thisBoot      = fromJournal + "0"
	maxQuotes     = 32
)

// A quote is one copy of the log in a bug report.
type quote struct {
	source string
	events []api.Event
}

// quoteHeading starts a new quote if the line, which is trimmed, heads one.
func (s *scan) quoteHeading(line string) {
	source := strings.TrimSuffix(line, ":")
	isSource := source == fromDmesg || strings.HasPrefix(source, fromJournal) || strings.HasPrefix(source, "/") && strings.Contains(source, "/var/log/")
	switch {
	case line == quotesHeading && s.quotes == nil:
		s.quotes = []quote{{source: "what comes before the bug report"}}
		s.endQuote()
		s.quotes = append(s.quotes, quote{source: "the bug report"})
	case isSource && s.quotes != nil && len(s.quotes) < maxQuotes && len(source) < maxNameBytes:
		s.endQuote()
		s.quotes = append(s.quotes, quote{source: source})
	}
}

func (s *scan) endQuote() {
	events := s.takeEvents()
	for i := range events {
		events[i].Host = "" // they are of one machine, which dmesg does not name
	}
	for i := range s.JobFaults {
		s.JobFaults[i].Card.Host = ""
	}
	s.quotes[len(s.quotes)-1].events = events
}

// A fault is what two quotes can have in common, whatever their prefixes.
type fault struct {
	kind      api.EventKind
	address   string
	xid, sxid int
}

func faultOf(e api.Event) fault {
	return fault{e.Kind, e.PCIPrefix.Value + e.Device + e.Component.Name, e.Xid.Value, e.SXid.Value}
}

func faultsIn(events []api.Event) map[fault]bool {
	faults := map[fault]bool{}
	for _, e := range events {
		if !isRecovery(&e) {
			faults[faultOf(e)] = true
		}
	}
	return faults
}

// faults counts the kinds of fault, of which a flood leaves fewer in dmesg than in the journal.
func (q quote) faults() int {
	return len(faultsIn(q.events))
}

// without leaves out the faults that other events show.
func without(events, others []api.Event) []api.Event {
	shown := faultsIn(others)
	return slices.DeleteFunc(slices.Clone(events), func(e api.Event) bool { return shown[faultOf(e)] })
}

// cutLastBoot splits a file's events after the last reboot that shows in it.
func cutLastBoot(events []api.Event) (earlier, last []api.Event) {
	start := len(events)
	for start > 0 && events[start-1].Kind != api.EventBoot {
		start--
	}
	return events[:start], events[start:]
}

// joinQuotes gives each boot once, the oldest first, from the quote that shows the most faults.
func joinQuotes(quotes []quote) (events []api.Event, sources []string) {
	var earlier []quote
	var present, file quote
	// isWhole is set if a quote covers the present boot from its start.
	isWhole := false
	for _, q := range quotes {
		switch {
		case q.source == thisBoot, q.source == fromDmesg:
			isWhole = isWhole || q.source == thisBoot || len(q.events) > 0 && q.events[0].Kind == api.EventBoot
			if present.source == "" || q.faults() > present.faults() {
				present = q
			}
		case strings.HasPrefix(q.source, fromJournal):
			if q.faults() > 0 {
				earlier = slices.Insert(earlier, 0, q)
			}
		case q.faults() > file.faults():
			file = q
		}
	}
	if present.faults() == 0 && file.faults() > 0 && !isWhole {
		return file.events, []string{file.source}
	}
	for _, q := range earlier {
		events = append(append(events, q.events...), api.Event{Kind: api.EventBoot, Count: 1})
		sources = append(sources, q.source)
	}
	if present.source != "" {
		sources = append(sources, present.source)
	}

	// Syslog's file may reach further back than the journal. Not all its reboots show, since the script leaves out the kernel's first line.
	shown := slices.Concat(events, present.events)
	oldest, last := cutLastBoot(file.events)
	if earlier != nil {
		oldest = without(oldest, shown)
	}
	last = without(last, shown)
	if len(faultsIn(oldest))+len(faultsIn(last)) == 0 {
		return shown, sources
	}
	sources = slices.Insert(sources, 0, file.source)
	if isWhole {
		return slices.Concat(oldest, last, []api.Event{{Kind: api.EventBoot, Count: 1}}, shown), sources
	}
	return slices.Concat(oldest, events, last, present.events), sources
}
