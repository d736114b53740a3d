package compare

import "github.com/gpud/gpud/api"

// Reasons that only a comparison gives.
const (
	reasonFewerGPUs  api.Reason = "fewer_gpus"
	reasonUnreadable api.Reason = "unreadable_report"
)

// Result is what "gpud compare --json" prints.
type Result struct {
	Schema  int         `json:"schema"`
	Verdict api.Verdict `json:"verdict"`
	Reason  api.Reason  `json:"reason,omitempty"`
	// NodeCount and GPUCount leave out rehearsals and repeats. A card in MIG mode counts once.
	NodeCount int `json:"node_count"`
	GPUCount  int `json:"gpu_count"`
	// Failures holds all that the reports themselves call less than healthy, the worst first.
	Failures      []Finding    `json:"failures"`
	DifferentBits []Finding    `json:"different_bits"`
	SlowOutliers  []Finding    `json:"slow_outliers"`
	Differences   []Difference `json:"differences"`
	Speeds        []Spread     `json:"speeds"`
	Unreadable    []Unreadable `json:"unreadable"`
	Injected      []Origin     `json:"injected"`
	Notes         []string     `json:"notes"`
}

// Origin says where a report came from.
type Origin struct {
	// Host is empty if too little of the report could be read.
	Host string `json:"host,omitempty"`
	// Source is the file, then the report's first line and its label.
	Source string `json:"source"`
}

// Unreadable is input that took no part in the comparison.
type Unreadable struct {
	Origin
	Detail string `json:"detail"`
}

// Finding is something against a GPU or, where GPU is nil, against a node.
type Finding struct {
	Origin
	GPU *api.Identity `json:"gpu,omitempty"`
	api.Outcome
}

// Difference names the nodes that share an unusual value.
type Difference struct {
	// Field is "gpu_count", "driver_version" or "vbios".
	Field string `json:"field"`
	Model string `json:"model"`
	Value string `json:"value"`
	// Usual is the value that most nodes with this model have.
	Usual          string   `json:"usual"`
	UsualNodeCount int      `json:"usual_node_count"`
	Hosts          []string `json:"hosts"`
	// Verdict is healthy for a difference that is no fault.
	Verdict api.Verdict `json:"verdict"`
	Reason  api.Reason  `json:"reason,omitempty"`
}

// Peers says which GPUs should have one speed.
type Peers struct {
	Model   string `json:"model"`
	Version string `json:"gpud_version"`
	// Measurement is the speed's key in a report, which carries its unit.
	Measurement        string  `json:"measurement"`
	LinkBytesPerSecond float64 `json:"link_bytes_per_second,omitempty"`
	HostMemoryFar      bool    `json:"host_memory_far,omitempty"`
}

// Spread describes one speed among peers, in its measurement's unit.
type Spread struct {
	Peers
	GPUCount int     `json:"gpu_count"`
	Min      float64 `json:"min"`
	Median   float64 `json:"median"`
	Max      float64 `json:"max"`
	MAD      float64 `json:"mad"`
	// Judged is false where the GPUs are too few to call any an outlier.
	Judged    bool      `json:"judged"`
	Histogram Histogram `json:"histogram"`
}

// Histogram counts GPUs in bins of equal width.
type Histogram struct {
	From   float64 `json:"from"`
	To     float64 `json:"to"`
	Counts []int   `json:"counts"`
}
