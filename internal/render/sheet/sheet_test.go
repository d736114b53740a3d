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

// headings marks each column in which the last GPU stands out.
func headings(gpus ...api.GPUReport) string {
	var all []string
	for _, column := range Of(gpus).Columns {
		if column.Cells[len(gpus)-1].IsFlagged {
			column.Heading += "*"
		}
		all = append(all, column.Heading)
	}
	return strings.Join(all, ", ")
}

func TestABurnShowsThePowerCapOnlyIfItStandsOut(t *testing.T) {
	g := api.GPUReport{Load: api.Load{SMClockMHz: 1980, PowerWatts: 75, PowerLimitWatts: 150}}
	if got := headings(g); got != "Clock, Power" {
		t.Error(got)
	}
	g.Findings = []api.Finding{{Diagnosis: api.Diagnosis{Code: "power_limit_differs", Severity: api.SeverityWarning}}}
	if got := headings(g); got != "Clock, Power, Power cap*" {
		t.Error(got)
	}
}

func TestOnlyAWholeRunShowsThatACardLacksBFloat16(t *testing.T) {
	burn := func(status api.Status, bfloat16 float64) api.GPUReport {
		rates := map[string]float64{suite.TensorRate: 6e14, suite.BFloat16Rate: bfloat16}
		return api.GPUReport{Checks: []api.Check{{Name: "burn", Status: status, Measurements: rates}}}
	}
	for _, c := range []struct{ got, want string }{
		{headings(burn(api.Pass, 8e14), burn(api.Pass, 0)), "Burn FP16"},
		{headings(burn(api.Pass, 8e14), burn(api.Fail, 0)), "Burn BF16"},
		{headings(burn(api.Fail, 0), burn(api.Fail, 0)), "Burn FP16"},
	} {
		if c.got != c.want {
			t.Errorf("%+v", c)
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
