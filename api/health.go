package api

import "time"

// EventLogGap is Count records that the kernel overwrote before gpud read them.
const EventLogGap EventKind = "log_gap"

// Health is what "gpud status" prints.
type Health struct {
	// Schema, Version, Host, Time and Node are missing from what older releases give.
	Schema  int       `json:"schema,omitempty"`
	Version string    `json:"gpud_version,omitempty"`
	Host    string    `json:"host,omitempty"`
	Time    time.Time `json:"time,omitzero"`
	// Outcome is the worst of Node, Findings and GPUs.
	Outcome
	// Node is the node's own outcome: that of its driver and its components, which holds
	// whichever GPUs are chosen. A missing card counts in it only against --expect-gpus,
	// and a fault of the network not at all, since it keeps no GPU from a job.
	Node Outcome `json:"node,omitzero"`
	// Watched is set if a daemon gave this, and not a local check, which sees no rate or lasting state.
	Watched bool `json:"watched"`
	// Findings are those of the node, of its components, and of cards that the driver does not list.
	Findings []Finding   `json:"findings"`
	GPUs     []GPUHealth `json:"gpus"`
	// NetworkPorts lists the ports that are watched.
	NetworkPorts []NetworkPort `json:"network_ports,omitempty"`
	// NotWatched says what gpud cannot see, and why.
	NotWatched []string `json:"not_watched"`
	// KernelLogError is why the kernel log cannot be read. NotWatched has it too.
	KernelLogError string `json:"kernel_log_error,omitempty"`
	// Leases lists who holds GPUs, and then who waits for them.
	Leases []Lease `json:"leases"`
	// Notes are about gpud itself, such as a history that cannot be written, or about what --gpu left out.
	Notes []string `json:"notes,omitempty"`
}

// GPUHealth is one card's part of [Health].
type GPUHealth struct {
	Identity
	Outcome
	Findings []Finding `json:"findings"`
	// Busy is set if the card or one of its MIG instances is at work, though perhaps for no process that can be seen.
	Busy bool `json:"busy,omitempty"`
	// Processes are those that use the card or its MIG instances.
	Processes []Process `json:"processes,omitempty"`
	// SelftestAgeSeconds is null if the card has not been tested.
	SelftestAgeSeconds Optional[float64] `json:"selftest_age_seconds"`
	// SelftestVerdict is what that test itself found. It is empty if an older release ran it.
	SelftestVerdict Verdict `json:"selftest_verdict,omitempty"`
}
