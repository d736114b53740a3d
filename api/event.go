package api

import "time"

// EventKind says what an [Event] is. Kinds are added over time.
type EventKind string

// The kinds of event that the kernel log holds.
const (
	EventXid             EventKind = "xid"
	EventSXid            EventKind = "sxid"
	EventInitFailed      EventKind = "init_failed"
	EventProbeFailed     EventKind = "probe_failed"
	EventUnsupportedGPU  EventKind = "unsupported_gpu"
	EventVersionMismatch EventKind = "version_mismatch"
	EventDriverLoaded    EventKind = "driver_loaded"
	EventBoot            EventKind = "boot"
	// EventRebootRequired is the driver's message that it cannot go on until a reboot.
	EventRebootRequired EventKind = "reboot_required"
	// EventDriverCrashed is a kernel oops in one of NVIDIA's modules.
	EventDriverCrashed EventKind = "driver_crashed"
	// These are checks inside the driver that met a GPU which is lost, or needs a reset. They seldom name it.
	EventLostAssertion  EventKind = "lost_assertion"
	EventResetAssertion EventKind = "reset_assertion"
	// EventLinkDiscoveryFailed is a failure to learn which of a GPU's NVLinks have a far end.
	EventLinkDiscoveryFailed EventKind = "link_discovery_failed"
	// EventDoubtfulLine is a line of the kernel's that may be the driver's message, or may only look like one.
	EventDoubtfulLine EventKind = "doubtful_line"
)

// The kinds of event that the kernel itself logs about hardware.
const (
	// These are errors of PCIe (AER).
	EventPCIeCorrectable EventKind = "aer_correctable"
	EventPCIeNonFatal    EventKind = "aer_non_fatal"
	EventPCIeFatal       EventKind = "aer_fatal"
	// EventIOMMUFault is an access to memory that the IOMMU blocked.
	EventIOMMUFault EventKind = "iommu_fault"
	// These are of a network adapter's firmware.
	EventAdapterFailed  EventKind = "network_adapter_failed"
	EventAdapterTimeout EventKind = "network_adapter_timeout"

	EventHostMemoryCorrectable   EventKind = "host_memory_correctable"
	EventHostMemoryUncorrectable EventKind = "host_memory_uncorrectable"
)

// Card names a GPU or an NVSwitch as far as it is known. Both its ids are null
// for the node as a whole.
type Card struct {
	// Host is set where a saved log names it.
	Host string `json:"host,omitempty"`
	// PCIPrefix is a PCI address without its function, as in "0000:3b:00".
	PCIPrefix Optional[string] `json:"pci_prefix"`
	UUID      UUID             `json:"uuid"`
	Serial    string           `json:"serial,omitempty"`
}

// Event is one thing that happened, Count times. Details are those of the first time.
type Event struct {
	Kind EventKind `json:"kind"`
	// Xid is null unless Kind is EventXid. SXids are numbered apart.
	Xid  Optional[int] `json:"xid"`
	SXid Optional[int] `json:"sxid,omitzero"`
	// Inferred marks an Xid 79 that the driver put in words, with no number.
	Inferred bool `json:"inferred,omitempty"`
	Card
	// Index is the card's, where a command that prints the event knows it. The daemon gives none.
	Index Optional[int] `json:"index,omitzero"`
	// Component is set in the place of Card if the event is about one.
	Component Component `json:"component,omitzero"`
	// Device is the PCI function that the kernel named, which may be a bridge above the card or the component.
	Device string `json:"device,omitempty"`
	// PerMinute is the highest rate of correctable errors over ten seconds. It is 0 if the log has no times.
	PerMinute int `json:"per_minute,omitempty"`
	// PID is the host's. Process is any text that its owner chose: escape it before showing it.
	PID     Optional[int]    `json:"pid"`
	Process Optional[string] `json:"process"`
	// Owner is the process's, if it still existed when the event was read.
	Owner Owner `json:"owner,omitzero"`
	Count int   `json:"count"`

	// The times are null where a log gives no date, or no zone.
	FirstSeen Optional[time.Time] `json:"first_seen"`
	LastSeen  Optional[time.Time] `json:"last_seen"`
	// Line and Stamp place the event in a saved log. Stamp is its time, as written there.
	Line  int    `json:"line,omitempty"`
	Stamp string `json:"stamp,omitempty"`
	// Message is the driver's own text, which may hold the process's name.
	Message string `json:"message"`

	// GPUInstanceID and ComputeInstanceID place an Xid within a card in MIG mode.
	GPUInstanceID     Optional[int] `json:"gpu_instance_id,omitzero"`
	ComputeInstanceID Optional[int] `json:"compute_instance_id,omitzero"`
	// CausedByXid is the earlier Xid that this one follows from.
	CausedByXid Optional[int] `json:"caused_by_xid,omitzero"`
	// RecoveryAction is the new value in an Xid 154, in the driver's numbers. 0 is none.
	RecoveryAction Optional[int] `json:"recovery_action,omitzero"`
	// ResetRequired is set where an Xid 94 or 95 asks for a reset.
	ResetRequired bool `json:"reset_required,omitempty"`
	// Fatal and Link describe an error of an NVLink or an NVSwitch.
	Fatal  Optional[bool] `json:"fatal,omitzero"`
	Link   Optional[int]  `json:"link,omitzero"`
	Switch Optional[int]  `json:"switch,omitzero"`
	// InitCode and Minor describe EventInitFailed. Minor is the N of /dev/nvidiaN, not an index.
	InitCode string        `json:"init_code,omitempty"`
	Minor    Optional[int] `json:"minor,omitzero"`
	// Devices counts the cards of an EventProbeFailed, or those that an EventDriverLoaded left out as unsupported.
	Devices int `json:"devices,omitempty"`
	// ClientVersion and ModuleVersion describe EventVersionMismatch.
	ClientVersion string `json:"client_version,omitempty"`
	ModuleVersion string `json:"module_version,omitempty"`
	// Code is that of the finding that was raised or cleared.
	Code string `json:"code,omitempty"`
	// Finding is that finding as it was then, with its evidence. Older releases did not keep it.
	Finding *Finding `json:"finding,omitempty"`
	// Verdict is the new one, or that of a self-test.
	Verdict Verdict `json:"verdict,omitempty"`
	// User ran the test, or acknowledged the finding with this Note.
	User string `json:"user,omitempty"`
	Note string `json:"note,omitempty"`
}

// Explanation is what "gpud explain" prints for a log.
type Explanation struct {
	// Verdict follows from the findings that still stand at the log's end.
	Verdict  Verdict   `json:"verdict"`
	Findings []Finding `json:"findings"`
	Events   []Event   `json:"events"`
	Lines    int       `json:"lines"`
	// UnparsedLines counts Xid lines that were cut short or garbled.
	UnparsedLines int `json:"unparsed_lines"`
	// ForeignLines counts lines that look like the driver's, but came from a program.
	ForeignLines int      `json:"foreign_lines"`
	Notes        []string `json:"notes,omitempty"`
}
