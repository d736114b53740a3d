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
	views []sensor.View
	xids  []api.Event
}

// put keeps only the latest of the views in a row that agree on the node's state.
func (b *inbox) put(view sensor.View) {
	const most = 16
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if n := len(b.views); n == most || n > 0 && errcode.Of(b.views[n-1].Problem) == errcode.Of(view.Problem) {
		b.views = b.views[:n-1]
	}
	b.views = append(b.views, view)
	wake(b.arrived)
}

func (b *inbox) take() (views []sensor.View) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	views = b.views
	b.views = nil
	return views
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
