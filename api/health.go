package api

// EventLogGap is Count records that the kernel overwrote before gpud read them.
const EventLogGap EventKind = "log_gap"

// Health is what "gpud status" prints.
type Health struct {
	Outcome
	// Watched is set if a daemon gave this, and not one look, which knows nothing of the past.
	Watched bool `json:"watched"`
	// Findings are those of the node, and of no one GPU.
	Findings []Finding   `json:"findings"`
	GPUs     []GPUHealth `json:"gpus"`
	// NotWatched says what gpud cannot see, and why.
	NotWatched []string `json:"not_watched"`
	// Leases lists who holds GPUs, and then who waits for them.
	Leases []Lease `json:"leases"`
	// Notes are about gpud itself, such as a history that cannot be written.
	Notes []string `json:"notes,omitempty"`
}

// GPUHealth is one card's part of [Health].
type GPUHealth struct {
	Identity
	Outcome
	Findings []Finding `json:"findings"`
	// SelftestAgeSeconds is null if the card has not been tested.
	SelftestAgeSeconds Optional[float64] `json:"selftest_age_seconds"`
}
