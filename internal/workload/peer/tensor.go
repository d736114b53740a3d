package peer

import (
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/workload/checks"
	"github.com/gpud/gpud/kernels"
)

// A tensorLoad keeps all of a GPU's SMs at a burn's float16 work, and verifies it.
type tensorLoad struct {
	*endpoint
	test     *test
	kernel   harness.PerSM
	pacer    harness.Pacer
	launches int
	result   api.Check
}

// runBesideTensorWork catches what goes wrong only when links and tensor cores draw power together, as in training.
func (r *ring) runBesideTensorWork() error {
	runs := 16
	for _, s := range r.stations {
		runs = min(runs, max(1, s.to.GPU.SMs/8))
	}
	err := r.onEach(allReduceStep, func(e *endpoint) error {
		phase := kernels.BurnPhases(e.rng, e.GPU)[0]
		r.stationOf(e).tensor = &tensorLoad{endpoint: e, test: r.test, kernel: harness.PerSM{Name: phase.Name, PerSM: phase.Kernel}, result: suite.Passed("")}
		return nil
	})
	hasFailed := func(s *station) bool { return s.Damage != "" || s.tensor.result.Status != api.Pass }
	for ; runs > 0 && err == nil && !slices.ContainsFunc(r.stations, hasFailed); runs-- {
		_, err = r.try()
	}
	return err
}

// run launches once, and calls start while that launch runs.
func (l *tensorLoad) run(start func() error) error {
	// Longer than a chunk's copy, and short enough for a card that draws a display.
	const seconds = 0.004
	work := l.pacer.Size(l.kernel, seconds, l.launches)
	l.launches++
	vote, err := l.Beside(work, start)
	if err != nil {
		return err
	}
	l.pacer.Record(work, vote)
	if len(vote.Findings) > 0 && l.result.Status != api.Fail {
		vote.Findings.Report(&l.result)
		l.test.reportLocal(checks.AllReduce, l.Index, l.result)
	}
	return nil
}
