package api

import "time"

// Severity says how much a [Finding] weighs in a verdict.
type Severity string

// The severities.
const (
	SeverityInfo     Severity = "info"     // changes no verdict
	SeverityWarning  Severity = "warning"  // degraded
	SeverityCritical Severity = "critical" // unhealthy
)

// Fault says whose fault a [Finding] most often is.
type Fault string

// Those who can be at fault.
const (
	FaultHardware    Fault = "hardware"
	FaultDriver      Fault = "driver" // or the firmware that comes with it
	FaultApplication Fault = "application"
	FaultUnknown     Fault = "unknown"
)

// Action is what an operator should do.
type Action string

// The actions, from weakest to strongest.
const (
	ActionNone       Action = "none"
	ActionWatch      Action = "watch"
	ActionRestartJob Action = "restart-job"
	ActionResetGPU   Action = "reset-gpu"
	ActionReboot     Action = "reboot"
	ActionInspect    Action = "inspect"
	ActionReplace    Action = "replace"
)

// Remedy is something that clears a [Finding].
type Remedy string

// The remedies.
const (
	RemedyReset  Remedy = "reset" // of the GPU, or a reload of the driver
	RemedyReboot Remedy = "reboot"
	RemedyAck    Remedy = "ack"
	// RemedyRecovery is the end of the state that the finding reports.
	RemedyRecovery Remedy = "recovery"
)

// Diagnosis is what gpud knows of one kind of fault.
type Diagnosis struct {
	// Code is stable, as in "gpu_lost" or "xid_48".
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	Fault    Fault    `json:"fault"`
	Action   Action   `json:"action"`
	Summary  string   `json:"summary"`
	// Advice puts the action in words.
	Advice string `json:"advice"`
	// ClearsOn lists the remedies, any one of which clears the finding.
	ClearsOn []Remedy `json:"clears_on"`
}

// ComponentKind says what a [Component] is. Kinds are added over time.
type ComponentKind string

// The kinds of component.
const (
	// ComponentNVSwitch and ComponentNetworkAdapter are named by their PCI addresses.
	ComponentNVSwitch       ComponentKind = "nvswitch"
	ComponentNetworkAdapter ComponentKind = "network_adapter"
	// ComponentNetworkPort is named as a [NetworkPort] is.
	ComponentNetworkPort ComponentKind = "network_port"
	// ComponentDIMM is a module of the host's memory. It is named by its label, or else by its controller, or is "unknown".
	ComponentDIMM ComponentKind = "dimm"
	// ComponentPCIDevice is one of which a saved log gives only the address.
	ComponentPCIDevice ComponentKind = "pci_device"
)

// Component is a part of the node that is not a GPU.
type Component struct {
	Kind ComponentKind `json:"kind"`
	Name string        `json:"name"`
}

// Finding is a fault of one card, of the node, or of a component of the node.
type Finding struct {
	Diagnosis
	Card
	// Component is zero unless the finding is about one.
	Component Component `json:"component,omitzero"`
	// DefaultSeverity is gpud's own, if the setting finding_severity has replaced it. An Xid has none.
	DefaultSeverity Severity `json:"default_severity,omitempty"`
	// Count is how often it was seen.
	Count     int                 `json:"count"`
	FirstSeen Optional[time.Time] `json:"first_seen"`
	LastSeen  Optional[time.Time] `json:"last_seen"`
	// Evidence holds the first few log lines or readings. Escape it before showing it.
	Evidence []string `json:"evidence"`
	// Checks names those that found the GPU slow, or the figures that were below a baseline, and have not passed since.
	Checks []string `json:"checks,omitempty"`
	// Related lists the codes of lesser findings that belong to the same incident.
	Related []string `json:"related,omitempty"`
	// Between lists, by PCI address, the GPUs between which direct copies failed. For a slow GPU, it lists the peers with which copies were slow.
	Between []string `json:"between,omitempty"`
	// Recurrences counts the times that it was cleared and came back.
	Recurrences int `json:"recurrences,omitempty"`
	// Cleared is nil while the finding stands.
	Cleared *Clearance `json:"cleared,omitempty"`
}

// Clearance says how a [Finding] came to an end.
type Clearance struct {
	By   Remedy              `json:"by"`
	Time Optional[time.Time] `json:"time"`
	// User and Note come with an acknowledgement.
	User string `json:"user,omitempty"`
	Note string `json:"note,omitempty"`
}

// XidExplanation is what "gpud explain" prints for a number.
type XidExplanation struct {
	// One of Xid and SXid is set.
	Xid  Optional[int] `json:"xid,omitzero"`
	SXid Optional[int] `json:"sxid,omitzero"`
	// Known is false for a number that the catalogue lacks.
	Known bool `json:"known"`
	Diagnosis
}
