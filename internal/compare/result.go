package compare

import "github.com/gpud/gpud/api"

// Reasons that only a comparison gives.
const (
	reasonFewerGPUs  api.Reason = "fewer_gpus"
	reasonUnreadable api.Reason = "unreadable_report"

	reasonFewerSMs        api.Reason = "fewer_sms"
	reasonFewerNVLinks    api.Reason = "fewer_nvlinks"
	reasonFewerPorts      api.Reason = "fewer_ports"
	reasonSlowerLink      api.Reason = "slower_link"
	reasonSlowerRoute     api.Reason = "slower_route"
	reasonSlowerPort      api.Reason = "slower_port"
	reasonLowerPowerLimit api.Reason = "lower_power_limit"
	reasonHot             api.Reason = "hot"
)

// Result is what "gpud compare --json" prints.
type Result struct {
	Schema  int         `json:"schema"`
	Verdict api.Verdict `json:"verdict"`
	Reason  api.Reason  `json:"reason,omitempty"`
	// NodeCount and GPUCount leave out rehearsals and repeats. A card in MIG mode counts once.
	NodeCount int `json:"node_count"`
	GPUCount  int `json:"gpu_count"`
	// Suspects has each node that any of the findings below is against, the worst first.
	Suspects []Suspect `json:"suspects"`
	// Failures holds all that the reports themselves call less than healthy, the worst first.
	Failures      []Finding `json:"failures"`
	DifferentBits []Finding `json:"different_bits"`
	SlowOutliers  []Finding `json:"slow_outliers"`
	// OtherOutliers stand out in temperature, power limit, SMs, links, routes or ports.
	OtherOutliers []Finding    `json:"other_outliers"`
	BelowBaseline []Finding    `json:"below_baseline"`
	Differences   []Difference `json:"differences"`
	Speeds        []Spread     `json:"speeds"`
	Temperatures  []Spread     `json:"temperatures"`
	// State is nil unless there were statuses.
	State      *State       `json:"state,omitempty"`
	Unreadable []Unreadable `json:"unreadable"`
	Injected   []Origin     `json:"injected"`
	Notes      []string     `json:"notes"`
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

	node int
	// behind is the share by which a figure falls short. It orders findings of one verdict.
	behind float64
}

// Suspect is a node with findings against it.
type Suspect struct {
	Origin
	Verdict api.Verdict `json:"verdict"`
	// Reasons and Findings have the worst first.
	Reasons  []api.Reason `json:"reasons"`
	Findings []Finding    `json:"-"`
}

// State sums up the nodes' statuses. All but GPUVerdicts count nodes.
type State struct {
	NodeCount   int                 `json:"node_count"`
	Verdicts    map[api.Verdict]int `json:"verdicts"`
	GPUVerdicts map[api.Verdict]int `json:"gpu_verdicts"`
	// Actions and Findings count a node under each that it has, but for those that are only information.
	Actions  map[api.Action]int `json:"actions"`
	Findings map[string]int     `json:"findings"`
	Drivers  map[string]int     `json:"drivers"`
	// RepeatOffenders has the most frequent first.
	RepeatOffenders []Offender `json:"repeat_offenders"`
}

// Offender is a fault that has been cleared and has come back.
type Offender struct {
	Origin
	GPU *api.Identity `json:"gpu,omitempty"`
	// Subject names a component, or a card that the driver does not list.
	Subject string     `json:"subject,omitempty"`
	Code    string     `json:"code"`
	Summary string     `json:"summary"`
	Action  api.Action `json:"action"`
	// Times counts the first too.
	Times int `json:"times"`
}

// Difference names the nodes that share an unusual value.
type Difference struct {
	// Field is "gpu_count", "driver_version", "vbios" or "routes".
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

// Cohort describes a group of GPUs that should have the same speed.
type Cohort struct {
	Model string `json:"model"`
	// Version lists all that measured this speed at this Revision, with commas between.
	Version  string `json:"gpud_version"`
	Check    string `json:"check,omitempty"`
	Revision int    `json:"revision,omitempty"`
	// Measurement is the speed's key in a report, which carries its unit.
	Measurement        string  `json:"measurement"`
	LinkBytesPerSecond float64 `json:"link_bytes_per_second,omitempty"`
	HostMemoryFar      bool    `json:"host_memory_far,omitempty"`
	// Route and ThroughHost are those of a copy between GPUs.
	Route       api.Route `json:"route,omitempty"`
	ThroughHost bool      `json:"through_host,omitempty"`
	// RingGPUCount and OverPCIe are those of an all-reduce.
	RingGPUCount int  `json:"ring_gpu_count,omitempty"`
	OverPCIe     bool `json:"over_pcie,omitempty"`
	// Burn is "short" or "pulsed" for such a burn.
	Burn string `json:"burn,omitempty"`

	name string
}

// Spread describes one speed in a cohort, in its measurement's unit.
type Spread struct {
	Cohort
	// GPUCount counts copies for those between GPUs, and nodes for an all-reduce.
	GPUCount int     `json:"gpu_count"`
	Min      float64 `json:"min"`
	Median   float64 `json:"median"`
	Max      float64 `json:"max"`
	MAD      float64 `json:"mad"`
	// Judged is false where the GPUs are too few to call any an outlier.
	Judged    bool      `json:"judged"`
	Histogram Histogram `json:"histogram"`

	listOrder int
}

// Histogram counts GPUs in bins of equal width.
type Histogram struct {
	From   float64 `json:"from"`
	To     float64 `json:"to"`
	Counts []int   `json:"counts"`
}
