package status

import (
	"context"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/status/history"
)

// StoredEvents returns the history without the daemon, with what the kernel log has gained since. It
// returns a local status too, which names the cards.
func (s Source) StoredEvents(ctx context.Context, since time.Time) (api.Health, []api.Event, error) {
	check := localCheck{settings: s.Settings, readings: Sample(ctx), host: s.readHost()}
	events, err := history.ReadEvents(s.Settings.StateDir.Path, since)
	if err != nil {
		return api.Health{}, nil, unreadable(err)
	}
	if check.host.logErr != nil {
		s.warn("not shown: " + UnwatchedLog(check.host.logErr))
	}
	_, logged := check.applyEvents(nil, check.snapshot())
	for _, e := range logged {
		if !e.LastSeen.Value.Before(since) {
			events = append(events, e)
		}
	}
	return check.health(check.evaluate()), events, nil
}
