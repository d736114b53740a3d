package sheet

import (
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/suite"
)

// Caveat says which of the tested GPUs' speeds were not judged, or returns "".
func Caveat(gpus []api.GPUReport) string {
	var tested, left []int
	for _, g := range gpus {
		if len(g.Checks) == 0 {
			continue
		}
		tested = append(tested, g.Index)
		if !g.SpeedsJudged || !suite.HasSpeeds(g) {
			left = append(left, g.Index)
		}
	}
	switch {
	case len(left) > 0 && len(left) == len(tested):
		return "speed not judged"
	case len(left) > 0:
		return "speed not judged on " + format.GPUs(left)
	case !slices.ContainsFunc(gpus, hasUnjudgedTensorRate):
		return ""
	case len(tested) == 1: // a tensor rate has no limit of the card's own
		return "tensor rate not judged without a baseline"
	default:
		return "tensor rates judged only against each other"
	}
}

// hasUnjudgedTensorRate is also true where there was a baseline, but it had no comparable figure.
func hasUnjudgedTensorRate(g api.GPUReport) (isUnjudged bool) {
	for _, s := range suite.Speeds {
		if s.Key != suite.TensorRate || suite.CheckNamed(g, s.Check).Measurements[s.Key] == 0 {
			continue
		}
		isCompared := func(p api.Part) bool { return p.Name == s.ID() && p.Status != api.Skip }
		if slices.ContainsFunc(g.Checks, func(c api.Check) bool {
			return c.Name == suite.BaselineCheck && slices.ContainsFunc(c.Parts, isCompared)
		}) {
			return false
		}
		isUnjudged = true
	}
	return isUnjudged
}
