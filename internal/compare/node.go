package compare

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/textfile"
)

// A node is what is kept of one report.
type node struct {
	Origin
	outcome  api.Outcome
	version  string
	seed     uint64
	time     time.Time
	injected bool
	// mixed is set once it turns out that the report may hold another node's lines.
	mixed bool
	gpus  []gpu
}

type gpu struct {
	api.Identity
	outcome api.Outcome
	digests []digest
	// speeds is empty where slowness is no sign of a fault.
	speeds []speed
}

// savedReport is the part of [api.Report] that is compared.
type savedReport struct {
	Error   *api.Problem `json:"error"`
	Schema  int          `json:"schema"`
	Version string       `json:"gpud_version"`
	Host    string       `json:"host"`
	Time    string       `json:"time"`
	api.Outcome
	Level    api.Level `json:"level"`
	Seed     uint64    `json:"seed"`
	Injected bool      `json:"injected"`
	GPUs     []struct {
		api.Identity
		api.Outcome
		SpeedsJudged bool         `json:"speeds_judged"`
		Checks       []savedCheck `json:"checks"`
	} `json:"gpus"`
}

type savedCheck struct {
	Name         string             `json:"name"`
	Status       api.Status         `json:"status"`
	Digest       string             `json:"digest"`
	Measurements map[string]float64 `json:"measurements"`
}

const saveAgain = "Save the output of 'gpud selftest --json' again."

func decode(text []byte, source string) (*node, error) {
	// An empty GPU takes a hundred times more memory than JSON.
	if bytes.Count(text, []byte(",")) > maxValues {
		return nil, fmt.Errorf("it holds over %d values, which no node's does. %s", maxValues, wanted)
	}
	var r savedReport
	err := json.Unmarshal(text, &r)
	mismatch, mismatched := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case r.Schema > 1:
		return nil, fmt.Errorf("it has schema %d, which this gpud does not know. Compare with a newer gpud", r.Schema)
	case mismatched:
		return nil, fmt.Errorf("its %.200q cannot be a JSON %.40s. %s", mismatch.Field, mismatch.Value, saveAgain)
	case err != nil:
		return nil, cmp.Or(textfile.CheckQuotes(text), fmt.Errorf("it is damaged (%w). %s", err, saveAgain))
	case r.Error != nil:
		return nil, fmt.Errorf("gpud gave an error, not a report: %.500s", r.Error.Message)
	case r.Schema != 1 || r.Level == "" || r.Verdict == "" || r.Verdict == api.Healthy && len(r.GPUs) == 0:
		return nil, errors.New("it is not a self-test's report. " + wanted)
	}
	n := &node{
		Origin: Origin{cmp.Or(r.Host, source), source}, outcome: r.Outcome,
		version: r.Version, seed: r.Seed, injected: r.Injected, gpus: make([]gpu, len(r.GPUs)),
	}
	n.time, _ = time.Parse(time.RFC3339, r.Time) // it only orders repeats, where no time is the oldest
	for i, saved := range r.GPUs {
		if saved.Verdict == "" {
			return nil, fmt.Errorf("its gpu %d has no verdict. %s", saved.Index, saveAgain)
		}
		g := &n.gpus[i]
		g.Identity = saved.Identity
		g.outcome = saved.Outcome
		if !g.Name.Valid {
			continue
		}
		for _, c := range saved.Checks {
			// A digest counts even where its node could not tell which GPU was right.
			if c.Digest != "" {
				g.digests = append(g.digests, digest{c.Name, c.Digest})
			}
			if saved.SpeedsJudged && (c.Status == api.Pass || c.Status == api.Warn) {
				g.speeds = appendSpeeds(g.speeds, c.Measurements)
			}
		}
	}
	return n, nil
}

func (n *node) finding(g *gpu, o api.Outcome) Finding {
	return Finding{n.Origin, &g.Identity, o}
}

// failures names a fault of the node's own once, and not again for each GPU that met it.
func (n *node) failures() (found []Finding) {
	var outcomes []health.GPUOutcome
	for i := range n.gpus {
		g := &n.gpus[i]
		outcomes = append(outcomes, health.GPUOutcome{Identity: g.Identity, Outcome: g.outcome})
		if g.outcome.Verdict == api.Healthy || errcode.IsNodeWide(g.outcome.Reason) && g.outcome.Reason == n.outcome.Reason {
			continue
		}
		found = append(found, n.finding(g, g.outcome))
	}
	// Whatever the GPUs do not account for is the node's, whichever release wrote the report.
	if own := health.RestoreNode(n.outcome, api.Outcome{}, nil, outcomes); own.Verdict != api.Healthy {
		found = append(found, Finding{Origin: n.Origin, Outcome: own})
	}
	return found
}

// cardCount relies on a MIG instance having its card's index.
func (n *node) cardCount() int {
	cards := map[int]bool{}
	for _, g := range n.gpus {
		cards[g.Index] = true
	}
	return len(cards)
}
