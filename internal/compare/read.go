package compare

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/textfile"
)

// The limits on input.
const (
	maxDevices     = 250_000 // and as many reports, and labels
	maxReportBytes = 16 << 20
	maxOpenBytes   = 128 << 20 // of reports that have begun and not ended
	maxOtherBytes  = 16 << 20  // of text between one report and the next
	maxValues      = 500_000   // in one report
	maxReportGPUs  = 1024
	maxKeptBytes   = 1 << 30 // that are compared, in all
	maxLabelBytes  = 256
	maxQuoteBytes  = 120
)

const wanted = "Give the output of 'gpud selftest --json', or the JSON of burn, report or status"

// A fileReader reads one file or stream.
type fileReader struct {
	fleet      *Fleet
	name       string
	lineNumber int
	// sources holds one for each label, and order holds them in the order of their first lines.
	sources map[string]*source
	order   []*source
	// spare is a buffer that no report is using.
	spare                 []byte
	openBytes, otherBytes int
}

// Read adds the reports in a file or stream. What cannot be read is recorded, and
// an error means only that the fleet is too large.
func (f *Fleet) Read(name string, in io.Reader) error {
	r := &fileReader{fleet: f, name: name, sources: map[string]*source{}}
	before := f.reportCount()
	text, err := textfile.Decode(in, wanted)
	if err == nil {
		err = r.lines(bufio.NewReaderSize(text, 64<<10))
	}
	for _, s := range r.order {
		s.end()
	}
	switch {
	case f.isTooLarge():
		return errcode.Usagef("by line %d of %s there are over %d GPUs or reports, or %d GiB to compare. Compare a part of the fleet at a time.",
			r.lineNumber, name, maxDevices, maxKeptBytes>>30)
	case errors.Is(err, io.ErrUnexpectedEOF):
		f.Skip(name, sentence(textfile.ErrCutShort.Error()))
	case err != nil:
		f.Skip(name, sentence(err.Error()))
	case f.reportCount() == before:
		f.Skip(name, "it holds no report. "+wanted+".")
	}
	return nil
}

// add takes the parts of one report.
func (f *Fleet) add(parts []*record) {
	f.records = append(f.records, parts...)
	f.reports++
	f.devices += len(parts[0].gpus)
}

func (f *Fleet) reportCount() int {
	return f.reports + len(f.unreadable)
}

func (f *Fleet) isTooLarge() bool {
	return f.devices > maxDevices || f.reportCount() > maxDevices || f.json.keptBytes > maxKeptBytes
}

func sentence(text string) string {
	return strings.TrimSuffix(text, ".") + "."
}

// lines hands each line to its source: a long one in pieces.
func (r *fileReader) lines(in *bufio.Reader) error {
	var s *source
	for starts := true; !r.fleet.isTooLarge(); {
		if starts && s != nil && s.indented {
			buffered, _ := in.Peek(in.Buffered())
			_, _ = in.Discard(s.takeLines(buffered)) // what is buffered cannot fail
		}
		piece, err := in.ReadSlice('\n')
		r.otherBytes += len(piece)
		ends := err == nil || !errors.Is(err, bufio.ErrBufferFull)
		for last := len(piece) - 1; last >= 0 && (piece[last] == '\n' || piece[last] == '\r'); last-- {
			piece = piece[:last]
		}
		if starts {
			r.lineNumber++
			line := piece
			text := trimIndent(piece)
			label, rest := cutLabel(text)
			if label != nil {
				line = rest
				text = trimIndent(rest)
			}
			if s == nil || s.label != string(label) {
				s = r.source(string(label))
			}
			if prefix := piece[:len(piece)-len(line)]; s.prefix != string(prefix) {
				s.prefix = string(prefix)
			}
			s.line(line, text)
		} else {
			s.text(piece)
		}
		starts = ends
		switch {
		case err != nil && errors.Is(err, io.EOF):
			return nil
		case err != nil && ends:
			return err
		case len(s.report) > maxReportBytes:
			return fmt.Errorf("reading stopped at line %d, in a report of over %d MiB. %s", r.lineNumber, maxReportBytes>>20, wanted)
		case r.openBytes > maxOpenBytes, len(r.order) > maxDevices:
			return fmt.Errorf("reading stopped at line %d, with over %d MiB of unfinished reports or %d labels. Save each node's report to a file", r.lineNumber, maxOpenBytes>>20, maxDevices)
		case r.otherBytes > maxOtherBytes:
			return fmt.Errorf("reading stopped at line %d, after %d MiB that hold no report. %s", r.lineNumber, maxOtherBytes>>20, wanted)
		}
	}
	return nil
}

func (r *fileReader) source(label string) *source {
	s := r.sources[label]
	if s == nil {
		s = &source{fileReader: r, label: label}
		r.sources[label] = s
		r.order = append(r.order, s)
	}
	return s
}

// cutLabel takes off srun's "  3: ", or pdsh's "node3: ". No line of JSON starts so.
func cutLabel(text []byte) (label, rest []byte) {
	for i, c := range text[:min(len(text), maxLabelBytes)] {
		switch {
		case c == ':' && i > 0 && (i+1 == len(text) || text[i+1] == ' '):
			return text[:i], text[min(i+2, len(text)):]
		case c <= ' ', c > '~', c == '"', c == '{', c == ':':
			return nil, text
		}
	}
	return nil, text
}

func trimIndent(line []byte) []byte {
	for len(line) >= 4 && string(line[:4]) == "    " {
		line = line[4:]
	}
	for i, c := range line {
		if c != ' ' && c != '\t' {
			return line[i:]
		}
	}
	return nil
}
