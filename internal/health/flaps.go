package health

import (
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

const (
	// A link flaps if it goes down so many times within flapWindow.
	fallsOfFlap = 3
	flapWindow  = time.Hour
	// mostFalls bounds the state.
	mostFalls = 16
)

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
	falls := slices.DeleteFunc(slices.Clone(m.LinkFalls), func(f timedValue) bool { return timeBetween(o.time, f.Time) >= flapWindow })
	if fallen := before.Value &^ active; fallen != 0 && !c.MIG.Value && !e.isSettling() {
		falls = append(falls, timedValue{fallen, o.time})
	}
	m.LinkFalls = append([]timedValue(nil), falls[max(0, len(falls)-mostFalls):]...)

	var counts [64]int
	var flapping []int
	for _, fall := range m.LinkFalls {
		for set := fall.Value; set != 0; set &= set - 1 {
			link := bits.TrailingZeros64(set)
			counts[link]++
			if counts[link] == fallsOfFlap {
				flapping = append(flapping, link)
			}
		}
	}
	if flapping != nil {
		slices.Sort(flapping)
		o.holds = true
		o.evidence = fmt.Sprintf("went down %d times or more in an hour: link %s", fallsOfFlap, format.Ranges(flapping))
	}
	e.observe(o)
}
