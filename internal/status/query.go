package status

import (
	"context"
	"slices"
	"sync"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/kernlog"
	"github.com/gpud/gpud/internal/sensor"
)

// A Query finds the status for a caller that reads the cards itself. It asks the daemon,
// and reads the host, while the caller does so.
type Query struct {
	source Source
	answer func() Status
	host   func() hostState
}

// Begin starts a query, which [Query.With] ends.
func (s Source) Begin(ctx context.Context) *Query {
	q := &Query{source: s, answer: sync.OnceValue(func() Status { return s.ask(ctx) }), host: sync.OnceValue(readHost)}
	go func() {
		if q.NeedsReadings() {
			q.host()
		}
	}()
	return q
}

// BeginRun starts a query that [Query.AfterRun] ends. It notes how far the kernel log has come.
func (s Source) BeginRun(ctx context.Context) *Query {
	q := s.Begin(context.WithoutCancel(ctx))
	go q.host()
	return q
}

// isWatching reports whether a daemon has answered, and has fresh readings.
func isWatching(st Status) bool {
	return slices.ContainsFunc(st.GPUs, func(g api.GPUHealth) bool { return g.Verdict != api.Unknown })
}

// NeedsReadings waits for the daemon, and reports whether [Query.With] will use its readings.
func (q *Query) NeedsReadings() bool {
	return !isWatching(q.answer())
}

// With returns the daemon's status or, unless the daemon is reading the GPUs, judges the
// caller's readings. Starting CUDA takes several times as long as all the rest, so it does
// that only if the kernel log, or the name of the CUDA library, hints at a version mismatch.
func (q *Query) With(ctx context.Context, readings sensor.Readings) Status {
	st := q.answer()
	if isWatching(st) {
		return st
	}
	check := localCheck{settings: q.source.Settings, host: q.host(), readings: readings}
	isMismatch := func(e api.Event) bool { return e.Kind == api.EventVersionMismatch }
	if readings.Problem == nil && (slices.ContainsFunc(check.host.log.Events, isMismatch) || host.CUDALibraryMayMismatch()) {
		check.driverChecked = true
		check.driverProblem = sensor.CheckDriver(ctx, true)
	}
	st.useLocal(check)
	st.narrowIfConfined(check)
	return st
}

// AfterRun returns the status at the end of a run, with the Xids that came during it: those
// in the kernel log, and those that NVML gave the run. It goes ahead even after an interrupt.
func (q *Query) AfterRun(ctx context.Context, readings sensor.Readings, xids []api.Event) Status {
	st := q.answer()
	if st.Origin == FromDaemon {
		st = q.source.ask(context.WithoutCancel(ctx))
	}
	check := localCheck{settings: q.source.Settings, host: q.host(), readings: readings, xids: xids}
	var added kernlog.Batch
	if check.host.logErr == nil {
		added, check.host.logErr = kernlog.ReadOnce(check.host.log.Cursor)
	}
	if !isWatching(st) {
		check.host.log.Events = slices.Concat(check.host.log.Events, added.Events)
		st.useLocal(check)
		return st
	}
	// The daemon may have yet to read the latest lines. Of the earlier ones, only it knows which are acknowledged.
	check.host.log = added
	health.AddFindings(&st.Health, check.eventFindings())
	return st
}

// CountIn adds the findings to a run's report, and says there which could not be known.
func (st Status) CountIn(report *api.Report, wereChosen bool) {
	health.CountIn(report, st.Health, wereChosen)
	for i := range report.GPUs {
		g := &report.GPUs[i]
		if len(g.Checks) == 0 {
			continue
		}
		wasRead := slices.ContainsFunc(st.GPUs, func(known api.GPUHealth) bool {
			return known.Verdict != api.Unknown && identity.IsOn(identity.CardOf(known.Identity), g.Identity)
		})
		if !wasRead {
			g.NotCovered = append(g.NotCovered, "standing findings, which could not be read")
		}
		g.NotCovered = append(g.NotCovered, st.notCovered...)
		g.NotCovered = append(g.NotCovered, st.UnreadLog()...)
		if st.Origin == LocalDaemonStuck {
			g.NotCovered = append(g.NotCovered, "the daemon's findings, since it did not answer")
		}
	}
}
