package daemon

import (
	"time"

	"go.uber.org/zap"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/daemon/metrics"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/status/history"
	"github.com/gpud/gpud/internal/status/local"
)

// statusData is all that it takes to say how the node is. Once published, it never changes.
type statusData struct {
	findings     []api.Finding
	tested       map[api.UUID]time.Time
	testVerdicts map[api.UUID]api.Verdict
	snapshot     health.Snapshot
	ledger       metrics.Ledger
	// jobFaults says which cards are due a deep test.
	jobFaults health.JobFaults
	// state is the code of the readings' problem.
	state      api.Reason
	notWatched []string
	logError   string
	// historyProblem is what is wrong with the history's file.
	historyProblem string
	pendingStamp   history.Stamp
}

func (t *tracker) toPublish() *statusData {
	s := &statusData{findings: t.state.Findings, tested: t.state.Tested, snapshot: t.snapshot(), state: errcode.Of(t.readings.latest.Problem)}
	s.testVerdicts = t.state.TestVerdicts
	s.ledger = t.ledger
	s.jobFaults = t.state.JobFaults
	s.pendingStamp = t.pending.stamp
	if t.logErr != nil {
		s.logError = t.logErr.Error()
		s.notWatched = append(s.notWatched, local.UnwatchedLog(t.logErr))
	}
	if silent := t.readings.latest.NoXidEvents; silent != nil && t.logErr != nil {
		s.notWatched = append(s.notWatched, "Xids on gpu "+format.Ranges(silent)+": NVML does not report them either")
	} else if failing := t.readings.latest.XidWaitFails; failing != nil {
		s.notWatched = append(s.notWatched, "NVML's Xid events on gpu "+format.Ranges(failing)+": the wait for them fails, and is being retried")
	}
	return s
}

func (t *tracker) publish(s *statusData) {
	s.historyProblem = t.store.Problem()
	if s.historyProblem == "" && t.pending.err != nil {
		s.historyProblem = "cannot read what commands have recorded: " + t.pending.err.Error()
	}
	if was := t.published.Swap(s); s.historyProblem != "" && (was == nil || was.historyProblem != s.historyProblem) {
		t.daemon.log.Error("trouble with the history", zap.String("detail", format.Printable(s.historyProblem)))
	}
}

// health ages the samples and the self-tests to now, so that even a stuck tracker does not say healthy for long.
func (s *statusData) health(now time.Time) api.Health {
	snapshot := s.snapshot
	snapshot.Suspended += awake.Stopped(snapshot.Time)
	snapshot.Time = now
	h := health.Status(s.findings, snapshot, s.tested)
	health.AddUse(&h, snapshot)
	for i := range h.GPUs {
		h.GPUs[i].SelftestVerdict = s.testVerdicts[h.GPUs[i].UUID]
	}
	h.Watched = true
	h.KernelLogError = s.logError
	h.NotWatched = append(h.NotWatched, s.notWatched...)
	if s.historyProblem != "" {
		h.Notes = []string{s.historyProblem}
	}
	return h
}

// latest returns the node's health, without its leases.
func (t *tracker) latest() api.Health {
	return t.published.Load().health(time.Now())
}
