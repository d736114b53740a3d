package api

import "time"

// Process is a user of a GPU.
type Process struct {
	// PID is as the driver numbers it, which may be in another namespace.
	PID  int    `json:"pid"`
	Name string `json:"name,omitempty"`
	// Gone is set if the driver lists a process that no longer exists.
	Gone bool `json:"gone,omitempty"`
	// Kind is "compute", "mps" or "graphics". A process of two kinds is listed twice.
	Kind string `json:"kind"`
	// MemoryBytes is null where the driver does not account for it.
	MemoryBytes Optional[uint64] `json:"memory_bytes"`
	Owner
	// Started is zero if it is not known.
	Started time.Time `json:"started,omitzero"`
}

// Owner says whose a process is. What is not known, or may not be shown to the caller, is empty.
type Owner struct {
	// User is a name, or else a number.
	User     string `json:"user,omitempty"`
	SlurmJob string `json:"slurm_job,omitempty"`
	// Container is the container's name in its pod, or else its id.
	Container string `json:"container,omitempty"`
	Pod       string `json:"pod,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}
