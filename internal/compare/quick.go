package compare

import "bytes"

// plainLineBytes is too short for a launcher to have folded a line, or for a whole report to be in it.
const plainLineBytes = 200

// takeLines takes whole lines from the start of a buffer for as long as takeQuickly does, and returns their length.
func (s *source) takeLines(buffer []byte) (taken int) {
	for {
		length := bytes.IndexByte(buffer[taken:], '\n')
		if length <= len(s.prefix) || string(buffer[taken:][:len(s.prefix)]) != s.prefix {
			return taken
		}
		line := buffer[taken+len(s.prefix) : taken+length]
		if line[len(line)-1] == '\r' {
			line = line[:len(line)-1]
		}
		text := trimIndent(line)
		// With no prefix, only JSON is sure not to be another source's label.
		if len(text) == 0 || s.prefix == "" && !startsAsJSON(text) {
			return taken
		}
		s.otherBytes += length + 1
		if !s.takeQuickly(text, len(line)-len(text)) {
			s.otherBytes -= length + 1
			return taken
		}
		s.lineNumber++
		taken += length + 1
	}
}

func startsAsJSON(text []byte) bool {
	if text[0] == '"' || text[0] == '{' {
		return true
	}
	label, _ := cutLabel(text)
	return label == nil
}

// takeQuickly takes the lines of an indented report that cannot start or end one, which are nearly all of a
// fleet's. It drops those of the long lists that are not compared. If it returns false, the line is yet to be read.
func (s *source) takeQuickly(text []byte, indent int) bool {
	if !s.indented || len(text) == 0 || s.splitter.InString() {
		return false
	}
	last := text[len(text)-1]
	if s.listIndent > 0 {
		// A brace after other text may be another report's, which has cut this line short.
		isWhole := last != '{' || len(text) == 1 || bytes.HasSuffix(text, []byte(": {"))
		if indent > s.listIndent && isWhole && (len(text) < plainLineBytes || !bytes.Contains(text, opening)) {
			return true
		}
		if indent > 0 {
			s.listIndent = 0
		}
		return false
	}
	switch {
	case indent == 0:
		return false
	case text[0] != '"', last == '{', last == '}', last == ',' && text[len(text)-2] == '}':
		return false
	case len(text) >= plainLineBytes, bytes.HasPrefix(text, opening[1:]):
		return false
	}
	s.report = append(s.report, text...)
	s.openBytes += len(text)
	s.otherBytes = 0
	if last == '[' && isUnusedList(text) {
		s.listIndent = indent
	}
	return true
}

func isUnusedList(line []byte) bool {
	switch string(line) {
	case `"sms": [`, `"parts": [`, `"burn": [`:
		return true
	}
	return false
}
