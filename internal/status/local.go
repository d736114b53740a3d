package status

import (
	"context"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/kernlog"
	"github.com/gpud/gpud/internal/sensor"
)

// hostState is what a local check reads from /proc, /sys and the kernel log.
type hostState struct {
	snapshot health.Snapshot
	log      kernlog.Batch
	logErr   error
}

func readHost() hostState {
	h := hostState{snapshot: HostSnapshot()}
	h.log, h.logErr = kernlog.ReadOnce(kernlog.Cursor{})
	return h
}

// A localCheck is all that a status can be made of without the daemon.
type localCheck struct {
	settings *config.Settings
	host     hostState
	readings sensor.Readings
	// xids are those that NVML has reported.
	xids []api.Event
	// driverChecked is set if a new process has tried to start CUDA.
	driverChecked bool
	driverProblem *api.Problem
}

func (c localCheck) health() api.Health {
	snapshot := c.snapshot()
	findings, _ := health.AfterSnapshot(c.eventFindings(), health.State{}, snapshot)
	h := health.Status(findings, snapshot, nil)
	if c.host.logErr != nil {
		h.KernelLogError = c.host.logErr.Error()
		h.NotWatched = append(h.NotWatched, UnwatchedLog(c.host.logErr))
	}
	h.NotWatched = append(h.NotWatched, c.unreadSettings()...)
	return h
}

// unreadSettings has a line if the check went by the defaults, and not by the site's limits.
func (c localCheck) unreadSettings() []string {
	if err := c.settings.Unread(); err != nil {
		return []string{"what the settings ask for: " + err.Error()}
	}
	return nil
}

func (c localCheck) snapshot() health.Snapshot {
	s := WithReadings(c.host.snapshot, c.readings, c.settings)
	s.PollInterval = time.Hour // a wait for the slowest card does not make the others' samples stale
	s.DriverChecked = c.driverChecked
	s.DriverProblem = c.driverProblem
	return s
}

// eventFindings counts an Xid once, though both the log and NVML have reported it.
func (c localCheck) eventFindings() (findings []api.Finding) {
	snapshot := c.snapshot()
	overrides := c.settings.Overrides()
	var unpaired health.UnpairedXids
	for _, event := range c.host.log.Events {
		event, isOurs := health.Attribute(event, snapshot)
		if !isOurs {
			continue
		}
		if len(c.xids) > 0 {
			unpaired, event = unpaired.FromLog(event, snapshot.Time)
		}
		findings = health.AfterEvent(findings, event, overrides)
	}
	for _, event := range c.xids {
		unpaired, event = unpaired.FromNVML(event, snapshot.Time, c.host.logErr == nil)
		if event.Count > 0 {
			findings = health.AfterEvent(findings, event, overrides)
		}
	}
	return findings
}

// Sample reads the cards, for a caller that is not reading them anyway.
func Sample(ctx context.Context) sensor.Readings {
	readings, err := sensor.Sample(ctx)
	if err != nil {
		readings.Problem = nvml.Explain(err)
	}
	return readings
}

// HostSnapshot reads the part of a snapshot that comes from /sys and /proc.
func HostSnapshot() health.Snapshot {
	return health.Snapshot{PCIDevices: host.PCIDevices(), Confined: host.Confined(), LockedOut: host.LockedOut(), Uptime: host.Uptime(), BootID: host.BootID()}
}

// WithReadings completes a [HostSnapshot], as of now.
func WithReadings(s health.Snapshot, readings sensor.Readings, settings *config.Settings) health.Snapshot {
	s.Time = time.Now().UTC()
	s.GPUs, s.Samples = readings.GPUs, readings.Samples
	s.Problem = readings.Problem
	s.PollInterval = settings.PollInterval.Duration
	s.ExpectGPUs = settings.ExpectGPUs.Number
	s.ExpectNVLinks = settings.ExpectNVLinks.Number
	return s
}

// UnwatchedLog is the line for a kernel log that cannot be read.
func UnwatchedLog(err error) string {
	return "the kernel log: " + err.Error()
}
