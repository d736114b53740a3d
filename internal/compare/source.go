package compare

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gpud/gpud/internal/textfile"
)

const (
	cutShort    = "it is cut short, or mixed with another node's output. Test that node again, and give srun --label."
	mixedOutput = "it may hold another node's lines, since their output is mixed. Give srun --label."
)

// opening is how gpud starts a report, less white space. A JSON string cannot hold it.
var opening = []byte(`{"schema":`)

// A source finds the reports among the lines that have one label, or none.
type source struct {
	*fileReader
	label string
	// prefix is the label as the last line had it, with any padding.
	prefix string

	// report is the object so far, without indentation. It is empty between objects.
	report    []byte
	splitter  textfile.JSONSplitter
	firstLine int
	indented  bool
	layout

	// unfinished counts the reports that another broke into. If the rest of one turns
	// up, the output was mixed, and the reports read since, in maybeMixed, may be parts of two.
	unfinished int
	maybeMixed []*record
	// stray is set within JSON that belongs to no open report.
	stray bool

	reported bool
	message  string
}

// line uses the layout to find where reports start and end, whatever damage lies between.
// text is the line without its indentation.
func (s *source) line(line, text []byte) {
	if s.takeByLayout(text, len(line)-len(text)) {
		return
	}
	atMargin := len(text) == len(line)
	switch {
	case len(text) == 0:
	case len(s.report) == 0:
		s.betweenReports(text, atMargin)
	case atMargin && text[0] == '{' && (s.indented || len(s.report) > len(opening) && bytes.HasPrefix(text, s.report[:len(opening)])):
		s.abandonReport()
		s.text(text)
	case len(s.report) > 1 && s.report[len(s.report)-1] == '{' && bytes.HasPrefix(text, opening[1:]) && !expectsPart(s.report[:len(s.report)-1]):
		s.abandonReport()
		s.text(opening[:1])
		s.indented = !atMargin
		s.text(text)
	case atMargin && s.indented && text[0] == '}':
		s.splitter.ExpectEnd()
		s.text(text)
	case s.splitter.InString():
		s.text(line) // a launcher may fold a long line
	case atMargin && (s.indented || len(s.report) == 1) && !bytes.ContainsAny(text[:1], `"{}]`):
		s.skipText(text) // a message from standard error
	default:
		s.indented = s.indented || !atMargin && len(s.report) == 1
		s.text(text)
	}
}

func (s *source) betweenReports(text []byte, atMargin bool) {
	switch {
	case text[0] == '{' && atMargin:
		s.stray = false
	case text[0] == '"', text[0] == '}', !atMargin && s.unfinished > 0 && bytes.ContainsAny(text[:1], "]0123456789"):
		if !s.stray && s.unfinished == 0 {
			s.firstLine = s.lineNumber
			s.reject("its start is missing. " + saveAgain)
		}
		for _, rec := range s.maybeMixed {
			rec.mixed = true
		}
		s.maybeMixed = nil
		s.stray = true
		if text[0] == '}' && atMargin {
			s.unfinished = max(0, s.unfinished-1)
			s.stray = false
			s.text(text[1:])
		}
		return
	case s.stray:
		return
	}
	s.text(text)
}

// text takes any part of a line.
func (s *source) text(text []byte) {
	// The text is read in parts, each of which ends where a report opens.
	for part := 0; len(text) > 0; {
		if len(s.report) == 0 {
			// An array of reports is read as its elements.
			start := bytes.TrimLeft(text, " \t\r[],")
			if len(start) == 0 {
				return
			}
			if start[0] != '{' {
				s.skipText(start)
				return
			}
			part -= len(text) - len(start)
			text = start
			s.report, s.spare = s.spare, nil
			s.firstLine = s.lineNumber
		} else if bytes.HasPrefix(text, opening) && !expectsPart(s.report) {
			s.abandonReport()
			continue
		}
		if part <= 0 {
			part = nextOpening(text)
		}
		length, ended := s.splitter.Scan(text[:part])
		s.report = append(s.report, text[:length]...)
		s.openBytes += length
		s.otherBytes = 0
		text = text[length:]
		part -= length
		if ended {
			s.finish()
		}
	}
}

// expectsPart reports whether the JSON of "gpud report" has got as far as a part, which opens as a report does.
func expectsPart(report []byte) bool {
	report = bytes.TrimRight(report, " \t")
	isPartKey := func(key string) bool { return bytes.HasSuffix(report, []byte(key)) }
	return slices.ContainsFunc([]string{`"status":`, `"selftest":`, `"burn":`}, isPartKey)
}

// nextOpening returns where a report opens after the first byte of text, or else its length.
func nextOpening(text []byte) int {
	if i := bytes.Index(text[1:], opening); i >= 0 {
		return 1 + i
	}
	return len(text)
}

func (s *source) skipText(text []byte) {
	if s.message == "" {
		s.message = string(text[:min(len(text), maxQuoteBytes)])
	}
	s.fleet.otherLines++
	if s.fleet.otherLines == 1 {
		s.fleet.firstOther = s.message
	}
}

func (s *source) finish() {
	parts, err := s.fleet.json.decode(s.report, s.location())
	if err != nil {
		s.reject(sentence(err.Error()))
		return
	}
	s.fleet.add(parts)
	if s.unfinished > 0 {
		s.maybeMixed = append(s.maybeMixed, parts...)
	}
	s.reset()
}

func (s *source) abandonReport() {
	s.unfinished++
	s.reject(cutShort)
}

func (s *source) reject(why string) {
	var host string
	if _, rest, found := bytes.Cut(s.report, []byte(`"host":`)); found {
		_ = json.NewDecoder(bytes.NewReader(rest)).Decode(&host) // the source names it otherwise
	}
	s.fleet.unreadable = append(s.fleet.unreadable, Unreadable{Origin{fmt.Sprintf("%.*s", maxLabelBytes, host), s.location()}, why})
	s.reset()
}

func (s *source) reset() {
	s.openBytes -= len(s.report)
	s.spare, s.report = s.report[:0], nil
	s.splitter = textfile.JSONSplitter{}
	s.indented = false
	s.layout = layout{}
	s.reported = true
}

func (s *source) location() string {
	location := s.name
	if s.firstLine > 0 {
		location += fmt.Sprint(":", s.firstLine)
	}
	if s.label != "" {
		location += ", label " + s.label
	}
	return location
}

// end accounts for a node that gave no whole report. A label without a digit is
// taken for a program's name, as in "srun: error".
func (s *source) end() {
	switch {
	case len(s.report) > 0:
		s.reject(cutShort)
	case !s.reported && strings.ContainsAny(s.label, "0123456789"):
		s.reject(fmt.Sprintf("it gave no report, only %q. Run 'gpud selftest --json' there.", s.message))
	}
}
