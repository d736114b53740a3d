package api

import "time"

// Level says how much a self-test does. Levels gain checks over time.
type Level string

// The levels. Each holds all the checks of the one before.
const (
	Quick    Level = "quick"
	Standard Level = "standard"
	Deep     Level = "deep"
)

// Status is the outcome of one check.
type Status string

// The outcomes of a check.
const (
	Pass  Status = "pass"
	Warn  Status = "warn"
	Fail  Status = "fail"
	Skip  Status = "skip"  // it does not apply
	Error Status = "error" // it could not run, or could not decide
)

// Outcome is a verdict with its cause. Reason and Detail are empty when healthy.
type Outcome struct {
	Verdict Verdict `json:"verdict"`
	Reason  Reason  `json:"reason,omitempty"`
	Detail  string  `json:"detail,omitempty"`
}

// RunKind says what ran on the GPUs.
type RunKind string

// The kinds of run.
const (
	RunSelftest RunKind = "selftest"
	RunBurn     RunKind = "burn"
	RunBench    RunKind = "bench"
)

// Report is the result of a self-test, a burn or a bench.
type Report struct {
	Schema  int       `json:"schema"`
	Version string    `json:"gpud_version"`
	Host    string    `json:"host"`
	Time    time.Time `json:"time"`
	// Kind and Node are missing from the reports of older releases.
	Kind RunKind `json:"kind,omitempty"`
	// Outcome is the worst of Node, Findings and GPUs.
	Outcome
	// Node is the node's own outcome, as in [Health].
	Node Outcome `json:"node,omitzero"`
	// Level is empty but for a self-test.
	Level Level  `json:"level,omitempty"`
	Seed  uint64 `json:"seed"`
	// Injected marks a rehearsal, whose faults say nothing of the hardware.
	Injected        bool        `json:"injected"`
	DurationSeconds float64     `json:"duration_seconds"`
	GPUs            []GPUReport `json:"gpus"`
	// Findings are those that stood against the node, and no GPU of this report.
	Findings []Finding `json:"findings,omitempty"`
	// NetworkPorts are as in [Health].
	NetworkPorts []NetworkPort `json:"network_ports,omitempty"`
	// Baseline compares the node's GPU count and ports with a baseline, if there was one. Each GPU has a check of that name too.
	Baseline *Check `json:"baseline,omitempty"`
	// SpeedRevisions numbers the method by which each speed was measured, under "CHECK/KEY". Speeds of
	// different revisions cannot be compared. One that is not listed has revision 0, the first.
	SpeedRevisions map[string]int `json:"speed_revisions,omitempty"`
	// Leases are those of others that were in the run's way.
	Leases []Lease `json:"leases,omitempty"`
	// Recorded is set if the result is in the history. With no daemon, only one that changes a finding is kept.
	Recorded bool     `json:"recorded,omitempty"`
	Notes    []string `json:"notes,omitempty"`
}

// GPUReport is one card's, or one MIG instance's, part of a [Report].
type GPUReport struct {
	Identity
	Outcome
	// Level is what ran on this GPU. On a shared one it may be below the report's.
	Level  Level   `json:"level,omitempty"`
	Checks []Check `json:"checks"`
	// Findings are those that stood against the card apart from this test. They count in its verdict.
	Findings []Finding `json:"findings,omitempty"`
	// Processes are those that kept the GPU from being tested.
	Processes []Process `json:"processes,omitempty"`
	// SMs lists the ids of the SMs that were seen at work.
	SMs []int `json:"sms"`
	// SpeedsJudged is false where slowness is no sign of a fault, as on a shared GPU.
	SpeedsJudged bool     `json:"speeds_judged"`
	NotCovered   []string `json:"not_covered"`
	// Load is how the card ran while it was tested.
	Load Load `json:"load,omitzero"`
	// Peers has the copy to each other GPU, if the check "peer" ran.
	Peers []PeerCopy `json:"peers,omitempty"`
	// Burn holds the samples of a burn, thinned to a few hundred points.
	Burn []BurnSample `json:"burn,omitempty"`
	// Unavailable gives the reason for each null, by its JSON key.
	Unavailable map[string]Absence `json:"unavailable"`
}

// Load is the state of a card under a run's load, beside its limits. What is not known is zero, and is left out of JSON.
type Load struct {
	// SMClockMHz is the clock that the SMs really ran at: a self-test's best, or a burn's mean.
	SMClockMHz    int `json:"sm_clock_mhz,omitempty"`
	MaxSMClockMHz int `json:"max_sm_clock_mhz,omitempty"`
	// PowerWatts is a burn's mean. A self-test is over before the driver's reading has settled.
	// PowerLimitWatts is the limit in force.
	PowerWatts             float64 `json:"power_watts,omitempty"`
	PowerLimitWatts        float64 `json:"power_limit_watts,omitempty"`
	DefaultPowerLimitWatts float64 `json:"default_power_limit_watts,omitempty"`
	TemperatureCelsius     int     `json:"temperature_celsius,omitempty"`
	// NVLinks counts the links that are active. It is a valid 0 on a card that has none.
	NVLinks Optional[int] `json:"nvlinks,omitzero"`
}

// Check is the result of one check on one GPU.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Reason is set unless the status is Pass or Skip.
	Reason Reason `json:"reason,omitempty"`
	Detail string `json:"detail"`
	// BadSMs lists the SMs that gave a wrong result, as far as they are known.
	BadSMs  []int `json:"bad_sms"`
	SlowSMs []int `json:"slow_sms,omitempty"`
	// Intermittent marks a failure that did not happen again on a second try.
	Intermittent bool `json:"intermittent,omitempty"`
	// Parts gives the status of each unit or data type, for checks that have them.
	Parts []Part `json:"parts,omitempty"`
	// BadWords lists the first wrong words found in memory.
	BadWords []BadWord `json:"bad_words,omitempty"`
	// Digest is the same for sound GPUs of one model, given one seed and gpud version.
	Digest string `json:"digest,omitempty"`
	// Measurements holds counts and speeds, under keys that carry their unit.
	Measurements map[string]float64 `json:"measurements,omitempty"`
	// SlowMeasurements lists the keys of those that were found too low.
	SlowMeasurements []string `json:"slow_measurements,omitempty"`
	DurationSeconds  float64  `json:"duration_seconds"`
}

// Part is one unit or data type within a [Check].
type Part struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail,omitempty"`
	// VerifiedOperations counts the results that were compared. A matrix product counts its FLOP.
	VerifiedOperations float64 `json:"verified_operations,omitempty"`
	// GPUSeconds is how long every SM worked on this part.
	GPUSeconds float64 `json:"gpu_seconds,omitempty"`
}

// BadWord is a 64-bit word that did not hold what was written to it.
type BadWord struct {
	// OffsetBytes counts within the memory tested. It is no physical address.
	OffsetBytes uint64 `json:"offset_bytes"`
	// Bits lists the wrong bits, from 0 for the lowest.
	Bits []int `json:"bits"`
}

// BurnSample is the state of a GPU at one moment of a burn.
type BurnSample struct {
	ElapsedSeconds float64 `json:"elapsed_seconds"`
	// TensorFLOPS is the verified rate of the float16 phases, in which other units work too.
	TensorFLOPS          Optional[float64] `json:"tensor_flops"`
	MemoryBytesPerSecond float64           `json:"memory_bytes_per_second"`
	TemperatureCelsius   Optional[int]     `json:"temperature_celsius"`
	PowerWatts           Optional[float64] `json:"power_watts"`
	PowerLimitWatts      Optional[float64] `json:"power_limit_watts"`
	SMClockMHz           Optional[int]     `json:"sm_clock_mhz"`
	// Throttling names what holds the clocks down, such as "power_cap".
	Throttling  Optional[[]string] `json:"throttling"`
	Unavailable map[string]Absence `json:"unavailable,omitempty"`
}
