package status

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/host/owner"
	"github.com/gpud/gpud/internal/kernlog"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/status/history"
)

// hostState is what a local check reads from /proc, /sys, the state directory and the kernel log.
type hostState struct {
	snapshot  health.Snapshot
	stored    history.Summary
	storedErr error
	// settingsErr is set if the state directory is not known.
	settingsErr error
	// log holds what follows the stored cursor.
	log    kernlog.Batch
	logErr error
}

func (s Source) readHost() hostState {
	h := hostState{snapshot: HostSnapshot(), settingsErr: s.SettingsErr}
	h.snapshot.Hardware = s.Hardware(h.snapshot.PCIDevices)
	stored, err := s.load()
	h.storedErr = err
	h.startFrom(stored)
	return h
}

func (s Source) load() (history.Summary, error) {
	if s.SettingsErr != nil {
		return history.Summary{}, s.SettingsErr
	}
	return history.Load(s.Settings.StateDir.Path)
}

// startFrom reads the log from where the stored findings end. If it has read from there before, it only adds what is new.
func (h *hostState) startFrom(stored history.Summary) {
	if stored.Cursor != h.stored.Cursor || h.log.Cursor == (kernlog.Cursor{}) {
		h.log = kernlog.Batch{Cursor: stored.Cursor}
	}
	h.stored = stored
	added, err := kernlog.ReadOnce(h.log.Cursor)
	h.log.Events = slices.Concat(h.log.Events, added.Events)
	h.addJobFaults(added.JobFaults)
	h.log.Cursor = added.Cursor
	h.log.Overwritten += added.Overwritten
	h.logErr = err
}

// A localCheck is all that a status can be made of without the daemon.
type localCheck struct {
	settings *config.Settings
	host     hostState
	network  host.Network
	readings sensor.Readings
	// later is a second reading, if the first met a slowdown.
	later []api.Sample
	// xids are those that NVML has reported.
	xids []api.Event
	// run is one that no daemon has recorded.
	run *api.Report
	// driverChecked is set if a new process has tried to start CUDA.
	driverChecked bool
	driverProblem *api.Problem
}

// An evaluation is the stored state as a check leaves it, with the events that led there.
type evaluation struct {
	history.Summary
	events []api.Event
}

// evaluate puts all that the check has learnt through the rules, in the daemon's order.
func (c localCheck) evaluate() evaluation {
	e := evaluation{Summary: c.host.stored}
	e.Cursor = c.host.log.Cursor
	// The cursor is every reader's, so even a job must keep the events of the other cards.
	everyones := c.snapshot()
	everyones.Confined = false
	e.Findings, e.events = c.applyEvents(slices.Clone(e.Findings), everyones)
	e.Findings = health.AfterJobFaults(e.Findings, health.AttributeFaults(c.host.log.JobFaults, everyones))
	if c.run != nil {
		e.Findings = health.AfterReport(e.Findings, *c.run)
	}
	c.applySnapshot(&e.Summary)
	return e
}

// confirmSlowdowns does for a single check what the daemon does by counting samples.
func (c *localCheck) confirmSlowdowns(ctx context.Context) {
	if health.NeedsLaterSample(c.readings.Samples) {
		c.later = sensor.SampleAgain(ctx, c.readings)
	}
}

// applyEvents counts an Xid once, though both the log and NVML have reported it.
func (c localCheck) applyEvents(findings []api.Finding, snapshot health.Snapshot) (_ []api.Finding, counted []api.Event) {
	overrides := c.settings.Overrides()
	var unpaired health.UnpairedXids
	for _, event := range snapshot.Locate(c.host.log.Events) {
		event, isOurs := health.Attribute(event, snapshot)
		if !isOurs {
			continue
		}
		if len(c.xids) > 0 {
			unpaired, event = unpaired.FromLog(event, snapshot.Time)
		}
		findings = health.AfterEvent(findings, event, overrides)
		counted = append(counted, event)
	}
	for _, event := range c.xids {
		unpaired, event = unpaired.FromNVML(event, snapshot.Time, c.host.logErr == nil)
		if event.Count > 0 {
			findings = health.AfterEvent(findings, event, overrides)
			counted = append(counted, event)
		}
	}
	return findings, counted
}

func (c localCheck) applySnapshot(s *history.Summary) {
	snapshot := c.snapshot()
	if !snapshot.Confined {
		snapshot.Inventory = s.Inventory
	}
	before := *s
	s.Findings, s.Memory = health.AfterSnapshot(s.Findings, s.Memory, snapshot)
	if !snapshot.Confined {
		s.Inventory = health.NextInventory(s.Findings, snapshot)
	}
	// Beside newer readings these would look like a reset or a recovery, so they only raise.
	isOutdated := slices.ContainsFunc(snapshot.Samples, func(x api.Sample) bool { return !x.Time.IsZero() && x.Time.Before(s.Time) })
	if isOutdated && !s.Time.After(snapshot.Time) {
		s.Memory = before.Memory
		copy(s.Findings, before.Findings)
	}
}

func (c localCheck) snapshot() health.Snapshot {
	s := WithReadings(c.host.snapshot, c.readings, c.settings)
	s.PollInterval = time.Hour // a wait for the slowest card does not make the others' samples stale
	s.IsOnly = true
	s.Network = c.network
	s.Later = c.later
	s.DriverChecked = c.driverChecked
	s.DriverProblem = c.driverProblem
	if !s.Confined {
		s.Inventory = c.host.stored.Inventory
	}
	return s
}

func (c localCheck) ours(findings []api.Finding) []api.Finding {
	snapshot := c.snapshot()
	return slices.DeleteFunc(slices.Clone(findings), func(f api.Finding) bool { return !snapshot.Concerns(f) })
}

func (c localCheck) health(e evaluation) api.Health {
	snapshot := c.snapshot()
	if !snapshot.Confined {
		snapshot.Inventory = e.Inventory
	}
	h := health.Status(c.ours(e.Findings), snapshot, nil)
	AddUse(&h, snapshot)
	if c.host.logErr != nil {
		h.KernelLogError = c.host.logErr.Error()
		h.NotWatched = append(h.NotWatched, UnwatchedLog(c.host.logErr))
	}
	if lost := c.host.log.Overwritten; lost > 0 {
		h.NotWatched = append(h.NotWatched, fmt.Sprintf("%d records of the kernel log, which have been overwritten", lost))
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

// keep records an evaluation if it has news, so a healthy node writes nothing. It returns what it recorded.
func (c localCheck) keep(e evaluation) (_ evaluation, isKept bool, err error) {
	stored := c.host.stored
	hasNewFault := health.HasNewFault(stored.Findings, e.Findings)
	if !hasNewFault && !e.hasOtherNews(stored) {
		return e, false, nil
	}
	err = c.host.settingsErr
	if err == nil {
		err = history.Update(c.settings.StateDir.Path, func(stored history.Summary) (history.Summary, []api.Event) {
			c.host.startFrom(stored)
			e = c.evaluate()
			return e.Summary, slices.Concat(e.events, c.runEvents(), history.FindingEvents(stored.Findings, e.Findings, time.Now()))
		})
	}
	if err != nil && !hasNewFault {
		return e, false, nil // a remedy that is not kept puts no job at risk
	}
	return e, err == nil, err
}

// hasOtherNews reports whether a later check would go wrong for lack of something that is no new fault.
func (e evaluation) hasOtherNews(stored history.Summary) bool {
	isSamePlace := func(a, b api.Identity) bool { return a.UUID == b.UUID && a.PCI == b.PCI }
	haveCardsMoved := stored.Inventory != nil && !slices.EqualFunc(stored.Inventory, e.Inventory, isSamePlace)
	hasInventoryChanged := history.InventoryEvents(stored.Inventory, e.Inventory, time.Time{}) != nil
	return haveCardsMoved || hasInventoryChanged || health.HasRemedy(stored.Findings, e.Findings) ||
		e.Memory.HasEnded(stored.Memory) || e.Memory.HasNewPort(stored.Memory) || e.Memory.HelpsToNoticeReset(stored.Memory, e.Findings)
}

func (c localCheck) runEvents() (events []api.Event) {
	if c.run == nil {
		return nil
	}
	user := ownName()
	for _, g := range c.run.GPUs {
		if !errcode.IsDeferred(g.Reason) {
			events = append(events, history.RunEvent(*c.run, g, user))
		}
	}
	return events
}

// Sample reads the cards and who is on them, for a caller that is not reading them anyway.
func Sample(ctx context.Context) sensor.Readings {
	readings, err := sensor.Sample(ctx)
	if err != nil {
		readings.Problem = nvml.Explain(err)
	}
	owner.Fill(readings.Samples)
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
	s.ExpectNetworkPorts = settings.ExpectNetworkPorts.Number
	s.Overrides = settings.Overrides()
	return s
}

// UnwatchedLog is the line for a kernel log that cannot be read.
func UnwatchedLog(err error) string {
	return "the kernel log: " + err.Error()
}
