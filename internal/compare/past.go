package compare

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/suite"
)

const (
	// pastRuns is how many runs' median makes a card's usual speed, so that one lucky run sets no mark.
	pastRuns = 3
	// slowRuns is how many runs in a row must be slow, so that one bad moment raises nothing.
	slowRuns = 2
)

// Past holds each card's measured speeds. It is stored in the history.
type Past map[api.UUID]cardPast

type cardPast struct {
	// Time is that of the card's last run.
	Time time.Time `json:"time"`
	// Speeds are under [pastKey].
	Speeds map[string]speedPast `json:"speeds"`
}

type speedPast struct {
	ID     string    `json:"id"`
	Recent []float32 `json:"recent"`
	// Usual is the highest median that Recent has had, so that a slow decline does not become usual.
	Usual float32 `json:"usual,omitempty"`
	// Slow counts the latest runs that fell short of it.
	Slow int `json:"slow,omitempty"`
}

// pastKey starts a new past when the method or the power limit changes, which is no fault. The link is left
// out, since a card whose own link has become slower has slowed down.
func pastKey(g *gpu, s speed) string {
	return fmt.Sprintf("%s revision=%d burn=%d ring=%d far=%t watts=%.0f", s.kind.ID(), s.revision, s.burn, s.ring, s.far && s.ring == 0, g.powerLimit)
}

// After holds a run's speeds to each card's own past. It returns the past and the findings as they are
// afterwards, and changes neither argument. Only the cards of the inventory are kept.
func (p Past) After(findings []api.Finding, report api.Report, inventory []api.Identity, now time.Time) (Past, []api.Finding) {
	next := Past{}
	for _, id := range inventory {
		if past, ok := p[id.UUID]; ok {
			next[id.UUID] = past
		}
	}
	findings = slices.Clone(findings)
	rec := runRecord(report, "")
	for i := range rec.gpus {
		g := &rec.gpus[i]
		if len(g.speeds) == 0 {
			continue
		}
		card := identity.CardOf(g.Identity)
		past := p[g.UUID].without(health.AcceptedSlowdowns(findings, card, p[g.UUID].Time))
		past.Time = now.UTC()
		var figures []figure
		for _, s := range g.speeds {
			if s.isRate() && s.burn != pulsedBurn {
				figures = append(figures, past.add(pastKey(g, s), s))
			}
		}
		next[g.UUID] = past
		findings = health.AfterOwnPast(findings, card, checkOf(figures), now)
	}
	return next, findings
}

// without returns a copy that has forgotten some speeds.
func (c cardPast) without(ids []string) cardPast {
	speeds := map[string]speedPast{}
	maps.Copy(speeds, c.Speeds)
	maps.DeleteFunc(speeds, func(_ string, s speedPast) bool { return slices.Contains(ids, s.ID) })
	return cardPast{c.Time, speeds}
}

// add judges one measurement, and keeps it.
func (c cardPast) add(key string, s speed) figure {
	past := c.Speeds[key]
	usual := float64(past.Usual)
	past.ID = s.kind.ID()
	past.Recent = append(slices.Clone(past.Recent[max(0, len(past.Recent)-pastRuns+1):]), float32(s.value))
	if len(past.Recent) == pastRuns {
		past.Usual = max(past.Usual, suite.Median(past.Recent))
	}
	if s.value < leastShareOfUsual(s)*usual {
		past.Slow++
	} else {
		past.Slow = 0
	}
	c.Speeds[key] = past

	write := func(value float64) string { return format.Measurement(s.kind.Key, value) }
	switch {
	case past.Slow >= slowRuns:
		return figure{id: past.ID, status: api.Warn, detail: fmt.Sprintf("%s: %s, where this card used to reach %s", s.kind.Name, write(s.value), write(usual))}
	case past.Slow > 0, usual == 0:
		return skipped(past.ID, s.kind.Name, "")
	default:
		return met(past.ID, s.kind.Name)
	}
}

// leastShareOfUsual is how much of its own usual speed a sound card reaches.
func leastShareOfUsual(s speed) float64 {
	if s.kind.Repeatable {
		return suite.SiblingFraction
	}
	return leastShare(s)
}
