package status

import (
	"context"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/status/history"
	"github.com/gpud/gpud/internal/status/local"
)

// StoredEvents returns the history without the daemon, with what the kernel log has gained since. It
// returns a local status too, which names the cards.
func (s Source) StoredEvents(ctx context.Context, since time.Time) (api.Health, []api.Event, error) {
	check := local.Check{Settings: s.Settings, Readings: forCheck(Sample(ctx)), Host: s.readHost()}
	events, err := history.ReadEvents(s.Settings.StateDir.Path, since)
	if err != nil {
		return api.Health{}, nil, unreadable(err)
	}
	if check.Host.LogErr != nil {
		s.warn("not shown: " + local.UnwatchedLog(check.Host.LogErr))
	}
	_, logged := check.ApplyEvents(nil, check.Snapshot())
	for _, e := range logged {
		if !e.LastSeen.Value.Before(since) {
			events = append(events, e)
		}
	}
	return check.Health(check.Evaluate()), events, nil
}
