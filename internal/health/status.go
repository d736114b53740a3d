package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/identity"
)

// Status gives the verdicts, from the findings that [AfterSnapshot] returned for this snapshot. It
// lists whole cards, and the findings that stand, joined into incidents. Those of a card
// that the driver does not list are the node's. tested holds when each card was last
// self-tested. The caller appends to NotWatched what it knows of the log and the history.
func Status(findings []api.Finding, snapshot Snapshot, tested map[api.UUID]time.Time) api.Health {
	snapshot.correctInventory(findings)
	cards := snapshot.cards()
	h := api.Health{Findings: []api.Finding{}, GPUs: []api.GPUHealth{}, NotWatched: snapshot.notWatched(cards)}
	h.NetworkPorts = snapshot.Network.Listed()
	h.NotWatched = append(h.NotWatched, slices.Concat(snapshot.hardwareGaps(cards), snapshot.networkGaps())...)
	rest := Incidents(slices.DeleteFunc(slices.Clone(findings), func(f api.Finding) bool { return f.Cleared != nil }))
	for _, c := range cards {
		g := api.GPUHealth{Identity: c.Identity, Findings: []api.Finding{}}
		rest = slices.DeleteFunc(rest, func(f api.Finding) bool {
			isOurs := isOn(f, c.Identity)
			if isOurs {
				g.Findings = append(g.Findings, f)
			}
			return isOurs
		})
		if !c.isNamed() && hasCode(c.Problem, cardFaults...) {
			// With no name to keep it under, the finding lasts as long as the snapshot.
			g.Findings = append(g.Findings, api.Finding{
				Diagnosis: ruleOf(string(c.Problem.Code)).after(0), Count: 1,
				FirstSeen: stamp(snapshot.Time), LastSeen: stamp(snapshot.Time), Evidence: []string{c.Problem.Message},
			})
			snapshot.Overrides.ApplyToFindings(g.Findings)
		}
		g.Outcome = Worst(OutcomeOf(g.Findings...), unknownIf(snapshot.cardProblem(c)))
		if when, ok := tested[c.UUID]; ok {
			g.SelftestAgeSeconds = api.Some(max(0, snapshot.Time.Sub(when).Round(time.Millisecond).Seconds()))
		}
		h.GPUs = append(h.GPUs, g)
	}
	h.Findings = append(h.Findings, slices.DeleteFunc(rest, snapshot.leftWithItsCard)...)

	h.Node = Worst(nodeOutcomeOf(h.Findings), unknownIf(snapshot.nodeProblem(cards)))
	rollUpStatus(&h)
	return h
}

func rollUpStatus(h *api.Health) {
	h.Outcome = RollUp(h.Node, h.Findings, statusOutcomes(h))
}

func statusOutcomes(h *api.Health) []GPUOutcome {
	outcomes := make([]GPUOutcome, len(h.GPUs))
	for i, g := range h.GPUs {
		outcomes[i] = GPUOutcome{g.Identity, g.Outcome}
	}
	return outcomes
}

// AddProblem counts a problem of the whole node in.
func AddProblem(h *api.Health, problem *api.Problem) {
	h.Node = Worst(h.Node, errcode.Outcome(problem))
	rollUpStatus(h)
}

// AddFindings counts in those of the standing findings that a status lacks.
func AddFindings(h *api.Health, findings []api.Finding) {
	known := AllFindings(*h)
	h.GPUs = slices.Clone(h.GPUs)
	for _, f := range Incidents(findings) {
		covers := func(k api.Finding) bool {
			return identity.SameFinding(k, f) || subjectOf(k).is(f) && slices.Contains(k.Related, f.Code)
		}
		if f.Cleared != nil || slices.ContainsFunc(known, covers) || isAccountedFor(known, f) {
			continue
		}
		i := slices.IndexFunc(h.GPUs, func(g api.GPUHealth) bool { return isOn(f, g.Identity) })
		if i < 0 {
			h.Findings = append(slices.Clip(h.Findings), f)
			continue
		}
		g := &h.GPUs[i]
		g.Findings = append(slices.Clip(g.Findings), f)
		g.Outcome = Worst(g.Outcome, OutcomeOf(f))
	}
	h.Node = Worst(h.Node, nodeOutcomeOf(h.Findings))
	rollUpStatus(h)
}

// Expect applies --expect-gpus. Unlike the setting, it counts whichever GPUs are chosen afterwards.
func Expect(h *api.Health, cards int, now time.Time, uptime time.Duration) {
	snapshot := Snapshot{Time: now, GPUs: gpusOf(*h), ExpectGPUs: cards, Uptime: uptime}
	if len(h.GPUs) == 0 {
		snapshot.Problem = &api.Problem{Code: cmp.Or(h.Node.Reason, api.ReasonNoGPU)}
	}
	f, isTooFew := TooFew(snapshot)
	if !isTooFew {
		return
	}
	if !slices.ContainsFunc(h.Findings, func(known api.Finding) bool { return known.Code == f.Code }) {
		h.Findings = slices.Insert(h.Findings, 0, f)
	}
	h.Node = OutcomeOf(f)
	rollUpStatus(h)
}

// TooFew returns the finding that a snapshot's ExpectGPUs calls for, if any.
func TooFew(snapshot Snapshot) (f api.Finding, ok bool) {
	e := evaluator{Snapshot: snapshot, cards: snapshot.cards(), state: State{}.forBoot(snapshot.BootID)}
	e.checkPresence()
	if found := e.latest(codeTooFew, api.Card{}); found != nil {
		return *found, true
	}
	return f, false
}

// AllFindings lists the node's findings, and then those of each GPU that has a name to keep them under.
func AllFindings(h api.Health) []api.Finding {
	all := slices.Clone(h.Findings)
	for _, g := range h.GPUs {
		for _, f := range g.Findings {
			if identity.IsNamed(f.Card) {
				all = append(all, f)
			}
		}
	}
	return all
}

// findingsOn includes those of a card that the status does not list just now.
func findingsOn(h api.Health, id api.Identity) []api.Finding {
	return slices.DeleteFunc(AllFindings(h), func(f api.Finding) bool { return !isOn(f, id) })
}

func gpusOf(h api.Health) []api.GPU {
	gpus := make([]api.GPU, len(h.GPUs))
	for i, g := range h.GPUs {
		gpus[i].Identity = g.Identity
	}
	return gpus
}

// leftWithItsCard is true of a lasting finding of a card that was taken out. It shows again if the card does.
func (s *Snapshot) leftWithItsCard(f api.Finding) bool {
	// A card with no index is known only from the log, which says nothing of the others.
	areCardsKnown := s.Problem == nil || slices.ContainsFunc(s.Inventory, func(id api.Identity) bool { return id.Index >= 0 })
	return f.UUID != "" && OutlastsReboot(f) && areCardsKnown &&
		!slices.ContainsFunc(s.Inventory, func(id api.Identity) bool { return id.UUID == f.UUID })
}

func unknownIf(p *api.Problem) api.Outcome {
	if p == nil {
		return api.Outcome{Verdict: api.Healthy}
	}
	return api.Outcome{Verdict: api.Unknown, Reason: p.Code, Detail: p.Message}
}

// cardProblem says why a card has no fresh readings.
func (s *Snapshot) cardProblem(c card) *api.Problem {
	switch {
	case s.Problem != nil:
		return s.nodeProblem(nil)
	case c.Problem != nil || s.isFresh(c):
		return c.Problem
	case c.sample.Time.IsZero() || c.UUID == "":
		return &api.Problem{Code: api.ReasonDriverError, Message: "the GPU could not be read. Look for NVRM lines in 'dmesg'."}
	}
	age := s.Time.Sub(c.sample.Time).Round(time.Second)
	return &api.Problem{Code: api.ReasonTimeout, Message: fmt.Sprintf("the GPU last answered %v ago. See 'dmesg'.", age)}
}

// startFailures would stop a job too. A CUDA library that is absent here may be present in the job's container.
var startFailures = []api.Reason{api.ReasonDriverHung, api.ReasonTimeout, api.ReasonCrashed, api.ReasonDriverError}

// nodeProblem says why the node cannot be called healthy, though no finding may stand.
func (s *Snapshot) nodeProblem(cards []card) *api.Problem {
	waiting, _ := s.fabric(cards)
	switch {
	case s.LockedOut && hasCode(cmp.Or(s.Problem, s.DriverProblem), api.ReasonDriverError, api.ReasonDenied, api.ReasonNoGPU, api.ReasonNoDriver, api.ReasonGPULost):
		return &lockedOut
	case s.Problem != nil:
		return s.Problem
	case len(cards) == 0:
		return &api.Problem{Code: api.ReasonNoGPU, Message: "the driver finds no GPU. See whether 'lspci -d 10de:' shows one."}
	case hasCode(s.DriverProblem, api.ReasonStarting):
		return s.DriverProblem
	case hasCode(s.DriverProblem, startFailures...):
		return &api.Problem{Code: s.DriverProblem.Code, Message: "a new process cannot use the driver: " + s.DriverProblem.Message}
	case waiting != "" && (s.justBooted() || !s.DriverChecked || s.DriverProblem != nil), hasCode(s.DriverProblem, api.ReasonFabricNotReady):
		return &api.Problem{Code: api.ReasonStarting, Message: "the NVSwitch fabric is still coming up. Ask again in a few minutes."}
	}
	return nil
}

// HasFreshGPU reports whether whoever made a status, such as the daemon, has fresh readings.
func HasFreshGPU(h api.Health) bool {
	return slices.ContainsFunc(h.GPUs, func(g api.GPUHealth) bool { return g.Verdict != api.Unknown })
}
