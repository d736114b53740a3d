package webpage

import (
	"slices"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/report"
)

func TestParticularsGoByFieldsAlone(t *testing.T) {
	c := api.Check{
		Detail: "bfloat16: an intermittent word", Intermittent: true,
		Parts: []api.Part{{Name: "float16", Status: api.Fail, Detail: "row 3 is off"}, {Name: "int8", Status: api.Pass}},
	}
	want := []string{"Intermittent: it did not fail on a second try.", "float16: row 3 is off"}
	if got := checkDetails(c); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAStepKeepsItsOutcomesDetailWhole(t *testing.T) {
	o := api.Outcome{Verdict: api.Unknown, Reason: api.ReasonBusy, Detail: "in use by a. b (pid 7). Wait."}
	got := steps(&report.Data{Outcome: o, Node: o}, nil, nil)
	if len(got) != 1 || got[0].What != o.Detail || got[0].Advice != "" {
		t.Errorf("got %+v", got)
	}
}
