package daemon

import (
	"context"
	"slices"
	"time"

	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/host/awake"
)

const (
	// With the tracker's own wait, a port that goes down shows within 10 s whatever poll_interval is.
	longestPortInterval  = 4 * time.Second
	shortestPortInterval = 50 * time.Millisecond
	// roundsPerCount makes it a minute between readings of the counters, each of which costs a firmware command.
	roundsPerCount = 15
)

// hostReadings holds the latest of what the host's sysfs says. Once stored, it never changes.
type hostReadings struct {
	hardware host.Hardware
	network  host.Network
}

// firstHostReadings has no ports yet. It has the devices, which the log's backlog is held against.
func firstHostReadings(settings *config.Settings) *hostReadings {
	return &hostReadings{hardware: host.ReadHardware(host.PCIDevices(), settings.IgnoreDevices, nil)}
}

// watchHost has a goroutine of its own, so that a slow adapter holds up nothing else.
func (t *tracker) watchHost(ctx context.Context) {
	var ports host.NetworkReader
	var known []string
	for round := 0; ; round++ {
		settings := t.daemon.settings.Load()
		next := *t.readings.host.Load()
		detail := host.StateOnly
		if round%roundsPerCount == 0 {
			detail = host.WithCounters
		}
		names, err := host.AdapterNames()
		isChanged := !slices.Equal(names, known) || !slices.Equal(settings.IgnoreDevices, next.hardware.Ignored) || next.hardware.AdaptersErr != nil
		if err == nil && (isChanged || detail == host.WithCounters) {
			earlier := next.hardware
			next.hardware = host.ReadHardware(t.published.Load().snapshot.PCIDevices, settings.IgnoreDevices, earlier.Adapters)
			next.hardware.EarlierTime = earlier.Time
			known = names
			err = next.hardware.AdaptersErr
		}
		if err == nil {
			next.network = ports.Read(next.hardware.Adapters, next.hardware.Ignored, detail)
		} else {
			next.network = host.UnreadNetwork(err.Error())
		}
		t.readings.host.Store(&next)
		if round == 0 {
			wake(t.inbox.arrived)
		}
		select {
		case <-ctx.Done():
			return
		case <-awake.NextTick(min(max(2*settings.PollInterval.Duration, shortestPortInterval), longestPortInterval)):
		}
	}
}
