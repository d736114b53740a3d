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
	s.quotes[len(s.quotes)-1].events = events
}

// faults counts the kinds of fault, of which a flood leaves fewer in dmesg than in the journal.
func (q quote) faults() int {
	type kind struct {
		kind      api.EventKind
		address   string
		xid, sxid int
	}
	kinds := map[kind]bool{}
	for _, e := range q.events {
		if !isRecovery(&e) {
			kinds[kind{e.Kind, e.PCIPrefix.Value, e.Xid.Value, e.SXid.Value}] = true
		}
	}
	return len(kinds)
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
	// A file's boots cannot be told apart, since the script leaves out the kernel's first line.
	if present.faults() == 0 && file.faults() > 0 && (earlier == nil || !isWhole) {
		earlier = []quote{file}
		if !isWhole {
			return file.events, []string{file.source}
		}
	}
	for _, q := range earlier {
		events = append(append(events, q.events...), api.Event{Kind: api.EventBoot, Count: 1})
		sources = append(sources, q.source)
	}
	if present.source != "" {
		sources = append(sources, present.source)
	}
	return append(events, present.events...), sources
}
