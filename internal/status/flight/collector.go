package flight

import (
	"cmp"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/sensor"
)

// mostProcesses is how many are followed on one card or MIG instance. MPS allows 48 clients.
const mostProcesses = 64

// A collector turns readings into intervals, and into the comings and goings of processes. It reads no clock.
type collector struct {
	start   time.Time
	problem *api.Problem
	cards   tallies
	// latest is the last set of readings, whose problems hold until there is another.
	latest  sensor.Readings
	devices map[api.UUID]*device
}

// A device is a card or a MIG instance.
type device struct {
	sampled   time.Time
	processes []Process
}

// add returns the processes that have come or gone.
func (c *collector) add(readings sensor.Readings, now time.Time) (changed []Process) {
	c.latest = readings
	c.noteProblems()
	if readings.Problem != nil {
		return nil
	}
	for i := range readings.Samples {
		sample, id := &readings.Samples[i], readings.GPUs[i].Identity
		d := c.devices[id.UUID]
		if d == nil {
			d = &device{}
			c.devices[id.UUID] = d
		}
		if sample.Problem != nil || sample.Time.Equal(d.sampled) {
			continue // it only repeats the last values
		}
		d.sampled = sample.Time
		if id.ParentUUID == "" {
			c.cards.of(id).addSample(sample)
		}
		if sample.Processes.Valid {
			changed = append(changed, d.update(sample.Processes.Value, cmp.Or(id.ParentUUID, id.UUID), stamp(now))...)
		}
	}
	return changed
}

func (c *collector) noteProblems() {
	if problem := c.latest.Problem; problem != nil && problem.Code != api.ReasonStarting {
		c.problem = problem
	}
	for i, g := range c.latest.GPUs {
		if g.ParentUUID != "" {
			continue
		}
		t := c.cards.of(g.Identity)
		if problem := c.latest.Samples[i].Problem; problem != nil {
			t.problem = problem.Code
		}
	}
}

func (d *device) update(listed []api.Process, card api.UUID, now time.Time) (changed []Process) {
	var staying []Process
	for _, p := range listed {
		isSame := func(known Process) bool { return known.PID == p.PID && mayBeOneProcess(known.Process, p) }
		if p.Gone || len(staying) == mostProcesses || slices.ContainsFunc(staying, isSame) {
			continue
		}
		i := slices.IndexFunc(d.processes, isSame)
		if i < 0 {
			arrived := Process{Process: p, GPU: card, FirstSeen: now, LastSeen: now}
			staying = append(staying, arrived)
			changed = append(changed, arrived)
			continue
		}
		known := d.processes[i]
		known.learn(p)
		known.LastSeen = now
		if now.Before(known.FirstSeen) {
			known.FirstSeen = now // the clock has been set back
		}
		staying = append(staying, known)
		d.processes = slices.Delete(d.processes, i, i+1)
	}
	for i := range d.processes {
		d.processes[i].Ended = true
	}
	changed = append(d.processes, changed...)
	d.processes = staying
	return changed
}

// mayBeOneProcess tells a pid that has been used again by its start, which is worked out from the clock and so may waver.
func mayBeOneProcess(a, b api.Process) bool {
	return a.Started.IsZero() || b.Started.IsZero() || a.Started.Sub(b.Started).Abs() < 2*time.Second
}

// learn keeps what is known, since a process that is ending has lost its name and its owner.
func (p *Process) learn(newer api.Process) {
	p.Name = cmp.Or(newer.Name, p.Name)
	p.Started = cmp.Or(newer.Started, p.Started)
	p.User = cmp.Or(newer.User, p.User)
	p.SlurmJob = cmp.Or(newer.SlurmJob, p.SlurmJob)
	if newer.Pod != "" || p.Pod == "" {
		p.Container = cmp.Or(newer.Container, p.Container)
		p.Pod, p.Namespace = newer.Pod, newer.Namespace
	}
	if newer.MemoryBytes.Value > p.MemoryBytes.Value {
		p.MemoryBytes = newer.MemoryBytes
	}
}

// present lists the processes that have been seen since a time.
func (c *collector) present(since time.Time) (all []Process) {
	for _, g := range c.latest.GPUs {
		if d := c.devices[g.UUID]; d != nil && !d.sampled.Before(since) {
			all = append(all, d.processes...)
		}
	}
	return all
}

// cut ends an interval. Its length is by the monotonic clock, and leaves out a time for which the daemon was stopped.
func (c *collector) cut(now time.Time) Interval {
	in := Interval{Format: format, Start: stamp(c.start), Problem: c.problem, GPUs: c.cards.summaries()}
	in.End = stamp(c.start.Add(min(now.Sub(c.start), 2*Step)))
	c.start = now
	c.problem = nil
	for _, t := range c.cards {
		t.restart()
	}
	c.forgetRemoved()
	c.noteProblems()
	return in
}

func (c *collector) forgetRemoved() {
	c.cards = slices.DeleteFunc(c.cards, func(t *tally) bool {
		return !slices.ContainsFunc(c.latest.GPUs, func(g api.GPU) bool { return identity.SameDevice(g.Identity, t.id) })
	})
	for uuid := range c.devices {
		if c.latest.Problem == nil && !slices.ContainsFunc(c.latest.GPUs, func(g api.GPU) bool { return g.UUID == uuid }) {
			delete(c.devices, uuid)
		}
	}
}
