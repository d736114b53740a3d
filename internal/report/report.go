// Package report holds all that "gpud report" knows of one node. It gathers that from
// the machine, or reads it from a saved file.
package report

import (
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
)

const (
	schema = 1
	kind   = "report"
)

// Data is a stored format, which every later release must open. Keys may be
// added. Any other change needs a new schema, and a reader for the old one.
type Data struct {
	Schema int `json:"schema"`
	// Kind tells it from the other commands' JSON.
	Kind string `json:"kind"`
	// Version, Host and Time are missing from one that was made of an older release's saved status.
	Version string    `json:"gpud_version,omitempty"`
	Host    string    `json:"host,omitempty"`
	Time    time.Time `json:"time,omitzero"`
	api.Outcome
	// Node is the node's own outcome, from all the parts.
	Node api.Outcome `json:"-"`
	// OldNames holds those of users and processes that an older release wrote only into its messages.
	OldNames []string `json:"-"`
	// unaccounted is a saved verdict that is worse than its file's parts explain.
	unaccounted api.Outcome
	// Unfinished says why the tests that were asked for could not all be run, or that the daemon did not answer. A node does not pass without them.
	Unfinished *api.Problem `json:"unfinished,omitempty"`
	Injected   bool         `json:"injected"`
	Redacted   bool         `json:"redacted"`
	// Narrowed is set if the node has GPUs that --gpu left out.
	Narrowed bool `json:"narrowed,omitempty"`

	Inventory []api.GPU   `json:"inventory"`
	Status    *api.Health `json:"status"`
	Selftest  *api.Report `json:"selftest"`
	Burn      *api.Report `json:"burn"`
	// Readings has a sample of each card that answered, from before the tests.
	Readings []api.Sample `json:"readings,omitempty"`
	// BurnSeconds is the length that was asked for.
	BurnSeconds float64 `json:"burn_seconds,omitempty"`
	// NewFindings arose, or came again, while the tests ran.
	NewFindings []api.Finding `json:"new_findings"`
	// Events has the oldest first. EventsFrom is empty if none could be read.
	Events     []api.Event `json:"events"`
	EventsFrom Source      `json:"events_from,omitempty"`
	// NotCovered adds to what the status and the tests say of themselves.
	NotCovered []string `json:"not_covered"`
	Notes      []string `json:"notes,omitempty"`
}

// Source says where events came from.
type Source string

// The sources of events.
const (
	FromDaemon    Source = "daemon"
	FromKernelLog Source = "kernel_log"
	// FromHistory is the state directory, and what the kernel log has gained since.
	FromHistory Source = "history"
)

func newData() *Data {
	return &Data{Schema: schema, Kind: kind, Inventory: []api.GPU{}, NewFindings: []api.Finding{}, Events: []api.Event{}, NotCovered: []string{}}
}

// Tests returns the self-test and the burn, as far as they ran.
func (d *Data) Tests() []*api.Report {
	return slices.DeleteFunc([]*api.Report{d.Selftest, d.Burn}, func(r *api.Report) bool { return r == nil })
}

// judge gives the verdict, from those of the parts.
func (d *Data) judge() {
	d.Node = d.unaccounted
	if d.Status != nil {
		d.Node = health.Worst(d.Node, d.Status.Node)
	}
	for _, r := range d.Tests() {
		d.Node = health.Worst(d.Node, r.Node)
		d.Injected = d.Injected || r.Injected
	}
	findings, gpus := d.parts()

	// These give the reason only if nothing else does, since what does is most often their cause.
	var gaps []api.Outcome
	if d.Unfinished != nil {
		gaps = append(gaps, errcode.Outcome(d.Unfinished))
	}
	if len(gpus) == 0 {
		gaps = append(gaps, api.Outcome{Verdict: api.Unknown, Reason: api.ReasonNoGPU, Detail: "the report holds no GPU."})
	}
	for _, gap := range gaps {
		d.Node = health.Worst(d.Node, health.Unexplained(gap, d.Node, findings, gpus))
	}
	d.Outcome = health.RollUp(d.Node, findings, gpus)
}

// parts returns what a verdict is rolled up from, besides the node's own outcome.
func (d *Data) parts() (findings []api.Finding, gpus []health.GPUOutcome) {
	cards, others := d.Cards()
	for _, f := range others {
		findings = append(findings, f.Finding)
	}
	for _, c := range cards {
		gpus = append(gpus, health.GPUOutcome{Identity: c.Identity, Outcome: c.Outcome})
	}
	return findings, gpus
}
