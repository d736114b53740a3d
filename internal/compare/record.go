package compare

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/suite"
)

// kindStatus is the kind of a record that is no run.
const kindStatus api.RunKind = "status"

// A record is what is kept of one self-test, burn or status.
type record struct {
	Origin
	kind     api.RunKind
	outcome  api.Outcome
	version  string
	seed     uint64
	time     time.Time
	injected bool
	// mixed is set once it turns out that the report may hold another node's lines.
	mixed bool
	gpus  []gpu
	ports []api.NetworkPort
	// peerRevision is that of the copies between GPUs.
	peerRevision int
	// faults holds a status's findings, but for those that are only information.
	faults []fault
	// isWatched is set if a daemon gave the status.
	isWatched bool
	// node numbers the nodes of a comparison.
	node int
}

// A gpu holds what is known of one card or MIG instance. A figure that is not known is zero.
type gpu struct {
	api.Identity
	outcome api.Outcome
	digests []digest
	// isTimed is false where slowness is no sign of a fault. It then has no speeds and no link.
	isTimed bool
	speeds  []speed
	peers   []peerCopy
	link    struct{ rate, generation, width float64 }

	sms, powerLimit, defaultPowerLimit float64
	nvlinks                            api.Optional[float64]
}

// A fault is a finding in a status. gpu is nil for one of the node's.
type fault struct {
	gpu                    *gpu
	subject, code, summary string
	action                 api.Action
	firstSeen              time.Time
	recurrences            int
}

func runRecord(r api.Report, source string) *record {
	rec := &record{
		Origin: Origin{cmp.Or(r.Host, source), source}, kind: r.Kind, outcome: r.Outcome, version: r.Version, seed: r.Seed, time: r.Time,
		injected: r.Injected, gpus: make([]gpu, len(r.GPUs)), ports: r.NetworkPorts, peerRevision: r.SpeedRevisions[peerCopies.ID()],
	}
	revisions := revisionsOf(r)
	for i := range r.GPUs {
		rec.gpus[i] = gpuOf(&r.GPUs[i], revisions)
	}
	rec.classifyAllReduce()
	return rec
}

func gpuOf(r *api.GPUReport, revisions revisions) gpu {
	g := gpu{Identity: r.Identity, outcome: r.Outcome}
	if !g.Name.Valid {
		return g
	}
	g.isTimed = r.SpeedsJudged
	g.peers = copiesOf(r.Peers)
	isCard := g.ParentUUID == ""
	if isCard {
		g.nvlinks = api.Optional[float64]{Value: float64(r.Load.NVLinks.Value), Valid: r.Load.NVLinks.Valid}
		g.powerLimit = r.Load.PowerLimitWatts
		g.defaultPowerLimit = r.Load.DefaultPowerLimitWatts
	}

	var speeds [32]speed // room for all, so that only the copy below is allocated
	found := speeds[:0]
	for i := range r.Checks {
		c := &r.Checks[i]
		// A digest counts even where its node could not tell which GPU was right.
		if c.Name == digestCheck && c.Digest != "" {
			g.digests = append(g.digests, digest{c.Name, c.Digest})
		}
		if isCard && c.Name == "sm" {
			g.sms = cmp.Or(g.sms, c.Measurements[suite.SMCount])
		}
		if !g.isTimed || !suite.IsCorrect(c.Status) {
			continue
		}
		found = appendSpeeds(found, c, revisions)
		if c.Name == burnClock.Check {
			found = appendBurnLoad(found, c, revisions)
		}
		if c.Name == "pcie" {
			g.link.rate = c.Measurements[suite.LinkRate]
			g.link.generation = c.Measurements[suite.LinkGeneration]
			g.link.width = c.Measurements[suite.LinkWidth]
		}
	}
	isBurn := slices.ContainsFunc(r.Checks, func(c api.Check) bool { return c.Name == burnClock.Check })
	if g.isTimed && !isBurn && r.Load.SMClockMHz > 0 {
		found = append(found, speed{method{kind: &testClock}, float64(r.Load.SMClockMHz)})
	}
	g.speeds = slices.Clone(found)
	return g
}

func statusRecord(h api.Health, source string) *record {
	rec := &record{
		Origin: Origin{cmp.Or(h.Host, source), source}, kind: kindStatus, outcome: h.Outcome, version: h.Version, time: h.Time,
		gpus: make([]gpu, len(h.GPUs)), ports: h.NetworkPorts, isWatched: h.Watched,
	}
	add := func(g *gpu, findings []api.Finding) {
		for _, f := range findings {
			if f.Severity != api.SeverityInfo {
				subject := cmp.Or(f.Component.Name, string(f.UUID), f.PCIPrefix.Value)
				rec.faults = append(rec.faults, fault{g, subject, f.Code, f.Summary, f.Action, f.FirstSeen.Value, f.Recurrences})
			}
		}
	}
	add(nil, h.Findings)
	for i, g := range h.GPUs {
		rec.gpus[i] = gpu{Identity: g.Identity, outcome: g.Outcome}
		add(&rec.gpus[i], g.Findings)
	}
	return rec
}

// finding is against the node if g is nil.
func (r *record) finding(g *gpu, o api.Outcome) Finding {
	f := Finding{Origin: r.Origin, Outcome: o, node: r.node}
	if g != nil {
		f.GPU = &g.Identity
	}
	return f
}

// warning is a finding that degrades. behind is the share by which a figure falls short.
func (r *record) warning(g *gpu, reason api.Reason, behind float64, detail string) Finding {
	f := r.finding(g, api.Outcome{Verdict: api.Degraded, Reason: reason, Detail: detail})
	f.behind = behind
	return f
}

// failures names a fault of the node's own once, and not again for each GPU that met it.
func (r *record) failures() (found []Finding) {
	var outcomes []health.GPUOutcome
	for i := range r.gpus {
		g := &r.gpus[i]
		outcomes = append(outcomes, health.GPUOutcome{Identity: g.Identity, Outcome: g.outcome})
		if g.outcome.Verdict == api.Healthy || errcode.IsNodeWide(g.outcome.Reason) && g.outcome.Reason == r.outcome.Reason {
			continue
		}
		found = append(found, r.finding(g, g.outcome))
	}
	// Whatever the GPUs do not account for is the node's, whichever release wrote the report.
	if own := health.RestoreNode(r.outcome, api.Outcome{}, nil, outcomes); own.Verdict != api.Healthy {
		found = append(found, r.finding(nil, own))
	}
	return found
}

// cardCount relies on a MIG instance having its card's index.
func (r *record) cardCount() int {
	cards := map[int]bool{}
	for i := range r.gpus {
		cards[r.gpus[i].Index] = true
	}
	return len(cards)
}

// model names the record's models, as in "A + B". It is empty if no card gave its name.
func (r *record) model() string {
	var models []string
	for i := range r.gpus {
		if name := modelOf(r.gpus[i].Identity); name != "" {
			models = append(models, name)
		}
	}
	slices.Sort(models)
	return strings.Join(slices.Compact(models), " + ")
}

// modelOf gives a card's name. That of a MIG instance starts with it.
func modelOf(id api.Identity) string {
	model, _, _ := strings.Cut(id.Name.Value, " MIG ")
	return model
}
