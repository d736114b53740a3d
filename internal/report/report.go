// Package report holds all that "gpud report" knows of one node. It gathers that from
// the machine, or reads it from a saved file.
package report

import (
	"slices"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/suite"
)

const (
	schema = 1
	kind   = "report"
)

// A Data is a stored format, which every later release must open. Keys may be
// added. Any other change needs a new schema, and a reader for the old one.
type Data struct {
	Schema int `json:"schema"`
	// Kind tells it from the other commands' JSON.
	Kind string `json:"kind"`
	// Version, Host and Time are missing from one that was made of a saved status.
	Version string    `json:"gpud_version,omitempty"`
	Host    string    `json:"host,omitempty"`
	Time    time.Time `json:"time,omitzero"`
	api.Outcome
	// Unfinished says why the tests that were asked for could not all be run, or the daemon be heard. A node does not pass without them.
	Unfinished *api.Problem `json:"unfinished,omitempty"`
	Injected   bool         `json:"injected"`
	Redacted   bool         `json:"redacted"`

	Inventory []api.GPU   `json:"inventory"`
	Status    *api.Health `json:"status"`
	Selftest  *api.Report `json:"selftest"`
	Burn      *api.Report `json:"burn"`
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
)

func blank() *Data {
	return &Data{Schema: schema, Kind: kind, Inventory: []api.GPU{}, NewFindings: []api.Finding{}, Events: []api.Event{}, NotCovered: []string{}}
}

// Tests returns the self-test and the burn, as far as they ran.
func (d *Data) Tests() []*api.Report {
	return slices.DeleteFunc([]*api.Report{d.Selftest, d.Burn}, func(r *api.Report) bool { return r == nil })
}

// judge lowers the verdict to the worst of its parts.
func (d *Data) judge() {
	if d.Status != nil {
		d.Outcome = suite.Worst(d.Outcome, d.Status.Outcome)
	}
	for _, r := range d.Tests() {
		d.Outcome, d.Injected = suite.Worst(d.Outcome, r.Outcome), d.Injected || r.Injected
	}
	cards, findings := d.Cards()
	for _, f := range findings {
		d.Outcome = suite.Worst(d.Outcome, health.OutcomeOf(f.Finding))
	}
	for _, c := range cards {
		d.Outcome = suite.Worst(d.Outcome, labelled(c.Identity, c.Outcome))
	}
	if d.Unfinished != nil {
		d.Outcome = suite.Worst(d.Outcome, errcode.Outcome(d.Unfinished))
	}
	if len(cards) == 0 {
		d.Outcome = suite.Worst(d.Outcome, api.Outcome{Verdict: api.Unknown, Reason: api.ReasonNoGPU, Detail: "the report holds no GPU."})
	}
}

func labelled(id api.Identity, o api.Outcome) api.Outcome {
	if o.Detail != "" {
		o.Detail = format.Label(id) + ": " + o.Detail
	}
	return o
}

// IsOfACard tells a node's outcome that only repeats a GPU's from one of its own.
func IsOfACard(o api.Outcome) bool {
	return strings.HasPrefix(o.Detail, "gpu ")
}
