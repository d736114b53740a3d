package status

import (
	"context"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/status/local"
	"github.com/gpud/gpud/internal/worker"
)

func (s Source) readNetwork(ctx context.Context, hardware host.Hardware) host.Network {
	if s.ForJob {
		return host.Network{}
	}
	return worker.ReadNetwork(ctx, hardware)
}

// refresh reads the host's hardware again at the end of a long run.
func (s Source) refresh(ctx context.Context, check *local.Check) {
	const freshFor = 10 * time.Second
	if snapshot := &check.Host.Snapshot; time.Since(snapshot.Hardware.Time) > freshFor {
		snapshot.Hardware = local.ReadHardware(s.Settings, snapshot.PCIDevices)
		check.Network = s.readNetwork(ctx, snapshot.Hardware)
	}
}

// NetworkPorts reads them in this process's own view, with or without a daemon. isRead is false if that failed as a whole.
func (q *Query) NetworkPorts() (ports []api.NetworkPort, isRead bool) {
	network := q.network()
	return network.Listed(), !network.Time.IsZero()
}
