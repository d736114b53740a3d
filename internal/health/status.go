package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/suite"
)

// Status gives the verdicts, from the findings that [AfterSnapshot] returned for this snapshot. It
// lists whole cards, and the findings that stand, joined into incidents. Those of a card
// that the driver does not list are the node's. tested holds when each card was last
// self-tested. The caller appends to NotWatched what it knows of the log and the history.
func Status(findings []api.Finding, snapshot Snapshot, tested map[api.UUID]time.Time) api.Health {
	cards := snapshot.cards()
	h := api.Health{Findings: []api.Finding{}, GPUs: []api.GPUHealth{}, NotWatched: snapshot.notWatched(cards)}
	rest := Incidents(slices.DeleteFunc(slices.Clone(findings), func(f api.Finding) bool { return f.Cleared != nil }))
	for _, c := range cards {
		g := api.GPUHealth{Identity: c.Identity, Findings: []api.Finding{}}
		rest = slices.DeleteFunc(rest, func(f api.Finding) bool {
			isOurs := c.isNamed() && identity.IsCard(c.ref(), f.Card)
			if isOurs {
				g.Findings = append(g.Findings, f)
			}
			return isOurs
		})
		if !c.isNamed() && hasCode(c.Problem, api.ReasonGPULost, api.ReasonGPUHung, api.ReasonResetRequired, api.ReasonPowerCables) {
			// With no name to keep it under, the finding lasts as long as the snapshot.
			g.Findings = append(g.Findings, api.Finding{
				Diagnosis: ruleOf(string(c.Problem.Code)).after(0), Count: 1,
				FirstSeen: stamp(snapshot.Time), LastSeen: stamp(snapshot.Time), Evidence: []string{c.Problem.Message},
			})
		}
		g.Outcome = suite.Worst(OutcomeOf(g.Findings...), snapshot.cardProblem(c))
		if when, ok := tested[c.UUID]; ok {
			g.SelftestAgeSeconds = api.Some(max(0, snapshot.Time.Sub(when).Round(time.Millisecond).Seconds()))
		}
		h.GPUs = append(h.GPUs, g)
	}
	h.Findings = append(h.Findings, slices.DeleteFunc(rest, snapshot.leftWithItsCard)...)

	h.Outcome = OutcomeOf(h.Findings...)
	if h.Verdict != api.Healthy && h.Findings[0].PCIPrefix.Valid {
		h.Detail = h.Findings[0].PCIPrefix.Value + ": " + h.Detail
	}
	h.Outcome = suite.Worst(h.Outcome, snapshot.nodeProblem(cards))
	for _, g := range h.GPUs {
		g.Detail = fmt.Sprintf("gpu %d: %s", g.Index, g.Detail)
		h.Outcome = suite.Worst(h.Outcome, g.Outcome)
	}
	return h
}

// leftWithItsCard is true of a lasting finding of a card that was taken out. It shows again if the card does.
func (s *Snapshot) leftWithItsCard(f api.Finding) bool {
	return f.UUID != "" && !slices.Contains(f.ClearsOn, api.RemedyReboot) &&
		!slices.ContainsFunc(s.Inventory, func(id api.Identity) bool { return id.UUID == f.UUID })
}

func doubt(p *api.Problem) api.Outcome {
	if p == nil {
		return api.Outcome{Verdict: api.Healthy}
	}
	return api.Outcome{Verdict: api.Unknown, Reason: p.Code, Detail: p.Message}
}

// cardProblem is unknown for a card that has no fresh readings.
func (s *Snapshot) cardProblem(c card) api.Outcome {
	switch {
	case s.Problem != nil:
		return s.nodeProblem(nil)
	case c.Problem != nil || s.isFresh(c):
		return doubt(c.Problem)
	case c.sample.Time.IsZero() || c.UUID == "":
		return doubt(&api.Problem{Code: api.ReasonDriverError, Message: "the GPU could not be read. Look for NVRM lines in 'dmesg'."})
	}
	age := s.Time.Sub(c.sample.Time).Round(time.Second)
	return doubt(&api.Problem{Code: api.ReasonTimeout, Message: fmt.Sprintf("the GPU last answered %v ago. See 'dmesg'.", age)})
}

// startFailures would stop a job too. A CUDA library that is absent here may be present in the job's container.
var startFailures = []api.Reason{api.ReasonDriverHung, api.ReasonTimeout, api.ReasonCrashed, api.ReasonDriverError}

func (s *Snapshot) nodeProblem(cards []card) api.Outcome {
	waiting, _ := s.fabric(cards)
	switch {
	case s.LockedOut && hasCode(cmp.Or(s.Problem, s.DriverProblem), api.ReasonDriverError, api.ReasonDenied, api.ReasonNoGPU, api.ReasonNoDriver, api.ReasonGPULost):
		return doubt(&lockedOut)
	case s.Problem != nil:
		return doubt(s.Problem)
	case len(cards) == 0:
		return doubt(&api.Problem{Code: api.ReasonNoGPU, Message: "the driver finds no GPU. See whether 'lspci -d 10de:' shows one."})
	case hasCode(s.DriverProblem, api.ReasonStarting):
		return doubt(s.DriverProblem)
	case hasCode(s.DriverProblem, startFailures...):
		return doubt(&api.Problem{Code: s.DriverProblem.Code, Message: "a new process cannot use the driver: " + s.DriverProblem.Message})
	case waiting != "" || hasCode(s.DriverProblem, api.ReasonFabricNotReady):
		return doubt(&api.Problem{Code: api.ReasonStarting, Message: "the NVSwitch fabric is still coming up. Ask again in a few minutes."})
	}
	return doubt(nil)
}

// notWatched names the readings that the rules lack, and the cards that lack them.
func (s *Snapshot) notWatched(cards []card) []string {
	lines := []string{}
	// Any one of a subject's readings will do: a card remaps rows or retires pages, never both.
	for _, subject := range nvml.Subjects() {
		lacking := map[api.Absence][]int{}
		for _, c := range cards {
			if s.isFresh(c) && !slices.ContainsFunc(subject.Keys, func(key string) bool { return c.sample.Unavailable[key] == "" }) {
				why := c.sample.Unavailable[subject.Keys[0]]
				lacking[why] = append(lacking[why], c.Index)
			}
		}
		for _, why := range []api.Absence{api.Failed, api.Denied, api.Unsupported} {
			if lacking[why] != nil {
				lines = append(lines, fmt.Sprintf("%s on gpu %s: %s", subject.Name, format.Ranges(lacking[why]), why))
			}
		}
	}
	if s.Confined && len(s.unclaimedSlots(cards)) > 0 && len(cards) > 0 {
		lines = append(lines, "the machine's other GPUs: they belong to other containers or jobs")
	}
	if p := s.DriverProblem; p != nil && s.Problem == nil && !hasCode(p, startFailures...) && !hasCode(p, api.ReasonVersionMismatch, api.ReasonFabricNotReady, api.ReasonStarting) {
		lines = append(lines, "whether CUDA starts: "+p.Message)
	}
	return lines
}
