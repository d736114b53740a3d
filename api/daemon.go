package api

import "time"

// DaemonState says what the daemon is doing. It says nothing of the GPUs' health.
type DaemonState string

// The states of the daemon.
const (
	DaemonStarting DaemonState = "starting" // it has yet to read the GPUs
	DaemonWatching DaemonState = "watching"
	DaemonWaiting  DaemonState = "waiting" // for a driver that works
	DaemonPaused   DaemonState = "paused"
)

// Daemon describes a running daemon.
type Daemon struct {
	Version string      `json:"gpud_version"`
	PID     int         `json:"pid"`
	State   DaemonState `json:"state"`
	// Problem says why it is not watching.
	Problem *Problem `json:"problem,omitempty"`
}

// Pause says whether gpud leaves the GPUs alone.
type Pause struct {
	Paused bool `json:"paused"`
	// Until is zero unless the pause ends by itself.
	Until time.Time `json:"until,omitzero"`
}

// PauseRequest asks for a pause. With no duration, it lasts until a resume or a reboot.
type PauseRequest struct {
	DurationSeconds float64 `json:"duration_seconds,omitempty"`
}

// SelftestRequest asks the daemon for a self-test. Its fields are the flags of
// "gpud selftest", and have the same defaults.
type SelftestRequest struct {
	GPUs           []string         `json:"gpus,omitempty"`
	Level          Level            `json:"level,omitempty"`
	Only           []string         `json:"only,omitempty"`
	Seed           Optional[uint64] `json:"seed,omitzero"`
	Share          bool             `json:"share,omitempty"`
	Inject         string           `json:"inject,omitempty"`
	ExpectGPUs     int              `json:"expect_gpus,omitempty"`
	TimeoutSeconds float64          `json:"timeout_seconds,omitempty"`
}

// SelftestProgress is one line of a self-test's stream. The last has Report or Error.
type SelftestProgress struct {
	// Waiting says that another self-test must end first.
	Waiting bool `json:"waiting,omitempty"`
	// GPU has finished Check.
	GPU    *Identity `json:"gpu,omitempty"`
	Check  *Check    `json:"check,omitempty"`
	Report *Report   `json:"report,omitempty"`
	Error  *Problem  `json:"error,omitempty"`
}
