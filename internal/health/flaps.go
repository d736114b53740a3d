package health

import (
	"fmt"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// An NVLink or a network port flaps if it goes down so many times within flapWindow.
const (
	downsOfFlap = 3
	flapWindow  = time.Hour
)

// downTimes holds the latest times that a link went down. It is replaced, never changed.
type downTimes []time.Time

// after adds some that happened now, and keeps the last few that are within the window.
func (f downTimes) after(added uint64, now time.Time) (kept downTimes) {
	for _, t := range f {
		if timeBetween(now, t) < flapWindow {
			kept = append(kept, t)
		}
	}
	for range min(added, downsOfFlap) {
		kept = append(kept, now)
	}
	return kept[max(0, len(kept)-downsOfFlap):]
}

func (f downTimes) isFlapping() bool {
	return len(f) >= downsOfFlap
}

// checkFlaps sees the link that is back before anyone has noticed that it was down.
func (e *evaluator) checkFlaps(c card, saved *cardState) {
	if !c.sample.NVLinks.Valid {
		return
	}
	o := c.reading("nvlinks", codeNVLinkFlapping, false, "")
	active := c.activeLinks()
	before := saved.LinksActive
	saved.LinksActive = api.Some(active)
	if before.Valid && active&^before.Value != 0 {
		saved.LinkCameUp = o.time
	}
	wentDown := before.Value &^ active
	if c.MIG.Value || e.isSettling() {
		wentDown = 0
	}

	earlier := saved.LinkDowns
	saved.LinkDowns = nil
	var flapping []int
	for link := range 64 {
		latest := earlier[link].after(wentDown>>link&1, o.time)
		if len(latest) == 0 {
			continue
		}
		if saved.LinkDowns == nil {
			saved.LinkDowns = map[int]downTimes{}
		}
		saved.LinkDowns[link] = latest
		if latest.isFlapping() {
			flapping = append(flapping, link)
		}
	}
	if flapping != nil {
		o.holds = true
		o.evidence = fmt.Sprintf("went down %d times or more in an hour: link %s", downsOfFlap, format.Ranges(flapping))
	}
	e.observe(o)
}
