package kernlog

import "io"

// Unpack gives any saved file as UTF-8 text, as [Read] sees a log. It keeps byte-order marks.
func Unpack(r io.Reader) (io.Reader, error) {
	return asText(r)
}
