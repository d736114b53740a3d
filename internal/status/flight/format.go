// Package flight is the flight recorder. It keeps each card's readings, its processes and the
// events in the state directory, as gzipped lines of JSON that are only ever appended.
// Readers take no lock, and need no daemon.
package flight

import (
	"time"

	"github.com/gpud/gpud/api"
)

// format is the version of each line. Adding a field or a reading does not change it.
const format = 1

// Step is the length of an interval for a day, and CoarseStep for the rest of the week.
const (
	Step       = 10 * time.Second
	CoarseStep = 2 * time.Minute
)

// An Interval sums up the samples of a stretch of time.
type Interval struct {
	Format int       `json:"format"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"`
	BootID string    `json:"boot_id,omitempty"`
	// Stopped is set if the daemon was told to stop at End.
	Stopped bool `json:"stopped,omitempty"`
	// Problem is set if the whole node could not be read for any part of the interval.
	Problem *api.Problem `json:"problem,omitempty"`
	GPUs    []GPU        `json:"gpus"`
}

// GPU is one card's part of an [Interval]. Values are under their keys in [api.Sample], and an
// unavailable one is left out. Those of a list are under its key and their kind, as in "nvlink_errors.crc".
type GPU struct {
	api.Identity
	Samples int `json:"samples"`
	// Problem is set if the card could not be read for any part of the interval.
	Problem  api.Reason         `json:"problem,omitempty"`
	Readings map[string]Range   `json:"readings,omitempty"`
	Counters map[string]Counter `json:"counters,omitempty"`
	// Throttling names all that held the clocks down.
	Throttling []string `json:"throttling,omitempty"`
}

// A Range is a reading's lowest, mean and highest values, or its only one. It is never empty.
type Range []float64

// Min returns the lowest value.
func (r Range) Min() float64 { return r[0] }

// Mean returns the mean of the samples.
func (r Range) Mean() float64 { return r[len(r)/2] }

// Max returns the highest value.
func (r Range) Max() float64 { return r[len(r)-1] }

// A Counter is a count's last value, followed by how much it rose, if it did. It is never empty.
type Counter []float64

// Last returns the last value.
func (c Counter) Last() float64 { return c[0] }

// Rise counts from the last sample before the interval. A reset takes nothing from it.
func (c Counter) Rise() float64 {
	if len(c) < 2 {
		return 0
	}
	return c[1]
}

// A Process is one stay of a process on a card. Its memory is the most that it held.
type Process struct {
	api.Process
	// GPU is the card, also for a process on a MIG instance.
	GPU       api.UUID  `json:"gpu"`
	FirstSeen time.Time `json:"first_seen"`
	LastSeen  time.Time `json:"last_seen"`
	// Ended is set once a sample has shown the card without it.
	Ended bool `json:"ended,omitempty"`
}

// An entry holds the processes that have come or gone, or else all that are there, and the new events.
type entry struct {
	Format    int         `json:"format"`
	Time      time.Time   `json:"time"`
	BootID    string      `json:"boot_id,omitempty"`
	Processes []Process   `json:"processes,omitempty"`
	Events    []api.Event `json:"events,omitempty"`
}

// stamp is a time as it is stored. It has no monotonic reading, so stamps compare as the wall clock does.
func stamp(t time.Time) time.Time {
	return t.UTC().Truncate(time.Millisecond)
}
