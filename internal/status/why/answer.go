// Package why says what happened on a node at one time, from the flight recorder and the events.
// The findings' diagnoses are health's: it only chooses among them, and adds what the readings show.
package why

import (
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/status/flight"
)

// Answer is what "gpud why" prints.
type Answer struct {
	Schema     int        `json:"schema"`
	Host       string     `json:"host"`
	Conclusion Conclusion `json:"conclusion"`
	// Verdict is what the suspects call for. It is unknown at best if the time was not recorded.
	Verdict api.Verdict `json:"verdict"`
	// Time is the moment in question, and From and To the stretch around it that is covered.
	Time     time.Time `json:"time"`
	ChosenBy Choice    `json:"chosen_by"`
	From     time.Time `json:"from"`
	To       time.Time `json:"to"`
	Job      *Job      `json:"job,omitempty"`
	// ReadingsFrom and ReadingsTo are the stretch that the GPUs' readings sum up: the minute before Time, if that was recorded.
	ReadingsFrom time.Time `json:"readings_from,omitzero"`
	ReadingsTo   time.Time `json:"readings_to,omitzero"`
	GPUs         []GPU     `json:"gpus"`
	// Jobs are those that were on the GPUs, the nearest to Time first.
	Jobs   []Job       `json:"jobs"`
	Events []api.Event `json:"events"`
	// Suspects has the likeliest first.
	Suspects []Suspect `json:"suspects"`
	// Notes say what is missing from all this.
	Notes []string `json:"notes"`
}

// Conclusion is how an [Answer] ends.
type Conclusion string

// The conclusions.
const (
	HasSuspect       Conclusion = "suspect"
	NothingStandsOut Conclusion = "nothing_stands_out"
	NotRecorded      Conclusion = "not_recorded"
)

// Choice says how the time was chosen.
type Choice string

// The choices. The last three are for a question that names neither a time nor a job.
const (
	ByTime       Choice = "time"
	ByJob        Choice = "job"
	LastJob      Choice = "last_job"
	LastIncident Choice = "last_incident"
	Latest       Choice = "latest"
)

// GPU is one card's part of an [Answer].
type GPU struct {
	api.Identity
	Readings map[string]Reading `json:"readings"`
	// Problem is set if the card could not be read for a part of the time that Readings sums up.
	Problem api.Reason `json:"problem,omitempty"`
	// The rest cover the time from the answer's From to its To. UtilizationPercent has a mean for each equal part of it.
	UtilizationPercent []api.Optional[float64] `json:"utilization_percent"`
	Throttling         []string                `json:"throttling"`
	// Rises has the counters that rose, and Changes the other counts and flags that changed.
	Rises   map[string]float64 `json:"rises"`
	Changes map[string]Change  `json:"changes"`
	Wait    *Wait              `json:"wait,omitempty"`
}

// Reading sums up a value's samples.
type Reading struct {
	Min  float64 `json:"min"`
	Mean float64 `json:"mean"`
	Max  float64 `json:"max"`
}

// Change has a value at first, and the farthest that it went from that.
type Change struct {
	From float64 `json:"from"`
	To   float64 `json:"to"`
}

// A Wait is a time for which a card sat at full utilisation and did no work.
type Wait struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// MayBeLonger is set if what was read of the record begins at From.
	MayBeLonger bool `json:"may_be_longer,omitempty"`
	// Resumed is set if the card went back to work.
	Resumed bool `json:"resumed,omitempty"`
	// Inferred is set if the card reports no tensor or link activity, so that only its memory and its power show the wait.
	Inferred bool `json:"inferred,omitempty"`
}

// A Job is a Slurm job, a pod or a container, or else a user's processes of one name that started together.
type Job struct {
	api.Owner
	// Name is that of its first process.
	Name string `json:"name,omitempty"`
	// GPUs has the indices of its cards, where they are known.
	GPUs      []int     `json:"gpus"`
	FirstSeen time.Time `json:"first_seen"`
	LastSeen  time.Time `json:"last_seen"`
	// Ended is set if all its processes were seen to go, and Running if one is still there.
	Ended     bool             `json:"ended"`
	Running   bool             `json:"running"`
	Processes []flight.Process `json:"processes"`
}

// A Suspect is a likely cause.
type Suspect struct {
	Kind SuspectKind `json:"kind"`
	// Name says who or what it is, for people.
	Name string `json:"name"`
	// Card and Index are the GPU's, or that of the GPU on which a job faulted.
	api.Card
	Index    api.Optional[int] `json:"index"`
	Summary  string            `json:"summary"`
	Evidence []string          `json:"evidence"`
	Advice   string            `json:"advice"`
	// Finding is set if it rests on one.
	Finding *api.Finding `json:"finding,omitempty"`

	rank    rank
	outcome api.Outcome
}

// SuspectKind says what a [Suspect] is.
type SuspectKind string

// The kinds of suspect.
const (
	SuspectGPU       SuspectKind = "gpu"
	SuspectComponent SuspectKind = "component"
	SuspectDriver    SuspectKind = "driver"
	SuspectNode      SuspectKind = "node"
	SuspectJob       SuspectKind = "job"
	// SuspectAwaited is the part of a job, on one GPU, that the rest waited for. That is no word against the card.
	SuspectAwaited SuspectKind = "awaited"
	// SuspectElsewhere is whatever a job's GPUs waited for, where it was no GPU of this node.
	SuspectElsewhere SuspectKind = "elsewhere"
)
