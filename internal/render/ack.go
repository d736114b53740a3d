package render

import (
	"io"

	"github.com/gpud/gpud/api"
)

// Acknowledgement shows what an acknowledgement cleared, and what it could not.
func Acknowledgement(w io.Writer, a api.Acknowledgement) error {
	p := newPage(w)
	for _, f := range a.Cleared {
		p.paragraph("Cleared: ", subjectName(f)+": "+f.Summary)
	}
	for _, f := range a.Standing {
		p.paragraph("Still stands: ", subjectName(f)+": "+f.Summary+". An acknowledgement does not clear it. "+f.Advice)
	}
	if len(a.Cleared)+len(a.Standing) == 0 {
		p.line("No such finding stands, so nothing was cleared. 'gpud status' shows those that do.")
	}
	return p.flush()
}
