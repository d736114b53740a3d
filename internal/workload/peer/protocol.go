// Package peer tests the links between GPUs, from one process that sees them all. That
// process runs [Run]. Its parent gathers what it reports in [Results], and judges those.
package peer

import (
	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/suite"
)

// Pair is one direction between two GPUs, by their NVML indices.
type Pair struct {
	From, To int
}

func (p Pair) touches(gpu int) bool {
	return p.From == gpu || p.To == gpu
}

// other is the GPU at the far end from this one.
func (p Pair) other(gpu int) int {
	return p.From + p.To - gpu
}

// Link is what is known of a pair before the test.
type Link struct {
	Pair
	Route api.Route
	// Switched is set if the route leads through NVSwitches.
	Switched bool
	// Limit is the bytes a second that the route carries, or 0.
	Limit float64
	// Timed is set if the speeds of both GPUs are judged.
	Timed bool
}

// Task is what the test needs beside its GPUs and its plan.
type Task struct {
	// Links has both directions of each pair. One that it lacks has no known route.
	Links []Link
	// Staged sends all data through the host's memory, but that which NVLink carries.
	Staged bool
}

// Transfer is what one check has found of one pair so far.
type Transfer struct {
	Link
	Check string
	// Direct is set if the GPUs reach each other's memory, and Atomics if their atomics were tested too.
	Direct, Atomics bool
	// Class is the same for transfers that should be equally fast.
	Class string
	// Moving is set while data is on its way, which tells where a hang is. Proven is set once the pair has worked in every way.
	Moving, Proven bool
	// Damage is empty if all arrived whole. Intermittent says that another try was right,
	// and Uncorrectable that the driver itself reported the error.
	Damage                      string
	Intermittent, Uncorrectable bool
	// Rate is the best of the copies, in bytes a second.
	Rate float64
	// Words counts those that were verified.
	Words float64
}

func (t Transfer) isDirectOverPCIe() bool {
	return t.Direct && !suite.IsNVLink(t.Route)
}

// Progress has one of its fields set.
type Progress struct {
	// Transfer replaces any earlier one of its check and pair.
	Transfer    *Transfer    `json:",omitempty"`
	LocalResult *LocalResult `json:",omitempty"`
	Summary     *Summary     `json:",omitempty"`
}

// LocalResult is a part of a check that involves one GPU alone. Its Check has the name, the measurements and any fault.
type LocalResult struct {
	GPU   int
	Check api.Check
}

// Summary is the last message of a check.
type Summary struct {
	Check   string
	Seconds float64
	// Skipped is set if an earlier check has found wrong data.
	Skipped bool
	// An all-reduce sums Bytes on each GPU, at BusRate bytes a second.
	Bytes        int
	BusRate      float64
	BesideTensor bool
}
