package worker

import (
	"context"
	"slices"
	"time"

	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/host/awake"
)

// ReadNetwork reads the ports' states once. A child does it, since a process
// cannot end while one of its threads waits for a sick adapter.
func ReadNetwork(ctx context.Context, hardware host.Hardware) host.Network {
	if hardware.AdaptersErr != nil {
		return host.UnreadNetwork(hardware.AdaptersErr.Error())
	}
	if !slices.ContainsFunc(hardware.Adapters, host.Adapter.IsRead) {
		return new(host.NetworkReader).Read(hardware.Adapters, hardware.Ignored, host.StateOnly)
	}
	p, err := start(Task{Request: Request{Role: Network, Adapters: hardware.Adapters, Ignored: hardware.Ignored}})
	if err != nil {
		return host.UnreadNetwork(err.Error())
	}
	defer p.abandon()
	const toStart = 10 * time.Second
	ctx, cancel := awake.WithTimeout(ctx, toStart+host.AnswerLimit)
	defer cancel()
	select {
	case m := <-p.messages:
		if m.Network != nil {
			return *m.Network
		}
	case <-ctx.Done():
	}
	return host.UnreadNetwork("their reading was cut short")
}

func (c *child) readNetwork(r Request) {
	network := new(host.NetworkReader).Read(r.Adapters, r.Ignored, host.StateOnly)
	c.send(Message{Network: &network})
}
