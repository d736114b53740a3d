package daemon

import (
	"sync"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/sensor"
)

// An inbox holds what the tracker has yet to judge. Putting into it never waits for the disk.
type inbox struct {
	arrived chan struct{}

	mutex sync.Mutex
	queue []sensor.Readings
	xids  []api.Event
}

// put keeps only the latest of the readings in a row that agree on the node's state.
func (b *inbox) put(readings sensor.Readings) {
	const most = 16
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if n := len(b.queue); n == most || n > 0 && errcode.Of(b.queue[n-1].Problem) == errcode.Of(readings.Problem) {
		b.queue = b.queue[:n-1]
	}
	b.queue = append(b.queue, readings)
	wake(b.arrived)
}

func (b *inbox) take() (queued []sensor.Readings) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	queued = b.queue
	b.queue = nil
	return queued
}

func (b *inbox) hold(xids []api.Event) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.xids = append(b.xids, xids...)
}

func (b *inbox) takeHeld() (xids []api.Event) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	xids = b.xids
	b.xids = nil
	return xids
}

// wake leaves a signal in a channel with room for one, unless one is there.
func wake(signals chan struct{}) {
	select {
	case signals <- struct{}{}:
	default:
	}
}
