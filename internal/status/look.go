// Package status finds out what stands against a node's GPUs: from the daemon, or
// where there is none from one look at NVML and the kernel log.
package status

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/kernlog"
	"github.com/gpud/gpud/internal/lease"
	"github.com/gpud/gpud/internal/sensor"
)

// Look gives a node's health without a daemon.
func Look(ctx context.Context, settings *config.Settings) api.Health {
	h := look(ctx, settings, true, OwnSample(ctx))
	h.NotWatched = append(h.NotWatched, "rates, lasting slowdowns and earlier self-tests: they need the daemon ('gpud serve')")
	AddLeases(&h)
	return h
}

// OwnSample is how a caller that is not reading the cards anyway gets to see them.
func OwnSample(ctx context.Context) func() sensor.View {
	return func() sensor.View {
		view, err := sensor.Sample(ctx)
		if err != nil {
			view.Problem = nvml.Explain(err)
		}
		return view
	}
}

func look(ctx context.Context, settings *config.Settings, withCUDA bool, see func() sensor.View) api.Health {
	var l health.Snapshot
	var log kernlog.Batch
	var logErr error
	var fresh *api.Problem
	var others sync.WaitGroup
	others.Go(func() {
		l = Surroundings()
		log, logErr = kernlog.ReadOnce(kernlog.Cursor{})
	})
	if withCUDA {
		others.Go(func() { fresh = sensor.CheckDriver(ctx, true) })
	}
	view := see()
	others.Wait()
	l = WithView(l, view, settings)
	// One look waits for its slowest card, which does not make the others' samples stale.
	l.PollInterval, l.DriverChecked, l.DriverProblem = time.Hour, withCUDA, fresh

	var findings []api.Finding
	overrides := settings.Overrides()
	for _, event := range log.Events {
		if event, isOurs := health.Attribute(event, l); isOurs {
			findings = health.AfterEvent(findings, event, overrides)
		}
	}
	findings, _ = health.AfterSnapshot(findings, health.State{}, l)
	h := health.Status(findings, l, nil)
	if logErr != nil {
		h.NotWatched = append(h.NotWatched, UnwatchedLog(logErr))
	}
	return h
}

// Surroundings reads the part of a look that comes from /sys and /proc.
func Surroundings() health.Snapshot {
	return health.Snapshot{PCIDevices: host.PCIDevices(), Confined: host.Confined(), LockedOut: host.LockedOut(), Uptime: host.Uptime(), BootID: host.BootID()}
}

// WithView completes the surroundings, as of now.
func WithView(l health.Snapshot, view sensor.View, settings *config.Settings) health.Snapshot {
	l.Time, l.GPUs, l.Samples, l.Problem = time.Now().UTC(), view.GPUs, view.Samples, view.Problem
	l.PollInterval, l.ExpectGPUs, l.ExpectNVLinks = settings.PollInterval.Duration, settings.ExpectGPUs.Number, settings.ExpectNVLinks.Number
	return l
}

// UnwatchedLog is the line for a kernel log that cannot be read.
func UnwatchedLog(err error) string {
	return "the kernel log: " + err.Error()
}

// AddLeases fills in who holds the GPUs now.
func AddLeases(h *api.Health) {
	leases, err := lease.DirFromEnv().List()
	if h.Leases = append([]api.Lease{}, leases...); err != nil {
		h.NotWatched = append(h.NotWatched, "leases: "+err.Error())
	}
}

// Expect makes a node with fewer than so many cards unhealthy.
func Expect(h *api.Health, cards int) {
	isTooFew := func(f api.Finding) bool { return f.Code == string(api.ReasonMissingGPUs) }
	l := health.Snapshot{Time: time.Now().UTC(), GPUs: gpusOf(*h), ExpectGPUs: cards, Uptime: host.Uptime()}
	if len(h.GPUs) == 0 {
		l.Problem = &api.Problem{Code: cmp.Or(h.Reason, api.ReasonNoGPU)}
	}
	findings, _ := health.AfterSnapshot(nil, health.State{}, l)
	if i := slices.IndexFunc(findings, isTooFew); i >= 0 && !slices.ContainsFunc(h.Findings, isTooFew) {
		h.Findings = slices.Insert(h.Findings, 0, findings[i])
		h.Outcome = health.OutcomeOf(findings[i])
	}
}

func gpusOf(h api.Health) []api.GPU {
	gpus := make([]api.GPU, len(h.GPUs))
	for i, g := range h.GPUs {
		gpus[i].Identity = g.Identity
	}
	return gpus
}
