// Package awake measures the time for which this process has run. The monotonic clock goes on
// through Ctrl-Z, SIGSTOP and a frozen cgroup, and by it every GPU would then look hung.
//
// A freezer sends no signal, so a stop is found by the gap that it leaves in a heartbeat.
package awake

import (
	"sync"
	"time"
)

// beat is the heartbeat's period. A gap of two is a stop, of which one beat still counts as running.
const beat = 500 * time.Millisecond

var process clock

// Start starts the heartbeat. Without it, as in a program that imports gpud's packages, no stop is seen.
func Start() {
	process.start()
	go func() {
		for {
			<-NextTick(beat)
			Stopped(time.Now())
		}
	}()
}

// NextTick is [time.After] for periodic work. It fires at the next multiple of the period on the
// clock, so that all such work shares the heartbeat's wake-ups, which cost more than the work does.
func NextTick(period time.Duration) <-chan time.Time {
	now := time.Now()
	return time.After(now.Truncate(period).Add(period).Sub(now))
}

// Stopped returns how long the process has been stopped since t.
func Stopped(t time.Time) time.Duration {
	_, stopped := process.since(t)
	return stopped
}

// Since is [time.Since], less the time for which the process was stopped.
func Since(t time.Time) time.Duration {
	passed, stopped := process.since(t)
	return passed - stopped
}

// Blocked runs f, which blocks while another process of gpud is stopped. A long wait
// there counts as a stop of this one. f must not call this package.
func Blocked(f func()) {
	process.mutex.Lock()
	defer process.mutex.Unlock()
	f()
}

type clock struct {
	mutex sync.Mutex
	// lastBeat is zero until the heartbeat starts.
	lastBeat time.Time
	stops    []stop
}

type stop struct {
	end    time.Time
	length time.Duration
}

func (c *clock) start() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.lastBeat = time.Now()
}

// since is a beat too: after a stop, any timer may fire before the heartbeat's does.
func (c *clock) since(t time.Time) (passed, stopped time.Duration) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	now := time.Now()
	if !c.lastBeat.IsZero() {
		if gap := now.Sub(c.lastBeat); gap > 2*beat {
			c.add(stop{now, gap - beat})
		}
		c.lastBeat = now
	}
	for _, s := range c.stops {
		stopped += min(s.length, max(0, s.end.Sub(t)))
	}
	return now.Sub(t), stopped
}

// add joins the two oldest stops once there are many, which keeps their sum.
func (c *clock) add(s stop) {
	const mostKept = 256
	if len(c.stops) == mostKept {
		c.stops[1].length += c.stops[0].length
		c.stops = c.stops[1:]
	}
	c.stops = append(c.stops, s)
}
