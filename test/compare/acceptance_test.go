package compare_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/compare"
	"github.com/gpud/gpud/internal/report"
	"github.com/gpud/gpud/internal/simtest"
)

func TestTheFilesOfReportAreCompared(t *testing.T) {
	n, fleet := simtest.NewNode(t), newFleet(t, 3, 2)
	save := func(name string, selftest *api.Report, o api.Outcome) {
		text, err := json.MarshalIndent(report.Data{Schema: 1, Kind: "report", Outcome: o, Selftest: selftest, Redacted: true}, "", "  ")
		simtest.Check(t, err)
		n.Write(name, strings.ReplaceAll(string(text), "node0", "[redacted]"))
	}
	fleet[1].Host, fleet[2].Host = fleet[0].Host, fleet[0].Host
	save("a", &fleet[0], api.Outcome{Verdict: api.Healthy})
	save("b", &fleet[1], api.Outcome{Verdict: api.Healthy})
	save("burnt", &fleet[2], api.Outcome{Verdict: api.Unhealthy, Reason: api.ReasonWrongResult, Detail: "gpu 1: burn: SM 3"})
	save("untested", nil, api.Outcome{Verdict: api.Healthy})
	n.Write("cut", n.Read("a")[:900])

	simtest.Equal(t, "GPUs", simtest.RunJSON[compare.Result](n, 0, "compare", "a", "b").GPUCount, 4)
	n.Expect(1, "gpu 1: burn: SM 3", "compare", "a", "b", "burnt")
	n.Expect(3, "no self-test", "compare", "a", "untested")
	n.Expect(3, "cut short", "compare", "b", "cut")
}
