package render

import (
	"io"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// Acknowledgement shows what an acknowledgement cleared, and what it could not.
func Acknowledgement(w io.Writer, a api.Acknowledgement) error {
	p := newPage(w)
	if r := a.Selftest; r != nil {
		p.line("Passed: a deep self-test of %s, seed %d", format.Count(len(r.GPUs), "GPU"), r.Seed)
	}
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

// Unverified says why the test before an acknowledgement did not allow it.
func Unverified(w io.Writer, o api.Outcome) error {
	p := newPage(w)
	p.verdict(o.Verdict, o.Detail)
	p.line("Nothing was cleared. See 'gpud status'.")
	return p.flush()
}
