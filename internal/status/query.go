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
	"github.com/gpud/gpud/internal/status/local"
)

// A Query finds the status for a caller that reads the cards itself. It asks the daemon,
// and reads the host, while the caller does so.
type Query struct {
	source Source
	answer func() Status
	host   func() local.Host
	// network is read only where the daemon is not watching.
	network func() host.Network
}

// Begin starts a query, which [Query.With] ends.
func (s Source) Begin(ctx context.Context) *Query {
	q := &Query{source: s, answer: sync.OnceValue(func() Status { return s.ask(ctx) }), host: sync.OnceValue(s.readHost)}
	q.network = sync.OnceValue(func() host.Network { return s.readNetwork(ctx, q.host().Snapshot.Hardware) })
	go func() {
		if q.NeedsReadings() {
			q.network()
		}
	}()
	return q
}

// BeginRun starts a query that [Query.EndRun] ends. It notes how far the kernel log has come.
func (s Source) BeginRun(ctx context.Context) *Query {
	q := s.Begin(context.WithoutCancel(ctx))
	go q.host()
	return q
}

// HungCards waits for the daemon, and returns by index the cards on which its sensor hangs.
func (q *Query) HungCards() map[int]*api.Problem {
	return local.HungCards(q.answer().Health)
}

// NeedsReadings waits for the daemon, and reports whether [Query.With] will use its readings.
func (q *Query) NeedsReadings() bool {
	return !health.HasFreshGPU(q.answer().Health)
}

// With returns the daemon's status or, unless the daemon is reading the GPUs, judges the
// caller's readings. Starting CUDA takes several times as long as all the rest, so it does
// that only if the driver is in doubt.
func (q *Query) With(ctx context.Context, readings sensor.Readings) Status {
	st := q.answer()
	if health.HasFreshGPU(st.Health) {
		return st
	}
	check := local.Check{Settings: q.source.Settings, Host: q.host(), Network: q.network(), Readings: forCheck(readings)}
	if check.DoubtsDriver() {
		check.DriverChecked = true
		check.DriverProblem = sensor.CheckDriver(ctx, true)
	}
	lookForReset(ctx, &check)
	confirmSlowdowns(ctx, &check)
	st.useLocal(check)
	st.narrowIfConfined(check)
	return st
}

// EndRun records a run, with the daemon or else in the state directory, and says in the report
// whether it could. It returns the status afterwards, with the Xids that came during the run: those
// in the kernel log, and those that NVML gave it. It goes ahead even after an interrupt.
func (q *Query) EndRun(ctx context.Context, report *api.Report, readings sensor.Readings, xids []api.Event) Status {
	ctx = context.WithoutCancel(ctx)
	st := q.answer()
	check := local.Check{Settings: q.source.Settings, Host: q.host(), Readings: forCheck(readings), Xids: xids}
	// A run that got as far as a check has started the driver.
	check.DriverChecked = slices.ContainsFunc(report.GPUs, func(g api.GPUReport) bool { return len(g.Checks) > 0 })
	if isWorthRecording(*report) {
		report.Recorded, st.Origin = q.source.handOver(ctx, *report)
		if st.Origin != FromDaemon {
			check.Run = report
			st.Health = api.Health{}
		}
	}
	if st.Origin == FromDaemon {
		st = q.source.ask(ctx) // the daemon may have cleared a finding for this report
	}
	if health.HasFreshGPU(st.Health) {
		// The daemon may have yet to read the latest lines. Of the earlier ones, only it knows which are acknowledged.
		if check.Host.LogErr == nil {
			check.Host.Log, check.Host.LogErr = kernlog.ReadOnce(check.Host.Log.Cursor)
		}
		findings, _ := check.ApplyEvents(nil, check.Snapshot())
		health.AddFindings(&st.Health, findings)
		return st
	}
	check.Network = q.network()
	q.source.refresh(ctx, &check)
	confirmSlowdowns(ctx, &check)
	check.Host.Reload(q.source.Settings)
	lookForReset(ctx, &check)
	st.useLocal(check)
	report.Recorded = report.Recorded || check.Run != nil && st.isKept
	if st.keepErr != nil {
		q.source.warn(st.keepErr.Error())
	}
	return st
}

// gaps names all that could hold a finding, and was not read.
func (st Status) gaps() []string {
	gaps := slices.Concat(local.LogGap(st.Health), st.localGaps)
	if st.Origin == LocalDaemonStuck {
		gaps = append(gaps, local.DaemonGap)
	}
	return gaps
}

// Gaps says what the status leaves out of a choice of GPUs, and what could not be recorded.
func (st Status) Gaps() []string {
	notes := local.GapNotes(st.gaps())
	if st.keepErr != nil {
		notes = append(notes, st.keepErr.Error())
	}
	return notes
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
		g.NotCovered = append(g.NotCovered, st.gaps()...)
	}
}
