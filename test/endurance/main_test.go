// Package endurance puts the daemon through faults and load, as docs/measurements.md describes.
// Flags give the trials their sizes.
package endurance

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

var seed = flag.Uint64("seed", 1, "the seed of the moments, lengths and bytes")

func TestMain(m *testing.M) {
	simtest.Main(m)
}

func seeded() *rand.Rand {
	return rand.New(rand.NewPCG(*seed, 0))
}

// newNode returns a node with no log of calls, which would fill the disk.
func newNode(t testing.TB, scenario ...string) *simtest.Node {
	n := simtest.Booted(t)
	n.BaseScenario = nil
	n.SetScenario(scenario...)
	return n
}

// standing lists the codes of the findings that stand, in order.
func standing(h api.Health) (codes []string) {
	findings := slices.Clone(h.Findings)
	for _, g := range h.GPUs {
		findings = append(findings, g.Findings...)
	}
	for _, f := range findings {
		codes = append(append(codes, f.Code), f.Related...)
	}
	slices.Sort(codes)
	return codes
}

// awaitCodes waits for a verdict, with exactly these findings.
func awaitCodes(n *simtest.Node, verdict api.Verdict, codes ...string) {
	n.T.Helper()
	simtest.Eventually(n.T, string(verdict)+" with "+strings.Join(codes, " "), func() bool {
		h := n.Health()
		return h.Verdict == verdict && slices.Equal(standing(h), codes)
	})
}

// awaitNote waits for words in what health says of the history, or with none for its silence.
func awaitNote(n *simtest.Node, words string) {
	n.T.Helper()
	simtest.Eventually(n.T, "the note on the history is: "+words, func() bool {
		notes := strings.Join(n.Health().Notes, " ")
		return strings.Contains(notes, words) && (notes == "") == (words == "")
	})
}

// reportOf is that of a self-test of the first GPU, with a wrong result if the verdict is unhealthy.
func reportOf(n *simtest.Node, verdict api.Verdict) api.Report {
	outcome, check := api.Outcome{Verdict: verdict}, api.Check{Name: "sm", Status: api.Pass}
	if verdict == api.Unhealthy {
		outcome.Reason, check.Reason, check.Status = api.ReasonWrongResult, api.ReasonWrongResult, api.Fail
	}
	return api.Report{
		Schema: 1, Outcome: outcome, Level: api.Quick, Time: time.Now(),
		GPUs: []api.GPUReport{{Identity: n.Health().GPUs[0].Identity, Outcome: outcome, Checks: []api.Check{check}}},
	}
}
