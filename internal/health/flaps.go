package health

import (
	"fmt"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// An NVLink or a network port flaps if it goes down so many times within flapWindow.
const (
	fallsOfFlap = 3
	flapWindow  = time.Hour
)

// falls holds the latest times that a link went down. It is replaced, never changed.
type falls []time.Time

// after adds so many at this time, and keeps the last few that are within the window.
func (f falls) after(added uint64, now time.Time) (kept falls) {
	for _, t := range f {
		if timeBetween(now, t) < flapWindow {
			kept = append(kept, t)
		}
	}
	for range min(added, fallsOfFlap) {
		kept = append(kept, now)
	}
	return kept[max(0, len(kept)-fallsOfFlap):]
}

func (f falls) isFlapping() bool {
	return len(f) >= fallsOfFlap
}

// checkFlaps sees the link that is back before anyone has noticed that it was down.
func (e *evaluator) checkFlaps(c card, m *cardState) {
	if !c.sample.NVLinks.Valid {
		return
	}
	o := c.reading("nvlinks", codeNVLinkFlapping, false, "")
	active := c.activeLinks()
	before := m.LinksActive
	m.LinksActive = api.Some(active)
	if before.Valid && active&^before.Value != 0 {
		m.LinkCameUp = o.time
	}
	fallen := before.Value &^ active
	if c.MIG.Value || e.isSettling() {
		fallen = 0
	}

	earlier := m.LinkFalls
	m.LinkFalls = nil
	var flapping []int
	for link := range 64 {
		latest := earlier[link].after(fallen>>link&1, o.time)
		if len(latest) == 0 {
			continue
		}
		if m.LinkFalls == nil {
			m.LinkFalls = map[int]falls{}
		}
		m.LinkFalls[link] = latest
		if latest.isFlapping() {
			flapping = append(flapping, link)
		}
	}
	if flapping != nil {
		o.holds = true
		o.evidence = fmt.Sprintf("went down %d times or more in an hour: link %s", fallsOfFlap, format.Ranges(flapping))
	}
	e.observe(o)
}
