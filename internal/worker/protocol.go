// Package worker runs driver calls in a child process, which may hang or crash
// without taking gpud along.
//
// The child is this same binary. It reads one [Request] from standard input, and
// writes a line of JSON for each [Message] to descriptor 3, clear of whatever the
// driver prints. It announces each step before taking it, so that silence or death
// can be pinned on a GPU and a step. The end of its input asks it to stop.
package worker

import (
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/worker/limits"
	"github.com/gpud/gpud/internal/workload/bench"
	"github.com/gpud/gpud/internal/workload/burn"
	"github.com/gpud/gpud/internal/workload/checks"
	"github.com/gpud/gpud/internal/workload/peer"
)

// Command is the hidden subcommand that makes gpud a child.
const Command = "__child"

const (
	messageFD = 3
	busFD     = 4
)

// Role is what a child is for.
type Role string

// The roles.
const (
	Sensor   Role = "sensor"   // reads the cards through NVML, once or at each interval
	Devices  Role = "devices"  // lists what CUDA sees
	Topology Role = "topology" // finds how the GPUs are connected
	Network  Role = "network"  // reads the network ports
	Selftest Role = "selftest" // these three work on one GPU
	Burn     Role = "burn"
	Bench    Role = "bench"
	Peer     Role = "peer" // runs the checks that need several GPUs
)

// onlyReads reports whether the role makes no context, and so may be killed at any moment.
func (r Role) onlyReads() bool {
	return r == Sensor || r == Devices
}

// Detail is how much a sensor reads of each card.
type Detail int

// The levels of detail.
const (
	Full           Detail = iota
	Brief                 // only what it takes to choose a card and to judge it
	AttributesOnly        // no sample
	Chosen                // only the request's Keys
)

// Request is a child's task. Each role reads only the fields that it needs.
type Request struct {
	Role Role
	// Socket tells the child where to look for a pause. [Run] sets it.
	Socket string
	// Limits are the supervisor's. [Run] sets them.
	Limits limits.Limits
	// Index limits a sensor to one card.
	Index  api.Optional[int]
	Detail Detail
	// Keys holds the JSON keys of the values that are [Chosen].
	Keys []string
	// MayStay lets a sensor that found the driver slow to start keep it open after its end, so that it starts only once.
	MayStay bool
	// Skip lists the cards that a sensor leaves to others.
	Skip []int
	// Stuck holds what a sensor is to say of the cards that it must not touch. [Run] adds to it.
	Stuck map[int]*api.Problem
	// Interval is the time between a sensor's samples. With none it reads each card once, and relays no Xids.
	Interval time.Duration
	GPUs     []api.Identity
	Plan     checks.Plan
	Shared   bool
	Burn     burn.Options
	Peer     peer.Task
	// Adapters and Ignored say which network ports to read.
	Adapters []host.Adapter `json:",omitempty"`
	Ignored  host.Ignored   `json:",omitempty"`
}

// isEndless reports whether the child runs until it is stopped.
func (r Request) isEndless() bool {
	return r.Role == Sensor && r.Interval > 0
}

// Step is what a child is about to do.
type Step struct {
	Name string
	// GPU is set by a sensor, which goes from card to card.
	GPU api.Optional[int]
	// Patient marks a step that may rightly take long, such as starting the driver.
	Patient bool
	// Sleep is how long the child means to be silent.
	Sleep time.Duration `json:",omitempty"`
}

// Message has one of its fields set, but for More, which goes with Samples.
type Message struct {
	Step *Step `json:",omitempty"`

	// From a sensor: the count, and then for each card its identity, its attributes and its samples.
	// GPUs and Samples hold a card and its MIG instances. One that has an interval goes on with
	// Samples, and ends without a problem if the node has changed.
	Count    *int         `json:",omitempty"`
	Identity *api.GPU     `json:",omitempty"`
	GPUs     []api.GPU    `json:",omitempty"`
	Samples  []api.Sample `json:",omitempty"`
	// Changes is only in the pipe. The parent makes Samples of it again.
	Changes *Changes `json:",omitempty"`
	// More says that another card's Samples are about to follow these.
	More bool `json:",omitempty"`
	// Xids may come from a sensor at any time. NoXidEvents is the index of a card for which NVML refuses them.
	Xids        []api.Event `json:",omitempty"`
	NoXidEvents *int        `json:",omitempty"`
	XidWait     *XidWait    `json:",omitempty"`

	Devices []nvml.CUDADevice `json:",omitempty"`
	Check   *api.Check        `json:",omitempty"`
	Sample  *api.BurnSample   `json:",omitempty"`
	Row     *bench.Row        `json:",omitempty"`
	Path    *nvml.Path        `json:",omitempty"`
	Peer    *peer.Progress    `json:",omitempty"`
	Report  *api.GPUReport    `json:",omitempty"`

	Network *host.Network `json:",omitempty"`

	// Failing is a check that has found a wrong result, and has yet to end.
	Failing *api.Check `json:",omitempty"`

	// FastForward moves the supervisor's clock on, for this child alone. No child sends it: a
	// test writes it to the pipe of one that hangs, so that the real limits take no time.
	FastForward time.Duration `json:",omitempty"`

	// End is the last message.
	End *End `json:",omitempty"`
}

// XidWait says that the wait for some cards' Xids has begun to fail, or works again.
type XidWait struct {
	Cards []int
	Fails bool
}

// End says that the task is over, and why if it failed.
type End struct {
	Problem *api.Problem
	// Stays says that the child lives on, as [Request.MayStay] allows.
	Stays bool `json:",omitempty"`
}
