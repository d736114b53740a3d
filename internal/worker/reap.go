package worker

import (
	"sync/atomic"
	"time"
)

var unreaped atomic.Int32

// Reap waits for the children that were abandoned to die, but not for one that is stuck
// in the driver. A program that takes this process over would inherit them as its own.
func Reap() {
	for started := time.Now(); unreaped.Load() > 0 && time.Since(started) < 2*time.Second; {
		time.Sleep(100 * time.Microsecond)
	}
}
