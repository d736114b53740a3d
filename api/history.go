package api

import "time"

// The kinds of event that the daemon adds to those of the driver.
const (
	EventFindingRaised  EventKind = "finding_raised"
	EventFindingCleared EventKind = "finding_cleared"
	EventVerdictChanged EventKind = "verdict_changed"
	// EventSelftest is a self-test, a burn or a bench that came to a verdict on one GPU.
	EventSelftest EventKind = "selftest"
	// EventCardChanged is a card that was added, replaced, moved or taken out.
	EventCardChanged   EventKind = "card_changed"
	EventDriverChanged EventKind = "driver_changed"
	EventVBIOSChanged  EventKind = "vbios_changed"
)

// Events is what "gpud events" prints, the oldest first.
type Events struct {
	Events []Event `json:"events"`
}

// AckRequest chooses the standing findings to acknowledge. It needs any of GPUs, Components and Codes, or else All.
type AckRequest struct {
	GPUs  []string `json:"gpus,omitempty"`
	Codes []string `json:"codes,omitempty"`
	All   bool     `json:"all,omitempty"`
	Note  string   `json:"note,omitempty"`
	// Components holds the names of some, as in "mlx5_0/1".
	Components []string `json:"components,omitempty"`
}

// Acknowledgement is what "gpud ack" prints.
type Acknowledgement struct {
	Cleared []Finding `json:"cleared"`
	// Standing lists the chosen findings that an acknowledgement does not clear.
	Standing []Finding `json:"standing"`
	// Selftest is the test that "gpud ack --verify" ran first.
	Selftest *Report `json:"selftest,omitempty"`
}

// Receipt answers a [Report] that was handed to the daemon.
type Receipt struct {
	// Recorded is false for a report that says nothing of this node's GPUs, such as an injected one.
	Recorded bool `json:"recorded"`
}

// VerdictChanges is the standard input of the daemon's on_verdict_change command.
type VerdictChanges struct {
	Time    time.Time       `json:"time"`
	Changes []VerdictChange `json:"changes"`
	Health  Health          `json:"health"`
}

// VerdictChange is about one GPU, or about the node if UUID is null.
type VerdictChange struct {
	UUID UUID    `json:"uuid"`
	From Verdict `json:"from"`
	To   Verdict `json:"to"`
}
