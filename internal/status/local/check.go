// Package local judges a node without the daemon. It starts no process and writes nothing, so a library may use it.
package local

import (
	"fmt"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/status/history"
)

// Readings holds the cards with a sample of each, or why they cannot be read.
type Readings struct {
	GPUs    []api.GPU
	Samples []api.Sample
	Problem *api.Problem
}

// A Check is all that a status can be made of without the daemon.
type Check struct {
	Settings *config.Settings
	Host     Host
	Network  host.Network
	Readings Readings
	// Later is a second reading, if the first met a slowdown.
	Later []api.Sample
	// Xids are those that NVML has reported.
	Xids []api.Event
	// Run is one that no daemon has recorded.
	Run *api.Report
	// DriverChecked is set if a new process has tried to start CUDA.
	DriverChecked bool
	DriverProblem *api.Problem
}

// An Evaluation is the stored state as a check leaves it, with the events that led there.
type Evaluation struct {
	history.Summary
	Events []api.Event
}

// Evaluate puts all that the check has learnt through the rules, in the daemon's order.
func (c Check) Evaluate() Evaluation {
	e := Evaluation{Summary: c.Host.Stored}
	e.Cursor = c.Host.Log.Cursor
	// The cursor is every reader's, so even a job must keep the events of the other cards.
	everyones := c.Snapshot()
	everyones.Confined = false
	e.Findings, e.Events = c.ApplyEvents(slices.Clone(e.Findings), everyones)
	e.Findings = health.AfterJobFaults(e.Findings, health.AttributeFaults(c.Host.Log.JobFaults, everyones))
	if c.Run != nil {
		e.Findings = health.AfterReport(e.Findings, *c.Run)
	}
	c.ApplySnapshot(&e.Summary)
	return e
}

// ApplyEvents counts an Xid once, though both the log and NVML have reported it.
func (c Check) ApplyEvents(findings []api.Finding, snapshot health.Snapshot) (_ []api.Finding, counted []api.Event) {
	overrides := c.Settings.Overrides()
	var unpaired health.UnpairedXids
	for _, event := range snapshot.Locate(c.Host.Log.Events) {
		event, isOurs := health.Attribute(event, snapshot)
		if !isOurs {
			continue
		}
		if len(c.Xids) > 0 {
			unpaired, event = unpaired.FromLog(event, snapshot.Time)
		}
		findings = health.AfterEvent(findings, event, overrides)
		counted = append(counted, event)
	}
	for _, event := range c.Xids {
		unpaired, event = unpaired.FromNVML(event, snapshot.Time, c.Host.LogErr == nil)
		if event.Count > 0 {
			findings = health.AfterEvent(findings, event, overrides)
			counted = append(counted, event)
		}
	}
	return findings, counted
}

// ApplySnapshot puts the readings through the rules.
func (c Check) ApplySnapshot(s *history.Summary) {
	snapshot := c.Snapshot()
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

// Snapshot returns what the rules are given.
func (c Check) Snapshot() health.Snapshot {
	s := WithReadings(c.Host.Snapshot, c.Readings, c.Settings)
	s.PollInterval = time.Hour // a wait for the slowest card does not make the others' samples stale
	s.IsOneShot = true
	s.Network = c.Network
	s.Later = c.Later
	s.DriverChecked = c.DriverChecked
	s.DriverProblem = c.DriverProblem
	if !s.Confined {
		s.Inventory = c.Host.Stored.Inventory
	}
	return s
}

// Ours leaves out the findings on other jobs' cards.
func (c Check) Ours(findings []api.Finding) []api.Finding {
	snapshot := c.Snapshot()
	return slices.DeleteFunc(slices.Clone(findings), func(f api.Finding) bool { return !snapshot.Concerns(f) })
}

// Health gives the verdicts.
func (c Check) Health(e Evaluation) api.Health {
	snapshot := c.Snapshot()
	if !snapshot.Confined {
		snapshot.Inventory = e.Inventory
	}
	h := health.Status(c.Ours(e.Findings), snapshot, nil)
	health.AddUse(&h, snapshot)
	if c.Host.LogErr != nil {
		h.KernelLogError = c.Host.LogErr.Error()
		h.NotWatched = append(h.NotWatched, UnwatchedLog(c.Host.LogErr))
	}
	if lost := c.Host.Log.Overwritten; lost > 0 {
		h.NotWatched = append(h.NotWatched, fmt.Sprintf("%d records of the kernel log, which have been overwritten", lost))
	}
	h.NotWatched = append(h.NotWatched, c.Gaps()...)
	return h
}

// AwaitsReset reports whether a fault stands that a reset clears. Only full readings show a reset.
func (c Check) AwaitsReset() bool {
	return slices.ContainsFunc(c.Ours(c.Evaluate().Findings), health.AwaitsReset)
}

// DoubtsDriver reports whether it is worth starting CUDA to see if that works: if the kernel log, or the name of
// the CUDA library, hints at a version mismatch, or a fault of the driver is stored, or a card has yet to join its fabric.
func (c Check) DoubtsDriver() bool {
	isMismatch := func(e api.Event) bool { return e.Kind == api.EventVersionMismatch }
	isInDoubt := slices.ContainsFunc(c.Host.Log.Events, isMismatch) || host.CUDALibraryMayMismatch() || health.DoubtsDriver(c.Host.Stored.Findings)
	return c.Readings.Problem == nil && (isInDoubt || health.AwaitsFabric(c.Readings.Samples))
}

// WithReadings completes a [HostSnapshot], as of now.
func WithReadings(s health.Snapshot, readings Readings, settings *config.Settings) health.Snapshot {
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
