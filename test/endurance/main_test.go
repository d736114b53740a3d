// Package endurance puts the daemon through faults and load, as docs/reliability.md describes.
// Flags give the trials their sizes.
package endurance

import (
	"flag"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/client"
	"github.com/gpud/gpud/internal/simtest"
)

var seed = flag.Uint64("seed", 1, "the seed of the moments, lengths and bytes")

func TestMain(m *testing.M) {
	simtest.Main(m)
}

func seeded() *rand.Rand {
	return rand.New(rand.NewPCG(*seed, 0))
}

// A machine is a simulated node with a kernel log, and perhaps a daemon.
type machine struct {
	*simtest.Node
	t      testing.TB
	client *client.Client
	daemon *exec.Cmd
}

func newMachine(t testing.TB, scenario ...string) *machine {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	m := &machine{Node: simtest.NewNode(t), t: t}
	m.client = m.Client()
	m.stage(scenario...)
	m.Write("gpud.toml", "poll_interval = '100ms'")
	m.Boot("first")
	return m
}

// stage sets a scenario with no log of calls, which would fill the disk.
func (m *machine) stage(scenario ...string) {
	m.Write("scenario", strings.Join(scenario, "\n")+"\n")
}

func (m *machine) serve() {
	m.t.Helper()
	m.daemon = m.Serve()
}

func (m *machine) end(signal syscall.Signal) {
	simtest.Check(m.t, m.daemon.Process.Signal(signal))
	_ = m.daemon.Wait()
	m.client.Close()
}

func (m *machine) health() api.Health {
	m.t.Helper()
	h, err := m.client.Health(m.t.Context())
	simtest.Check(m.t, err)
	return h
}

func (m *machine) events() []api.Event {
	m.t.Helper()
	all, err := m.client.Events(m.t.Context(), time.Time{})
	simtest.Check(m.t, err)
	return all.Events
}

func (m *machine) eventsOf(kind api.EventKind) []api.Event {
	m.t.Helper()
	return slices.DeleteFunc(m.events(), func(e api.Event) bool { return e.Kind != kind })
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

// await waits for a verdict, with exactly these findings.
func (m *machine) await(verdict api.Verdict, codes ...string) {
	m.t.Helper()
	simtest.Eventually(m.t, string(verdict)+" with "+strings.Join(codes, " "), func() bool {
		h := m.health()
		return h.Verdict == verdict && slices.Equal(standing(h), codes)
	})
}

// awaitNote waits for words in what health says of the history, or with none for its silence.
func (m *machine) awaitNote(words string) {
	m.t.Helper()
	simtest.Eventually(m.t, "the note on the history is: "+words, func() bool {
		notes := strings.Join(m.health().Notes, " ")
		return strings.Contains(notes, words) && (notes == "") == (words == "")
	})
}

// sample is the first GPU's.
func (m *machine) sample() api.Sample {
	m.t.Helper()
	samples, err := m.client.Samples(m.t.Context())
	simtest.Check(m.t, err)
	return samples.GPUs[0]
}

func (m *machine) awaitPolls(count int) {
	m.t.Helper()
	for range count {
		last := m.sample().Time
		simtest.Eventually(m.t, "the GPUs are sampled", func() bool { return !m.sample().Time.Equal(last) })
	}
}

// report is that of a self-test of the first GPU, with a wrong result if the verdict is unhealthy.
func (m *machine) report(verdict api.Verdict) api.Report {
	outcome, check := api.Outcome{Verdict: verdict}, api.Check{Name: "sm", Status: api.Pass}
	if verdict == api.Unhealthy {
		outcome.Reason, check.Reason, check.Status = api.ReasonWrongResult, api.ReasonWrongResult, api.Fail
	}
	return api.Report{
		Schema: 1, Outcome: outcome, Level: api.Quick, Time: time.Now(),
		GPUs: []api.GPUReport{{Identity: m.health().GPUs[0].Identity, Outcome: outcome, Checks: []api.Check{check}}},
	}
}

func (m *machine) record(report api.Report) {
	m.t.Helper()
	_, err := m.client.Record(m.t.Context(), report)
	simtest.Check(m.t, err)
}
