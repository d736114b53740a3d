package daemon

import (
	"time"

	"go.uber.org/zap"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/daemon/metrics"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/status"
)

// A snapshot is all that it takes to say how the node is. Once published, it never changes.
type snapshot struct {
	findings []api.Finding
	tested   map[api.UUID]time.Time
	look     health.Look
	ledger   metrics.Ledger
	// state is the code of the view's problem.
	state       api.Reason
	notWatched  []string
	logReadable bool
	// trouble is what is wrong with the history's file.
	trouble string
}

func (k *keeper) snap() *snapshot {
	s := &snapshot{findings: k.state.Findings, tested: k.state.Tested, look: k.look(), state: errcode.Of(k.sight.view.Problem)}
	s.ledger, s.logReadable = k.ledger, k.logErr == nil
	if k.logErr != nil {
		s.notWatched = append(s.notWatched, status.UnwatchedLog(k.logErr))
	}
	if deaf := k.sight.view.Deaf; deaf != nil && k.logErr != nil {
		s.notWatched = append(s.notWatched, "Xids on gpu "+format.Ranges(deaf)+": NVML does not report them either")
	}
	return s
}

func (k *keeper) publish(s *snapshot) {
	s.trouble = k.store.Problem()
	if was := k.snapshot.Swap(s); s.trouble != "" && (was == nil || was.trouble != s.trouble) {
		k.daemon.log.Error("trouble with the history", zap.String("detail", format.Printable(s.trouble)))
	}
}

// health ages the samples and the self-tests to now, so that even a stuck keeper does not say healthy for long.
func (s *snapshot) health(now time.Time) api.Health {
	look := s.look
	look.Time = now
	h := health.Status(s.findings, look, s.tested)
	h.Watched, h.NotWatched = true, append(h.NotWatched, s.notWatched...)
	if s.trouble != "" {
		h.Notes = []string{s.trouble}
	}
	return h
}

// latest returns the node's health, without its leases.
func (k *keeper) latest() api.Health {
	return k.snapshot.Load().health(time.Now())
}
