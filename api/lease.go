package api

import "time"

// ReasonNoFit says that this machine's GPUs cannot meet a need, however long one
// waits. Where waiting could help, the reason is [ReasonBusy].
const ReasonNoFit Reason = "no_fit"

// ReasonUnderTest says that only self-tests keep a need from being met, so that it is worth asking again soon.
const ReasonUnderTest Reason = "under_test"

// LeaseKind says what a lease is for.
type LeaseKind string

// The kinds of lease.
const (
	LeaseRun      LeaseKind = "run"
	LeaseSelftest LeaseKind = "selftest"
	LeaseBurn     LeaseKind = "burn"
	LeaseBench    LeaseKind = "bench"
	// LeaseScheduledTest gives way to anyone who wants one of its GPUs.
	LeaseScheduledTest LeaseKind = "scheduled_test"
)

// Lease is a hold on GPUs, or a place in the queue for one.
type Lease struct {
	Kind LeaseKind `json:"kind"`
	// Waiting marks a place in the queue. GPUs then lists all that would do.
	Waiting bool   `json:"waiting"`
	GPUs    []UUID `json:"gpu_uuids"`
	UID     int    `json:"uid"`
	// User is the name that goes with UID, or else the number.
	User string `json:"user"`
	// PID is null if the process is of another namespace, or has left the lease to its descendants.
	PID Optional[int] `json:"pid"`
	// Command is the program's name, without its arguments. It is the holder's own text.
	Command string    `json:"command"`
	Since   time.Time `json:"since"`
}

// Selection is what "gpud select" prints.
type Selection struct {
	GPUs []Identity `json:"gpus"`
	// VisibleDevices is the value of CUDA_VISIBLE_DEVICES that shows these GPUs, in this order.
	VisibleDevices string   `json:"cuda_visible_devices"`
	Notes          []string `json:"notes,omitempty"`
}
