package harness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/suite"
)

// Report lowers a check to what the findings call for. It describes the first of
// the worst, and names the others. SMs that the check names already stay named.
func (f Findings) Report(c *api.Check) {
	if wrong := f.Wrong(); len(wrong) > 0 {
		f = wrong
	}
	if len(f) == 0 {
		return
	}
	first := f[max(0, slices.IndexFunc(f, func(x Finding) bool { return len(x.SMs) > 0 }))]
	detail := first.Job + ": " + first.What
	if sms := f.SMs(); len(sms) > 0 {
		detail = format.SMs(sms) + ": " + detail
		c.BadSMs = slices.Compact(slices.Sorted(slices.Values(append(sms, c.BadSMs...))))
	}

	var others []string
	for _, x := range f {
		if x.Job != first.Job && !slices.Contains(others, x.Job) {
			others = append(others, x.Job)
		}
	}
	if also := strings.Join(others, ", "); len(also) > 100 {
		detail += fmt.Sprintf("; also %d more", len(others))
	} else if also != "" {
		detail += "; also " + also
	}
	suite.Flag(c, first.Reason, detail)
}

// ReportDamage fails a check if there is any damage, and reports that early.
func (h *Harness) ReportDamage(c *api.Check, d Damage, where string) {
	if d.What == "" || c.Status == api.Fail {
		return
	}
	c.BadWords = d.Words
	suite.Flag(c, api.ReasonWrongResult, where+": "+d.What)
	h.FailEarly(*c)
}
