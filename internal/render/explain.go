package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// Explanation shows what a log holds, the worst first.
func Explanation(w io.Writer, e api.Explanation) error {
	p := newPage(w)
	standing := 0
	for _, f := range e.Findings {
		p.finding(f)
		if f.Cleared == nil {
			standing++
		}
	}
	p.notes(e.Notes)
	text := "no NVIDIA fault in " + format.Count(e.Lines, "line")
	if e.Verdict == api.Unknown {
		text = "the log cannot show that all is well. It has " + format.Count(e.Lines, "line")
	}
	if len(e.Findings) > 0 {
		text = format.Count(len(e.Findings), "finding") + " in " + format.Count(e.Lines, "line")
	}
	if cleared := len(e.Findings) - standing; cleared > 0 {
		text += fmt.Sprintf(", %d since cleared", cleared)
	}
	if standing > 0 && e.Verdict != api.Healthy {
		text += fmt.Sprintf(". First: %s (%s)", e.Findings[0].Action, subjectName(e.Findings[0]))
	}
	p.verdict(e.Verdict, text)
	return p.flush()
}

// XidExplanation shows what one Xid means.
func XidExplanation(w io.Writer, x api.XidExplanation) error {
	p := newPage(w)
	p.paragraph("", x.Summary)
	p.diagnosis(x.Diagnosis)
	p.field("Clears on", remedies(x.ClearsOn))
	return p.flush()
}

func (p *page) finding(f api.Finding) {
	p.paragraph("", subjectName(f))
	p.field("What", countedSummary(f))
	if len(f.Related) > 0 {
		p.field("With", strings.NewReplacer("sxid_", "SXid ", "xid_", "Xid ", "_", " ").Replace(strings.Join(f.Related, ", ")))
	}
	p.diagnosis(f.Diagnosis)
	if f.Cleared != nil {
		p.field("Cleared", "by a later "+string(f.Cleared.By))
	} else if f.Severity != api.SeverityInfo {
		p.field("Clears on", remedies(f.ClearsOn))
	}
	p.evidence(f.Evidence)
	p.line("")
}
