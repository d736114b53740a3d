package textfile

// A JSONSplitter finds where a JSON object ends, in text that may come in pieces. It follows
// only braces and strings, so that damage inside one object does not hide the next.
// Its zero value expects an object's opening brace.
type JSONSplitter struct {
	depth             int
	inString, escaped bool
}

var isSpecial = [256]bool{'{': true, '}': true, '"': true, '\\': true}

// Scan returns how much of the next piece of text belongs to the object, and whether that ends it.
func (s *JSONSplitter) Scan(text []byte) (length int, ended bool) {
	for i, c := range text {
		switch {
		case s.escaped:
			s.escaped = false
		case !isSpecial[c]:
		case c == '"':
			s.inString = !s.inString
		case s.inString:
			s.escaped = c == '\\'
		case c == '{':
			s.depth++
		case c == '}':
			s.depth--
			if s.depth == 0 {
				return i + 1, true
			}
		}
	}
	return len(text), false
}

// InString reports whether the text so far ends inside a string.
func (s *JSONSplitter) InString() bool {
	return s.inString
}

// ExpectEnd makes the next closing brace end the object. It is for a caller who knows that from the layout.
func (s *JSONSplitter) ExpectEnd() {
	*s = JSONSplitter{depth: 1}
}
