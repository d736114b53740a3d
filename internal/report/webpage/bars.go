package webpage

import (
	"fmt"
	"math"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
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

func memoryBars(r *api.GPUReport) []bar {
	c := suite.CheckNamed(*r, "memory")
	return []bar{
		barOf("Memory write", c, suite.WriteRate, suite.PinRate, "pin rate"),
		barOf("Memory read", c, suite.VerifyRate, suite.PinRate, "pin rate"),
	}
}

func linkBars(r *api.GPUReport) []bar {
	c := suite.CheckNamed(*r, "pcie")
	link := "link"
	if generation, width := c.Measurements["link_generation"], c.Measurements[suite.LinkWidth]; min(generation, width) >= 1 && max(generation, width) <= 64 {
		link = fmt.Sprintf("Gen%.0f x%.0f link", generation, width)
	}
	return []bar{barOf("PCIe to the GPU", c, suite.ToGPURate, suite.LinkRate, link), barOf("PCIe to the host", c, suite.ToHostRate, suite.LinkRate, link)}
}

func barOf(label string, c api.Check, key, limitKey, limitName string) bar {
	isRate := func(x float64) bool { return x >= 1e3 && x <= 1e15 }
	b := bar{Label: label, IsSlow: c.Status == api.Warn}
	rate, measured := c.Measurements[key]
	switch limit := c.Measurements[limitKey]; {
	case c.Name == "":
		b.About = "Not measured: its check did not run."
	case !measured && c.Status == api.Fail:
		b.About = "Not measured: its check failed first."
	case !measured:
		b.About = "Not measured: its check could not time it."
	case !isRate(rate):
		b.About = "The saved value is " + outOfRange + "."
	case !isRate(limit) || rate > 10*limit:
		b.Rate = format.Rate(rate)
		b.About = "Its limit is not known."
	default:
		b.Rate = format.Rate(rate)
		b.Percent = api.Some(int(math.Round(100 * rate / limit)))
		b.About = fmt.Sprintf("%d%% of the %s, %s", b.Percent.Value, limitName, format.Rate(limit))
	}
	return b
}

// leastShare gives the slower of a pair.
func leastShare(pair []bar) string {
	a, b := pair[0], pair[1]
	if !a.Percent.Valid || !b.Percent.Valid {
		return ""
	}
	return fmt.Sprint(min(a.Percent.Value, b.Percent.Value), "%")
}
