package webpage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/render/sheet"
	"github.com/gpud/gpud/internal/suite"
)

// A bar is a speed against its limit. Percent is null if either is unknown.
type bar struct {
	Label, Rate, About string
	Percent            api.Optional[int]
	IsSlow             bool
}

// Length is how much of the track is filled, in percent.
func (b bar) Length() int {
	return min(b.Percent.Value, 100)
}

// barsOf gives a bar for each speed of a self-test, and for its clock. One that has a limit is shown even if it was not measured.
func barsOf(r *api.GPUReport) (bars []bar) {
	for _, s := range suite.Speeds {
		c := suite.CheckNamed(*r, s.Check)
		if _, isMeasured := c.Measurements[s.Key]; s.Name != "" && (isMeasured || s.Limit != "") {
			bars = append(bars, barOf(s, c, c.Measurements[s.Limit]))
		}
	}
	if c := suite.CheckNamed(*r, "sm"); c.Measurements[suite.SMClock] > 0 {
		clock := suite.Speed{Key: suite.SMClock, Name: "SM clock", LimitName: "maximum"}
		bars = append(bars, barOf(clock, c, float64(r.Load.MaxSMClockMHz)))
	}
	return bars
}

func barOf(s suite.Speed, c api.Check, limit float64) bar {
	// An older release does not say which of a check's speeds was slow.
	isSlow := slices.Contains(c.SlowMeasurements, s.Key) || c.Status == api.Warn && c.SlowMeasurements == nil
	rate, isMeasured := c.Measurements[s.Key]
	b := bar{Label: strings.ToUpper(s.Name[:1]) + s.Name[1:], IsSlow: isSlow, Percent: sheet.Percent(rate, limit)}
	if sheet.IsPlausible(rate) {
		b.Rate = format.Measurement(s.Key, rate)
	}
	switch {
	case c.Name == "":
		b.About = "Not measured: its check did not run."
	case !isMeasured && c.Status == api.Fail:
		b.About = "Not measured: its check failed first."
	case !isMeasured:
		b.About = "Not measured: its check could not time it."
	case b.Rate == "":
		b.About = "The saved value is " + outOfRange + "."
	case b.Percent.Valid:
		b.About = fmt.Sprintf("%d%% of the %s, %s", b.Percent.Value, limitName(s, c), format.Measurement(s.Key, limit))
	case s.LimitName != "":
		b.About = "Its limit is not known."
	}
	return b
}

func limitName(s suite.Speed, c api.Check) string {
	generation, width := c.Measurements[suite.LinkGeneration], c.Measurements[suite.LinkWidth]
	if s.OverLink && min(generation, width) >= 1 && max(generation, width) <= 64 {
		return fmt.Sprintf("Gen%.0f x%.0f %s", generation, width, s.LimitName)
	}
	return s.LimitName
}
