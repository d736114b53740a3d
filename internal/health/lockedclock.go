package health

import (
	"cmp"
	"fmt"

	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/suite"
)

// isClockHeld reports whether a setting, and nothing else, keeps the clock well under its default.
// NVML has no call that reads locked clocks, so this is how they show.
func (c *card) isClockHeld() bool {
	s := &c.sample
	best := cmp.Or(s.DefaultApplicationClockMHz.Value, c.MaxSMClockMHz.Value)
	return s.ThrottlingMask.Value == nvml.ClocksSetting && float64(s.SMClockMHz.Value) < suite.SiblingFraction*float64(best)
}

// checkLockedClock warns only beside like cards that are under load too, since idle ones may be locked as well.
func (e *evaluator) checkLockedClock(c card) {
	if !c.sample.SMClockMHz.Valid || !c.sample.ThrottlingMask.Valid {
		return
	}
	clock := c.sample.SMClockMHz.Value
	isHeld := c.isUnderLoad() && c.isClockHeld()
	var others []int
	evidence := ""
	if isHeld {
		evidence = fmt.Sprintf("a setting holds the SM clock at %d MHz under load", clock)
		for _, peer := range e.likeOf(&c) {
			if peer.UUID != c.UUID && peer.isUnderLoad() && peer.sample.SMClockMHz.Valid {
				others = append(others, peer.sample.SMClockMHz.Value)
			}
		}
	}
	isBehind := others != nil && float64(clock) < suite.SiblingFraction*float64(suite.Median(others))

	differs := c.reading("sm_clock_mhz", codeLockedClockDiffers, isBehind, evidence)
	if c.isUnderLoad() && (!isHeld || others != nil) || !e.isReported(differs) {
		e.observe(differs)
	}
	locked := c.reading("sm_clock_mhz", codeClockLocked, isHeld && !isBehind && !e.isReported(differs), evidence)
	if c.isUnderLoad() || !e.isReported(locked) {
		e.observe(locked)
	}
}
