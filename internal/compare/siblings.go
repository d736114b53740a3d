package compare

import (
	"fmt"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/suite"
)

// A sibling is one GPU's result of a check that others of its model also ran.
type sibling struct {
	gpu   *api.GPUReport
	check *api.Check
}

// families groups the checks that found no wrong result, by model and check.
func families(gpus []api.GPUReport) map[[2]string][]sibling {
	groups := map[[2]string][]sibling{}
	for i := range gpus {
		for j := range gpus[i].Checks {
			g, c := &gpus[i], &gpus[i].Checks[j]
			if g.Name.Valid && (c.Status == api.Pass || c.Status == api.Warn) {
				key := [2]string{g.Name.Value, c.Name}
				groups[key] = append(groups[key], sibling{g, c})
			}
		}
	}
	return groups
}

// SiblingDigests names a GPU whose bits differ from most of its model's. Without
// a majority it cannot tell which are wrong.
func SiblingDigests(gpus []api.GPUReport) {
	for _, family := range families(gpus) {
		// A card votes once for a digest, however many MIG instances it has.
		votes, voters := map[string]int{}, map[string]bool{}
		for _, s := range family {
			if voter := fmt.Sprint(s.gpu.Index, " ", s.check.Digest); !voters[voter] {
				voters[voter] = true
				votes[s.check.Digest]++
			}
		}
		most := 0
		for _, count := range votes {
			most = max(most, count)
		}
		for _, s := range family {
			switch {
			case votes[s.check.Digest] == len(voters):
			case 2*most <= len(voters):
				suite.Flag(s.check, api.ReasonGPUsDisagree, fmt.Sprintf(
					"the %d GPUs of this model disagree, with no majority. Compare their digests with another node's, using the same --seed", len(voters)))
			case votes[s.check.Digest] < most:
				suite.Flag(s.check, api.ReasonWrongResult, fmt.Sprintf("its bits differ from those of %d other GPUs of this model, which agree", most))
			}
		}
	}
}

var siblingSpeeds = []struct{ key, what string }{
	{suite.WriteRate, "writing"},
	{suite.VerifyRate, "reading"},
	{suite.TensorRate, "the tensor rate"},
	{suite.ToGPURate, "copying to the GPU"},
	{suite.ToHostRate, "copying to the host"},
}

// SiblingSpeeds warns of a GPU that is well behind the median of the others of its
// model. Copies are compared only between like links and like host memory.
func SiblingSpeeds(gpus []api.GPUReport) {
	for _, family := range families(gpus) {
		family = slices.DeleteFunc(family, func(s sibling) bool { return !s.gpu.SpeedsJudged })
		for _, s := range family {
			for _, speed := range siblingSpeeds {
				own, others := s.check.Measurements[speed.key], s.othersSpeeds(family, speed.key)
				if own > 0 && len(others) > 0 && own < suite.SiblingFraction*suite.Median(others) {
					suite.Flag(s.check, api.ReasonSlow, fmt.Sprintf(
						"%s is %.0f%% behind the other GPUs of this model", speed.what, 100*(1-own/suite.Median(others))))
				}
			}
		}
	}
}

func (s sibling) othersSpeeds(family []sibling, key string) (values []float64) {
	link, onPCIe := s.check.Measurements[suite.LinkRate]
	if !onPCIe && (key == suite.ToGPURate || key == suite.ToHostRate) {
		return nil
	}
	for _, other := range family {
		theirs := other.check.Measurements
		alike := theirs[suite.LinkRate] == link && theirs[suite.FarMemory] == s.check.Measurements[suite.FarMemory]
		if value := theirs[key]; other != s && value > 0 && alike {
			values = append(values, value)
		}
	}
	return values
}
