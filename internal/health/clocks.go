package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpud/gpud/api"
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

// checkLockedClock warns only beside cards of its model that are under load too, since idle ones may be locked as well.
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
		for _, peer := range e.sameModelAs(&c) {
			if peer.UUID != c.UUID && peer.isUnderLoad() && peer.sample.SMClockMHz.Valid {
				others = append(others, peer.sample.SMClockMHz.Value)
			}
		}
	}
	isSlower := others != nil && float64(clock) < suite.SiblingFraction*float64(suite.Median(others))

	differs := c.reading("sm_clock_mhz", codeLockedClockDiffers, isSlower, evidence)
	if c.isUnderLoad() && (!isHeld || others != nil) || !e.isReported(differs) {
		e.observe(differs)
	}
	locked := c.reading("sm_clock_mhz", codeClockLocked, isHeld && !isSlower && !e.isReported(differs), evidence)
	if c.isUnderLoad() || !e.isReported(locked) {
		e.observe(locked)
	}
}

const hardwareSlowdowns = nvml.ClocksHardwareSlowdown | nvml.ClocksHardwareThermal | nvml.ClocksPowerBrake

// checkClocks ignores the software power cap, under which every loaded GPU runs.
func (e *evaluator) checkClocks(c card) {
	if !c.sample.ThrottlingMask.Valid {
		return
	}
	mask := c.sample.ThrottlingMask.Value
	evidence := fmt.Sprintf("throttling_mask is %#x", mask)
	if t := c.sample.TemperatureCelsius; t.Valid {
		evidence += fmt.Sprintf(" at %d C", t.Value)
	}
	var later uint64
	if i := slices.IndexFunc(e.Later, func(s api.Sample) bool { return s.UUID == c.UUID && s.Problem == nil }); i >= 0 {
		later = e.Later[i].ThrottlingMask.Value
	}
	isSustained := false
	for _, code := range []string{codePowerBrake, codeOverheating, codeSlowdown} {
		o := c.reading("throttling_mask", code, slices.Contains(slowdownsOf(mask), code), evidence)
		o.isConfirmed = slices.Contains(slowdownsOf(later), code)
		e.observe(o)
		isSustained = isSustained || e.stands(code, c.ref())
	}
	if isSustained {
		e.end(codeBriefSlowdown, c.ref())
	}
	e.observe(c.reading("throttling_mask", codeBriefSlowdown, mask&hardwareSlowdowns != 0 && !isSustained, evidence))
}

// slowdownsOf returns the codes that a mask would raise if it lasted.
func slowdownsOf(mask uint64) (codes []string) {
	if mask&nvml.ClocksPowerBrake != 0 {
		codes = append(codes, codePowerBrake)
	}
	// Some cards flag software thermal slowdown whenever they idle.
	if mask&nvml.ClocksHardwareThermal != 0 || mask&(nvml.ClocksSoftwareThermal|nvml.ClocksIdle) == nvml.ClocksSoftwareThermal {
		codes = append(codes, codeOverheating)
	}
	if mask&hardwareSlowdowns == nvml.ClocksHardwareSlowdown {
		codes = append(codes, codeSlowdown)
	}
	return codes
}

// NeedsLaterSample reports whether a single check has met a slowdown by the hardware, and should fill in [Snapshot.Later].
func NeedsLaterSample(samples []api.Sample) bool {
	return slices.ContainsFunc(samples, func(s api.Sample) bool { return s.Problem == nil && s.ThrottlingMask.Value&hardwareSlowdowns != 0 })
}
