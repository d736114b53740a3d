package status

import (
	"context"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/status/history"
	"github.com/gpud/gpud/internal/status/local"
)

// StoredEvents returns the history without the daemon, with what the kernel log has gained since. It
// returns a local status too, which names the cards.
func (s Source) StoredEvents(ctx context.Context, since time.Time) (api.Health, []api.Event, error) {
	check := local.Check{Settings: s.Settings, Readings: forCheck(Sample(ctx)), Host: s.readHost()}
	h := historyOf(check)
	if h.StoredErr != nil {
		return api.Health{}, nil, unreadable(h.StoredErr)
	}
	if h.LogErr != nil {
		s.warn("not shown: " + local.UnwatchedLog(h.LogErr))
	}
	events := slices.DeleteFunc(h.Events(), func(e api.Event) bool { return e.LastSeen.Value.Before(since) })
	return check.Health(check.Evaluate()), events, nil
}

// History is a node's events, as they can be read without the daemon.
type History struct {
	// Stored is from the state directory, and Logged from the kernel log.
	Stored, Logged    []api.Event
	StoredErr, LogErr error
}

// Events has the oldest first.
func (h History) Events() []api.Event {
	return slices.Concat(h.Stored, h.Logged)
}

// History never calls the driver, which may be what hangs. The log's events are put on the given cards, or else on the stored ones.
func (s Source) History(cards []api.Identity) History {
	check := local.Check{Settings: s.Settings, Host: s.readHost()}
	for _, id := range cards {
		check.Readings.GPUs = append(check.Readings.GPUs, api.GPU{Identity: id})
		check.Readings.Samples = append(check.Readings.Samples, api.Sample{})
	}
	h := historyOf(check)
	if h.StoredErr != nil { // the log still has this boot's part of it
		check.Host.StartFrom(history.Summary{Inventory: check.Host.Stored.Inventory})
		return historyOf(check)
	}
	return h
}

// historyOf takes the log from where the stored events end.
func historyOf(c local.Check) (h History) {
	h.StoredErr = c.Host.SettingsErr
	if h.StoredErr == nil {
		h.Stored, h.StoredErr = history.ReadEvents(c.Settings.StateDir.Path, time.Time{})
	}
	h.LogErr = c.Host.LogErr
	_, h.Logged = c.ApplyEvents(nil, c.Snapshot())
	return h
}
