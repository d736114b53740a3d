package kernlog

import "bytes"

// splitLines ends a line at LF or CRLF, and at CR or NUL in a stretch that has no LF.
func splitLines(data []byte, atEOF bool) (int, []byte, error) {
	if end := bytes.IndexByte(data, '\n'); end >= 0 {
		return end + 1, data[:end], nil
	}
	if !atEOF && len(data) < bufferBytes/2 || len(data) == 0 {
		return 0, nil, nil
	}
	if end := bytes.IndexByte(data, '\r'); end >= 0 {
		return end + 1, data[:end], nil
	}
	if bytes.IndexByte(data, 0) >= 0 { // far faster than the search from the end
		end := bytes.LastIndexByte(data, 0)
		return end + 1, data[:end], nil
	}
	if atEOF {
		return len(data), data, nil
	}
	return 0, nil, nil
}

func (s *scan) lineWithNULs(line []byte) {
	if bytes.Contains(line, []byte("N\x00V\x00R\x00M")) || bytes.Contains(line, []byte("X\x00i\x00d")) {
		// PowerShell's >> adds UTF-16 to a file of any encoding.
		s.line(bytes.TrimPrefix(bytes.ReplaceAll(line, []byte{0}, nil), []byte("\xff\xfe")))
		return
	}
	// A crash leaves a run of NULs where the end of a line was.
	for part := range bytes.FieldsFuncSeq(line, func(r rune) bool { return r == 0 }) {
		s.line(part)
	}
}
