package status

import (
	"context"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/worker"
)

// Hardware reads what the kernel keeps of the links and the memory, less what the settings ignore.
func (s Source) Hardware(nvidia []host.PCIDevice) host.Hardware {
	return host.ReadHardware(nvidia, s.Settings.IgnoreDevices, nil)
}

func (s Source) readNetwork(ctx context.Context, hardware host.Hardware) host.Network {
	if s.ForJob {
		return host.Network{}
	}
	return worker.ReadNetwork(ctx, hardware)
}

// refresh reads the host's hardware again at the end of a long run.
func (s Source) refresh(ctx context.Context, check *localCheck) {
	const freshFor = 10 * time.Second
	if snapshot := &check.host.snapshot; time.Since(snapshot.Hardware.Time) > freshFor {
		snapshot.Hardware = s.Hardware(snapshot.PCIDevices)
		check.network = s.readNetwork(ctx, snapshot.Hardware)
	}
}

// NetworkPorts reads them in this process's own view, with or without a daemon. isRead is false if that failed as a whole.
func (q *Query) NetworkPorts() (ports []api.NetworkPort, isRead bool) {
	network := q.network()
	return network.Listed(), !network.Time.IsZero()
}
