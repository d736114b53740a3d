package checks

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/suite"
)

// rampUp is how long a card may take to raise its clock. A T4 rests at 585 of 1,590 MHz.
const rampUp = 2 * time.Second

// judgeClock warns of a clock that stays under half the card's maximum. It takes the best that
// the units have shown, and gives a card that is below that a light load, which no power cap slows.
func (r *run) judgeClock(hertz float64, light harness.PerSM, result *api.Check) error {
	const launch = 10 * time.Millisecond
	most := r.report.Load.MaxSMClockMHz
	isLow := func() bool { return r.report.SpeedsJudged && hertz < float64(most)*1e6/2 }
	for spent := 0.0; isLow() && spent < r.scaled(rampUp).Seconds(); {
		totals, err := r.Sustain(harness.Budget{Total: 2 * launch, LongestLaunch: launch}, light)
		if err != nil {
			return err
		}
		if totals[0].Findings != nil {
			totals[0].Findings.Report(result)
			return nil
		}
		hertz = max(hertz, totals[0].BestHertz)
		spent += totals[0].Seconds
	}

	megahertz := int(math.Round(hertz / 1e6))
	r.report.Load.SMClockMHz = megahertz
	measure(result, suite.SMClock, megahertz)
	result.Detail += fmt.Sprintf(", at %d MHz", megahertz)
	if most == 0 && r.report.SpeedsJudged {
		r.notCovered("the clock, whose maximum the driver does not give")
	}
	if isLow() {
		suite.FlagSlow(result, fmt.Sprintf("the clock stays at %d of %d MHz under light load%s", megahertz, most, r.clockReasons()), suite.SMClock)
	}
	return nil
}

// clockReasons says what the driver blames, or else where to look.
func (r *run) clockReasons() string {
	sample := api.BurnSample{Unavailable: map[string]api.Absence{}}
	r.Card.ReadLoad(&sample)
	const advice = ". See 'nvidia-smi -q -d CLOCK,PERFORMANCE'"
	if reasons := sample.Throttling.Value; len(reasons) > 0 {
		return " (the driver says " + strings.Join(reasons, " and ") + ")" + advice
	}
	return advice
}
