package compare

import "bytes"

// Nearly all of a fleet's input is lines of indented reports that can neither start nor end one, and most
// of those are not compared. This file takes them by their layout. Any other line is left to source.line.

const (
	// plainLineBytes is too short for a launcher to have folded a line, or for a whole report to be in it.
	plainLineBytes = 200
	// widestPadding is the most that srun puts before a label.
	widestPadding = 5
	spaces        = "                                "
)

// A layout is where a source has got to in an indented report. Each field is the indent of a line, or 0.
type layout struct {
	// dropBelow is set while the lines that are indented further are not compared.
	dropBelow int
	// checks is set within a list of checks.
	checks int
}

// takeLines takes whole lines from the start of a buffer for as long as takeByLayout does, and returns their length.
func (s *source) takeLines(buffer []byte) (taken int) {
	for {
		taken += s.dropLines(buffer[taken:])
		length := bytes.IndexByte(buffer[taken:], '\n')
		if length <= len(s.prefix) || string(buffer[taken:][:len(s.prefix)]) != s.prefix {
			return taken
		}
		line := buffer[taken+len(s.prefix) : taken+length]
		if line[len(line)-1] == '\r' {
			line = line[:len(line)-1]
		}
		text := trimIndent(line)
		if len(text) == 0 || s.prefix == "" && text[0] != '"' && hasLabel(text) || !s.takeByLayout(text, len(line)-len(text)) {
			return taken
		}
		s.otherBytes += length
		s.lineNumber++
		taken += length + 1
	}
}

// dropLines is a short cut through takeByLayout, for lines that are indented further than a label can be.
func (s *source) dropLines(buffer []byte) (taken int) {
	if s.dropBelow < widestPadding || s.dropBelow >= len(spaces) {
		return 0
	}
	var room [64]byte
	lead := append(append(room[:0], s.prefix...), spaces[:s.dropBelow+1]...)
	lines := 0
	for rest := buffer; bytes.HasPrefix(rest, lead); lines++ {
		rest = rest[len(lead):]
		length := bytes.IndexByte(rest, '\n')
		if length < 1 || length >= plainLineBytes || isCutByBrace(rest[:length]) {
			break
		}
		rest = rest[length+1:]
		taken = len(buffer) - len(rest)
	}
	s.otherBytes += taken
	s.lineNumber += lines
	return taken
}

// isCutByBrace reports whether another report may have opened in the middle of a line. gpud's own braces follow a space.
func isCutByBrace(line []byte) bool {
	if line[len(line)-1] == '\r' {
		line = line[:len(line)-1]
	}
	return len(line) > 1 && line[len(line)-1] == '{' && line[len(line)-2] != ' '
}

func hasLabel(text []byte) bool {
	label, _ := cutLabel(text)
	return label != nil
}

// takeByLayout takes a line without its indent, or returns false if it is yet to be read.
func (s *source) takeByLayout(text []byte, indent int) bool {
	if !s.indented || len(text) == 0 || s.splitter.InString() {
		return false
	}
	last := text[len(text)-1]
	if s.dropBelow > 0 {
		if indent > s.dropBelow && !isCutByBrace(text) && (len(text) < plainLineBytes || !bytes.Contains(text, opening)) {
			return true
		}
		if indent > 0 { // a message from standard error ends nothing
			s.dropBelow = 0
		}
		return false
	}
	switch {
	case indent == 0:
		return false
	case indent <= s.checks:
		s.checks = 0
		return false
	case text[0] != '"', last == '{', last == '}', last == ',' && text[len(text)-2] == '}':
		return false
	case len(text) >= plainLineBytes, bytes.HasPrefix(text, opening[1:]):
		return false
	}

	switch {
	case string(text) == `"checks": [`:
		s.checks = indent
	case last == '[' && isUnusedList(text):
		s.dropBelow = indent
	case s.checks > 0 && s.report[len(s.report)-1] == '{' && s.namesUnusedCheck(text):
		s.dropBelow = indent - 1
		return true
	}
	s.report = append(s.report, text...)
	s.openBytes += len(text)
	s.otherBytes = 0
	return true
}

func isUnusedList(line []byte) bool {
	switch string(line) {
	case `"sms": [`, `"parts": [`, `"burn": [`, `"not_covered": [`:
		return true
	}
	return false
}

func (s *source) namesUnusedCheck(line []byte) bool {
	name, isName := bytes.CutPrefix(line, []byte(`"name": "`))
	name, isWhole := bytes.CutSuffix(name, []byte(`",`))
	_, isUsed := s.fleet.json.comparedKeys()[string(name)]
	return isName && isWhole && !isUsed
}
