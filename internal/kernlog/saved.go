package kernlog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/textfile"
)

// The limits on a saved log, which may be of any length.
const (
	maxLineBytes = 16 << 20
	maxEvents    = 10_000
	// maxKnownCards is for all hosts together.
	maxKnownCards = 100_000
)

const (
	bootBanner  = "Linux version "
	bufferBytes = 64 << 10
	// maxNameBytes is what is kept of a host's name or a time.
	maxNameBytes = 256
)

// Log is what a saved log holds.
type Log struct {
	// Events are in order, with their repeats folded.
	Events []api.Event
	// JobFaults are the latest, in order. Those of a bug report are from the quote that has most.
	JobFaults []JobFault
	// Unparsed counts Xid lines that are cut short, and Foreign those of the driver's form that a program wrote.
	Lines, Unparsed, Foreign int
	// Wrapped is the first line that looks like the rest of the driver's last, and OutOfOrder the first that goes back in time.
	Wrapped, OutOfOrder int
	// Sources names the parts of an nvidia-bug-report.log that were used.
	Sources []string
	// HasKernelLine is false of text that is no kernel log. Complaint may then hold what a program printed in its place.
	HasKernelLine bool
	Complaint     string
	// ReportIsOpen is set if a bug report lacks its end. SMIFailure is the first error of its nvidia-smi.
	ReportIsOpen bool
	SMIFailure   string
	// Damage is the error that ended the reading early, if one did.
	Damage error

	buses map[string]*bus
}

// A scan is the reading of one saved log.
type scan struct {
	Log
	folder folder
	hosts  map[string]*hostLog
	// heading is the start of the last line that was not indented, whose prefix holds for those that are.
	heading []byte
	// object is the JSON object that has begun and not ended.
	object   []byte
	splitter textfile.JSONSplitter
	lastBoot []byte
	// openName is the last line that ended inside a process's name, which may hold a newline.
	openName int
	// longLine is the last of the driver's lines that a pager or a chat may have wrapped, and longStart is how it began.
	longLine  int
	longStart [2]byte
	// quotes is nil unless the log is a bug report.
	quotes  []quote
	current api.Event
	// roomOnBuses bounds what is learnt of them.
	roomOnBuses int
}

type hostLog struct {
	*parser
	boot    string
	latest  time.Time
	hasTime bool
	uptime  api.Optional[float64]
}

// Read reads a log as dmesg, journalctl or a syslog daemon saved it: text or JSON,
// in any form that [textfile.Decode] takes. Its memory does not grow with the log.
func Read(r io.Reader) (Log, error) {
	text, err := textfile.Decode(r, "Give the output of dmesg or journalctl -k")
	if err != nil {
		return Log{}, err
	}
	s := &scan{hosts: map[string]*hostLog{}, lastBoot: []byte{0}, openName: -1, longLine: -2, roomOnBuses: maxKnownCards}
	s.buses = map[string]*bus{}
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, bufferBytes), maxLineBytes)
	lines.Split(splitLines)
	for lines.Scan() {
		line := lines.Bytes()
		switch {
		case bytes.IndexByte(line, 0) < 0:
			s.line(line)
		case isDriverLineInUTF16(line):
			return Log{}, fmt.Errorf("line %d is in UTF-16, and the file's start is not. Save the log again, in one encoding", s.Lines+1)
		default:
			s.lineWithNULs(line)
		}
		s.Lines++
		if s.isTooVaried() {
			return Log{}, s.tooVaried()
		}
	}
	s.Damage = lines.Err()
	if errors.Is(s.Damage, bufio.ErrTooLong) {
		return Log{}, fmt.Errorf("line %d is over %d MiB long. Give a log with one message a line", s.Lines+1, maxLineBytes>>20)
	} else if s.Damage != nil && s.Lines == 0 {
		return Log{}, s.Damage
	}
	s.endObject()
	if s.quotes == nil {
		s.Events = s.takeEvents()
	} else {
		s.endQuote()
		s.Events, s.Sources = joinQuotes(s.quotes)
	}
	if len(s.Events) > maxEvents { // with those that waited for a second line
		return Log{}, s.tooVaried()
	}
	return s.Log, nil
}

func (s *scan) isTooVaried() bool {
	const linesBetweenCounts = 1 << 14
	cards := 0
	if s.Lines%linesBetweenCounts == 0 {
		for _, m := range s.hosts {
			cards += len(m.cards) + len(m.failedInits)
		}
	}
	return len(s.folder.events) > maxEvents || len(s.hosts) > maxEvents || cards > maxKnownCards
}

func (s *scan) tooVaried() error {
	return fmt.Errorf("by line %d it holds over %d different events or hosts, or %d cards. Give a part of it, such as one host's", s.Lines, maxEvents, maxKnownCards)
}

// takeEvents ends a log, so that another can begin.
func (s *scan) takeEvents() []api.Event {
	for _, host := range slices.Sorted(maps.Keys(s.hosts)) {
		s.hosts[host].flush()
		s.Unparsed += s.hosts[host].unparsed
	}
	if faults := s.folder.jobFaults.list; len(faults) > len(s.JobFaults) {
		s.JobFaults = faults
	}
	events := s.folder.take()
	s.learnGPUs(events)
	clear(s.hosts)
	return events
}

func (s *scan) line(line []byte) {
	trimmed := bytes.TrimSpace(line)
	if len(trimmed) == 0 || s.jsonLine(trimmed) {
		return
	}
	if !s.HasKernelLine && (line[0] != ' ' || s.heading == nil || s.quotes != nil) { // a program's further lines are indented
		s.lookForKernel(trimmed)
	}
	s.reportLine(line)
	if s.longLine == s.Lines-1 && !bytes.HasPrefix(line, s.longStart[:]) {
		s.checkWrapping(string(line))
	}
	if line[0] != ' ' {
		const longestPrefix = 128
		s.heading = append(s.heading[:0], line[:min(len(line), longestPrefix)]...)
	}
	switch {
	case isOfInterest(trimmed):
		s.textLine(string(bytes.TrimRight(line, "\r \t")))
	case trimmed[len(trimmed)-1] == ':' && (line[0] != ' ' || s.quotes != nil): // a program's further lines are indented
		s.quoteHeading(string(trimmed))
	case line[0] == '-' && isBootSeparator(string(trimmed)) && s.openName != s.Lines-1:
		for _, m := range s.hosts {
			m.reboot(s.event(prefix{}))
		}
	}
}

func isBootSeparator(line string) bool {
	return line == "-- Reboot --" || strings.HasPrefix(line, "-- Boot ") && strings.HasSuffix(line, " --")
}

func (s *scan) textLine(line string) {
	start := indexOfMessage(line)
	if isBrokenXid(line[max(0, start):]) {
		if p := parsePrefix(line[:max(0, start)]); start > 0 && p.isForged(line[start:]) {
			s.Foreign++
		} else {
			s.Unparsed++
		}
		return
	} else if start < 0 {
		s.banner(line)
		p := parsePrefix(line)
		var heading prefix
		if line[0] == ' ' {
			heading = parsePrefix(string(s.heading))
		}
		if !heading.foreign {
			s.kernelLine(p)
		}
		// dmesg indents what follows a newline in a message, and a file's name may hold one.
		if !heading.foreign && !heading.isKernels {
			s.hardwareLine(p, line)
		}
		return
	}
	before, text := line[:start], line[start:]
	if consistsOf(before, " ") {
		before = string(s.heading)
	}
	p := parsePrefix(before)
	count := 1
	const narrowestWrap = 50
	if len(line) > maxMessageBytes {
		p.detach()
		text = copyOf(text, maxMessageBytes)
	} else if len(line) >= narrowestWrap && p.stamp != "" && !p.foreign {
		s.longLine = s.Lines
		s.longStart = [2]byte{line[0], line[1]}
	}
	if p.escaped {
		text = unescape(text)
	}
	if repeats := numberAfter(line[:start], "message repeated "); repeats.Value > 0 {
		count = repeats.Value
		text = strings.TrimSuffix(text, "]")
	}
	if _, name, ok := strings.Cut(text, ", name="); ok && !strings.Contains(name, ",") {
		s.openName = s.Lines
	}
	s.message(p, text, count)
}

// banner notices the first line that a kernel prints.
func (s *scan) banner(line string) {
	before, version, _ := strings.Cut(line, bootBanner)
	major, _ := cutNumber(version)
	// A bug report quotes /proc/version, which is the same line with no prefix.
	if p := parsePrefix(before); major.Valid && p.stamp != "" && p.rest == "" && !p.foreign {
		p.detach()
		m := s.hostLog(p.host)
		m.uptime = api.Optional[float64]{}
		s.checkOrder(m, p)
		m.reboot(s.event(p))
	}
}

// kernelLine reads a line that holds none of the driver's messages.
func (s *scan) kernelLine(p prefix) {
	if p.foreign {
		return
	}
	p.detach()
	m := s.hostLog(p.host)
	m.kernelLine(p.rest, func() *api.Event {
		s.HasKernelLine = true
		s.checkOrder(m, p)
		return s.event(p)
	})
}

// hardwareLine takes the whole line too, since a bare "DMAR: [" looks like a host's name and a time.
func (s *scan) hardwareLine(p prefix, whole string) {
	if strings.HasPrefix(whole, "DMAR: [") {
		p = prefix{rest: whole}
	}
	if p.foreign {
		return
	}
	text := strings.TrimSpace(p.rest)
	count := 1
	if rest, ok := strings.CutPrefix(text, "message repeated "); ok {
		if repeats, rest := cutNumber(rest); repeats.Value > 0 && strings.HasPrefix(rest, " times: [ ") {
			count = repeats.Value
			text = strings.TrimSuffix(strings.TrimPrefix(rest, " times: [ "), "]")
			if strings.HasPrefix(text, "[") {
				text, _ = p.cutStamp(text)
			}
		}
	}
	p.detach()
	m := s.hostLog(p.host)
	m.hardwareLine(line{text, p.seconds(), func() *api.Event {
		s.HasKernelLine = true
		s.checkOrder(m, p)
		e := s.event(p)
		e.Count = count
		return e
	}})
}

func (s *scan) message(p prefix, text string, count int) {
	if p.isForged(text) {
		s.Foreign++
		return
	}
	s.HasKernelLine = true
	m := s.hostLog(p.host)
	s.checkOrder(m, p)
	e := s.event(p)
	e.Count = count
	if mayIntroduceFile(p.rest) {
		m.doubt(e, p.rest, text)
	} else {
		m.message(e, text)
	}
}

// event returns the same event each time, so that a flood allocates little.
func (s *scan) event(p prefix) *api.Event {
	s.current = api.Event{Card: api.Card{Host: p.host}, Count: 1, FirstSeen: p.time, LastSeen: p.time, Line: s.Lines + 1, Stamp: p.stamp}
	return &s.current
}

func (m *hostLog) reboot(e *api.Event) {
	m.uptime = api.Optional[float64]{}
	m.restart(e, api.EventBoot)
}

func (s *scan) hostLog(host string) *hostLog {
	m := s.hosts[host]
	if m == nil {
		m = &hostLog{parser: newParser(s.folder.add)}
		m.bus = s.busOf(host)
		s.hosts[host] = m
	}
	return m
}
