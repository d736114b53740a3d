package model

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/worker"
	"github.com/gpud/gpud/internal/worker/pause"
)

// A driver sends what gpud's children would send of a world's cards.
type driver struct {
	world *world
	cards atomic.Pointer[[slots]card]
	// polls counts the rounds of the daemon's sensor.
	polls atomic.Int64
}

var errLost = &api.Problem{Code: api.ReasonGPULost, Message: "the GPU is lost."}

func (d *driver) stage() {
	d.cards.Store(&[slots]card{*d.world.slots[0], *d.world.slots[1]})
}

func (d *driver) serve(ctx context.Context, task worker.Task) *worker.Failure {
	if problem := pause.Problem(ctx); problem != nil {
		return &worker.Failure{Problem: problem}
	}
	switch task.Role {
	case worker.Sensor:
		return d.sense(ctx, task)
	case worker.Selftest:
		result := api.Check{Name: check, Status: api.Pass}
		if d.cards.Load()[task.GPUs[0].Index].miscomputes {
			result = api.Check{Name: check, Status: api.Fail, Reason: api.ReasonWrongResult}
		}
		task.Receive(worker.Message{Check: &result})
	}
	return nil
}

func (d *driver) sense(ctx context.Context, task worker.Task) *worker.Failure {
	task.Receive(worker.Message{Count: new(slots)})
	last := d.cards.Load()
	var open []int
	for slot, c := range last {
		switch {
		case task.Index.Valid && task.Index.Value != slot, slices.Contains(task.Skip, slot):
		case c.isLost:
			task.Receive(worker.Message{GPUs: []api.GPU{nvml.Unreadable(slot, errLost)}})
		default:
			task.Receive(worker.Message{GPUs: []api.GPU{{Identity: identityOf(slot, c), Unavailable: map[string]api.Absence{}}}})
			task.Receive(worker.Message{Samples: sampleOf(slot, c, task.Detail)})
			open = append(open, slot)
		}
	}
	for task.Interval > 0 {
		select {
		case <-ctx.Done():
			return &worker.Failure{Problem: nvml.Explain(ctx.Err())}
		case <-time.After(task.Interval):
		}
		cards := d.cards.Load()
		wasReset := false
		for i, slot := range open {
			c := cards[slot]
			for _, xid := range c.xids[min(len(c.xids), len(last[slot].xids)):] {
				now := api.Some(time.Now().UTC())
				task.Receive(worker.Message{Xids: []api.Event{{
					Kind: api.EventXid, Card: identity.CardOf(identityOf(slot, c)), Xid: api.Some(xid), Count: 1, FirstSeen: now, LastSeen: now,
				}}})
			}
			task.Receive(worker.Message{Samples: sampleOf(slot, c, task.Detail), More: i < len(open)-1})
			wasReset = wasReset || c.energy < last[slot].energy
		}
		if wasReset {
			return nil
		}
		if !task.Index.Valid {
			d.polls.Add(1)
		}
		open = slices.DeleteFunc(open, func(slot int) bool { return cards[slot].isLost })
		last = cards
	}
	return nil
}

func identityOf(slot int, c card) api.Identity {
	return api.Identity{Index: slot, UUID: c.uuid(), PCI: api.Some(simtest.Slot(slot) + ".0")}
}

func sampleOf(slot int, c card, detail worker.Detail) []api.Sample {
	if c.isLost {
		return []api.Sample{nvml.Unsampled(identityOf(slot, c), errLost)}
	}
	s := api.Sample{
		Index: slot, UUID: c.uuid(), Time: time.Now().UTC(), Processes: api.Some([]api.Process{}), RowRemapFailed: api.Some(c.remapFailed),
		UncorrectedECCErrors: api.Some(uint64(c.eccErrors)), LifetimeUncorrectedECCErrors: api.Some(uint64(c.earlierECCErrors + c.eccErrors)),
	}
	if detail == worker.Full {
		s.EnergyJoules = api.Some(float64(c.energy))
		s.PersistenceMode = api.Some(true)
	}
	return []api.Sample{s}
}
