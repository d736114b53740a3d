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

// siblingGroups groups the checks that found no wrong result, by model and check.
func siblingGroups(gpus []api.GPUReport) map[[2]string][]sibling {
	groups := map[[2]string][]sibling{}
	for i := range gpus {
		for j := range gpus[i].Checks {
			g := &gpus[i]
			c := &g.Checks[j]
			if g.Name.Valid && suite.IsCorrect(c.Status) {
				key := [2]string{g.Name.Value, c.Name}
				groups[key] = append(groups[key], sibling{g, c})
			}
		}
	}
	return groups
}

// SiblingDigests flags a GPU whose bits differ from most of its model's on the node.
func SiblingDigests(gpus []api.GPUReport) {
	for _, group := range siblingGroups(gpus) {
		var v vote
		for _, s := range group {
			v.add(ballotOf("", s.gpu.Identity, s.check.Digest))
		}
		for _, s := range group {
			switch reason := v.judge(s.check.Digest); reason {
			case api.ReasonGPUsDisagree:
				suite.Flag(s.check, reason, fmt.Sprintf(
					"the %d GPUs of this model disagree, with no majority. Compare their digests with another node's, using the same --seed", v.voters()))
			case api.ReasonWrongResult:
				suite.Flag(s.check, reason, fmt.Sprintf("its bits differ from those of %d other GPUs of this model, which agree", v.most()))
			}
		}
	}
}

// SiblingSpeeds flags a GPU that is well behind the median of the others of its model on the node.
func SiblingSpeeds(gpus []api.GPUReport) {
	for _, group := range siblingGroups(gpus) {
		flagNarrowLinks(group)
		speeds := make([][]speed, len(group))
		for i, s := range group {
			if s.gpu.SpeedsJudged {
				speeds[i] = appendSpeeds(nil, s.check, nil)
			}
		}
		for i, s := range group {
			others := slices.Concat(slices.Concat(speeds[:i], speeds[i+1:])...)
			for _, own := range speeds[i] {
				if median := medianOfLike(own, others); own.value < leastShare(own)*median {
					suite.FlagSlow(s.check, fmt.Sprintf(
						"the %s is %.0f%% behind the other GPUs of this model", own.kind.Name, 100*(1-own.value/median)), own.kind.Key)
				}
			}
		}
	}
}

// flagNarrowLinks judges a link whose slot is hidden by the widest of its model.
func flagNarrowLinks(group []sibling) {
	widest := 0.0
	for _, s := range group {
		widest = max(widest, s.check.Measurements[suite.LinkWidth])
	}
	for _, s := range group {
		width := s.check.Measurements[suite.LinkWidth]
		if s.gpu.SpeedsJudged && width > 0 && width < widest && s.check.Measurements[suite.SlotWidth] == 0 {
			detail := fmt.Sprintf("the link stays at x%.0f under load, where another GPU of this model has x%.0f", width, widest)
			suite.FlagSlow(s.check, detail, suite.ToGPURate, suite.ToHostRate)
		}
	}
}

// leastShare is how much of its siblings' speed a sound card reaches.
func leastShare(s speed) float64 {
	return min(suite.SiblingFraction, 1-class{method: s.method}.margin())
}

// medianOfLike returns 0 if none of the others can be compared with own.
func medianOfLike(own speed, others []speed) float64 {
	var values []float64
	for _, other := range others {
		if other.method == own.method {
			values = append(values, other.value)
		}
	}
	if values == nil {
		return 0
	}
	return suite.Median(values)
}
