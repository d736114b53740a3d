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

// isDriverLineInUTF16 finds what PowerShell's >> adds to a file in UTF-8. No Xid may be passed over in silence.
func isDriverLineInUTF16(line []byte) bool {
	return bytes.Contains(line, []byte("N\x00V\x00R\x00M")) || bytes.Contains(line, []byte("X\x00i\x00d"))
}

// lineWithNULs splits a line at each run of NULs, which a crash leaves where the end of a line was.
func (s *scan) lineWithNULs(line []byte) {
	for part := range bytes.FieldsFuncSeq(line, func(r rune) bool { return r == 0 }) {
		s.line(part)
	}
}
