package status

import (
	"context"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host/owner"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/status/history"
	"github.com/gpud/gpud/internal/status/local"
)

func (s Source) readHost() local.Host {
	return local.ReadHost(s.Settings, s.SettingsErr, s.ForJob)
}

func forCheck(readings sensor.Readings) local.Readings {
	return local.Readings{GPUs: readings.GPUs, Samples: readings.Samples, Problem: readings.Problem}
}

// confirmSlowdowns does for a single check what the daemon does by counting samples.
func confirmSlowdowns(ctx context.Context, c *local.Check) {
	if health.NeedsLaterSample(c.Readings.Samples) {
		c.Later = sensor.SampleAgain(ctx, sensor.Readings{List: api.List{GPUs: c.Readings.GPUs}, Samples: c.Readings.Samples})
	}
}

// keep records an evaluation if it has news, so a healthy node writes nothing. It returns what it recorded.
func keep(c local.Check, e local.Evaluation) (_ local.Evaluation, isKept bool, err error) {
	stored := c.Host.Stored
	hasNewFault := health.HasNewFault(stored.Findings, e.Findings)
	if !hasNewFault && !hasOtherNews(e, stored) {
		return e, false, nil
	}
	err = c.Host.SettingsErr
	if err == nil {
		err = history.Update(c.Settings.StateDir.Path, func(stored history.Summary) (history.Summary, []api.Event) {
			c.Host.StartFrom(stored)
			e = c.Evaluate()
			return e.Summary, slices.Concat(e.Events, runEvents(c), history.FindingEvents(stored.Findings, e.Findings, time.Now()))
		})
	}
	if err != nil && !hasNewFault {
		return e, false, nil // a remedy that is not kept puts no job at risk
	}
	return e, err == nil, err
}

// hasOtherNews reports whether a later check would go wrong for lack of something that is no new fault.
func hasOtherNews(e local.Evaluation, stored history.Summary) bool {
	isSamePlace := func(a, b api.Identity) bool { return a.UUID == b.UUID && a.PCI == b.PCI }
	haveCardsMoved := stored.Inventory != nil && !slices.EqualFunc(stored.Inventory, e.Inventory, isSamePlace)
	hasInventoryChanged := history.InventoryEvents(stored.Inventory, e.Inventory, time.Time{}) != nil
	return haveCardsMoved || hasInventoryChanged || health.HasRemedy(stored.Findings, e.Findings) || e.Memory.HasNews(stored.Memory, e.Findings)
}

func runEvents(c local.Check) (events []api.Event) {
	if c.Run == nil {
		return nil
	}
	user := ownName()
	for _, g := range c.Run.GPUs {
		if !errcode.IsDeferred(g.Reason) {
			events = append(events, history.RunEvent(*c.Run, g, user))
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

// WithReadings completes a [local.HostSnapshot], as of now.
func WithReadings(s health.Snapshot, readings sensor.Readings, settings *config.Settings) health.Snapshot {
	return local.WithReadings(s, forCheck(readings), settings)
}
