package health

import (
	"maps"
	"time"

	"github.com/gpud/gpud/api"
)

// State is what the rules keep from one snapshot to the next. Store it as JSON with the findings.
type State struct {
	BootID string                 `json:"boot_id,omitempty"`
	Cards  map[api.UUID]cardState `json:"cards,omitzero"`
	// Conditions holds what has begun or is ending, by code and card.
	Conditions map[string]condition `json:"states,omitzero"`
	// Rates holds the counters that are judged by their rise, by code, subject and name.
	Rates map[string]rate `json:"rates,omitzero"`
	// Counts holds the counters of which each rise is a fault, under keys like those of Rates.
	Counts map[string]uint64 `json:"counts,omitzero"`
	// Ports holds the network ports that have been up.
	Ports map[string]portState `json:"ports,omitzero"`
	// Restarted is about when the GPUs were last away, after which the fabric needs time.
	Restarted time.Time `json:"restarted,omitzero"`
}

type cardState struct {
	// These show a reset.
	Energy        timedValue `json:"energy_joules,omitzero"`
	Persistent    bool       `json:"persistent,omitempty"`
	Paused        bool       `json:"paused,omitempty"`
	AwaitingReset bool       `json:"awaiting_reset,omitempty"`
	// Counts holds, by code, the count that each standing finding is known to have had before any reset that is yet
	// to be noticed. FirstSeen tells those findings from later ones. Both are replaced, never changed.
	Counts    map[string]int       `json:"counts,omitempty"`
	FirstSeen map[string]time.Time `json:"first_seen,omitempty"`

	Corrected timedValue `json:"corrected_ecc_errors,omitzero"`
	Replays   timedValue `json:"pcie_replays,omitzero"`
	// ReplayBurst is how many replays came in the last minute that had too many.
	ReplayBurst timedValue `json:"pcie_replay_burst,omitzero"`
	// Uncorrected is how many uncorrectable errors have been reported. Rose is when a sample first had more.
	Uncorrected api.Optional[uint64] `json:"uncorrected_ecc_errors,omitzero"`
	Rose        time.Time            `json:"uncorrected_ecc_errors_rose,omitzero"`
	// EarlierUncorrected is how many the card had had when that count last started from 0.
	EarlierUncorrected api.Optional[uint64] `json:"earlier_uncorrected_ecc_errors,omitzero"`
	// Contained is how many of those are attributed to the Xid 94 that stands.
	Contained uint64 `json:"contained_ecc_errors,omitempty"`
	// LinksUp has a bit for each NVLink that has been active.
	LinksUp uint64 `json:"nvlinks_up,omitempty"`
	// LinksActive has one for each that was active in the last sample. LinkCameUp is when one last joined them.
	LinksActive api.Optional[uint64] `json:"nvlinks_active,omitzero"`
	LinkCameUp  time.Time            `json:"nvlink_came_up,omitzero"`
	// LinkDowns holds when each link has lately gone down. It is replaced, never changed.
	LinkDowns map[int]downTimes `json:"nvlink_falls,omitempty"`
}

// A timedValue is a counter's value at some time.
type timedValue struct {
	Value uint64    `json:"value"`
	Time  time.Time `json:"time"`
}

// forBoot returns a copy that may be changed. Nothing in it outlasts a reboot, but an id that could not be read is none.
func (s State) forBoot(id string) State {
	if s.BootID != id && id != "" {
		s = State{BootID: id}
	}
	s.Cards = cloneMap(s.Cards)
	s.Conditions = cloneMap(s.Conditions)
	s.Rates = cloneMap(s.Rates)
	s.Counts = cloneMap(s.Counts)
	s.Ports = cloneMap(s.Ports)
	return s
}

func cloneMap[K comparable, V any](m map[K]V) map[K]V {
	c := make(map[K]V, len(m))
	maps.Copy(c, m)
	return c
}
