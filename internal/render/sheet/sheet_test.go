package sheet

import (
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/suite"
)

func TestAFindingMarksItsCell(t *testing.T) {
	for _, c := range []struct {
		code     string
		severity api.Severity
		related  []string
		marked   string
	}{
		{"power_limit_differs", api.SeverityWarning, nil, "Power cap"},
		{"power_limit_differs", api.SeverityInfo, nil, ""},
		{"hot_card", api.SeverityWarning, []string{"power_limit_low"}, "Power cap, Temp"},
		{"locked_clock_differs", api.SeverityWarning, nil, "Clock"},
		{"slower_than_before", api.SeverityWarning, nil, "Memory"},
		{"ecc_differs", api.SeverityWarning, nil, ""},
	} {
		g := api.GPUReport{Load: api.Load{SMClockMHz: 1980, PowerLimitWatts: 150, TemperatureCelsius: 85}}
		g.Findings = []api.Finding{{Diagnosis: api.Diagnosis{Code: c.code, Severity: c.severity}, Related: c.related, Checks: []string{"memory/" + suite.WriteRate}}}
		g.Checks = []api.Check{{Name: "memory", Measurements: map[string]float64{suite.WriteRate: 1e12, suite.VerifyRate: 1e12}}}
		var marked []string
		for _, column := range Of([]api.GPUReport{g}).Columns {
			if column.Cells[0].IsFlagged {
				marked = append(marked, column.Heading)
			}
		}
		if got := strings.Join(marked, ", "); got != c.marked {
			t.Errorf("%+v: marked %q", c, got)
		}
	}
}

func TestABaselineJudgesOnlyWhatItCompared(t *testing.T) {
	for status, want := range map[api.Status]string{api.Pass: "", api.Skip: "tensor rate not judged without a baseline"} {
		g := api.GPUReport{SpeedsJudged: true, Checks: []api.Check{
			{Name: "tensor", Measurements: map[string]float64{suite.TensorRate: 6e14}},
			{Name: suite.BaselineCheck, Parts: []api.Part{{Name: "tensor/" + suite.TensorRate, Status: status}}},
		}}
		if got := Caveat([]api.GPUReport{g}); got != want {
			t.Errorf("%s: %q", status, got)
		}
	}
}
