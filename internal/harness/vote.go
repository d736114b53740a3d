package harness

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/kernels"
)

// A ballot is the results that one SM gave, once.
type ballot struct {
	sm, slab int
	results  string
}

func (b *batch) vote(e *entry) (Vote, error) {
	slabBytes := e.launch.OutputBytes / e.launch.Blocks
	v := Vote{Cycles: make(map[int]int, e.launch.Blocks), Schedulers: 4, Seconds: e.runs[0].seconds}
	if why := e.broken(); why != "" {
		v.Findings.wrong(e.Name, why)
		return v, nil
	}
	ballots := make([]ballot, 0, len(e.runs)*e.launch.Blocks)
	var results string
	for _, r := range e.runs {
		for block, sm := range r.sms {
			slab, ok := kernels.ReadSlab(r.output[block*slabBytes:][:slabBytes])
			if !ok {
				v.Findings.wrong(e.Name, "a warp left no sign of having run", sm)
				continue
			}
			// Like results share one string, which makes them quick to compare.
			if results != string(slab.Results) {
				results = string(slab.Results)
			}
			ballots = append(ballots, ballot{sm, block, results})
			v.Schedulers = min(v.Schedulers, slab.Schedulers)
			if fewest, timed := v.Cycles[sm]; !timed || slab.Cycles < fewest {
				v.Cycles[sm] = slab.Cycles
			}
		}
	}
	err := b.count(e, ballots, &v)
	if seen := e.smsSeen(); seen < b.harness.GPU.SMs {
		what := fmt.Sprintf("only %d of %d SMs took work. Test again with MPS and other limits on SMs turned off", seen, b.harness.GPU.SMs)
		v.Findings = append(v.Findings, Finding{api.ReasonSMUnseen, e.Name, what, nil})
	}
	return v, err
}

// count lets the host judge first. The SMs that it finds right then judge each other.
func (b *batch) count(e *entry, ballots []ballot, v *Vote) error {
	// The GPU waits meanwhile, so the usual case takes no maps.
	isUnanimous := len(ballots) > 0 && !slices.ContainsFunc(ballots, func(cast ballot) bool { return cast.results != ballots[0].results })
	if isUnanimous && e.Answer.Check([]byte(ballots[0].results)) == nil {
		v.Results = []byte(ballots[0].results)
		return nil
	}

	misses := map[string]error{}
	bySM := map[int]string{}
	for _, cast := range ballots {
		miss, judged := misses[cast.results]
		if !judged {
			miss = e.Answer.Check([]byte(cast.results))
			misses[cast.results] = miss
		}
		if miss == nil {
			bySM[cast.sm] = cast.results
		}
	}
	if len(bySM) == 0 && len(misses) == 1 {
		miss := misses[ballots[0].results]
		if e.Answer.IsExact() {
			miss = errors.New("the result is not the host's") // digests mean nothing to a reader
		}
		finding, err := b.explainMiss(e.Name, e.Answer, miss)
		v.Findings = append(v.Findings, finding)
		return err
	}

	right, agreed := majority(bySM)
	v.Results = []byte(right)
	isWrong := func(cast ballot) bool { return misses[cast.results] != nil || agreed && cast.results != right }
	switch wrong := blame(ballots, isWrong); {
	case len(wrong) > 0:
		v.Findings.wrong(e.Name, "wrong result", wrong...)
	case slices.ContainsFunc(ballots, isWrong):
		v.Findings.wrong(e.Name, "wrong result at one place in memory, whichever SM wrote it")
	case len(misses) > 1:
		v.Findings.wrong(e.Name, "the SMs disagree, and none has a majority")
	}
	return nil
}

// blame lists the SMs that were wrong, but not one that was right elsewhere and wrong
// only in a slab where other SMs were too.
func blame(ballots []ballot, isWrong func(ballot) bool) []int {
	everRight := map[int]bool{}
	wrongIn := map[int]int{}
	rightIn := map[int]bool{}
	for _, cast := range ballots {
		if isWrong(cast) {
			wrongIn[cast.slab]++
		} else {
			everRight[cast.sm] = true
			rightIn[cast.slab] = true
		}
	}
	wrong := map[int]bool{}
	for _, cast := range ballots {
		if badPlace := wrongIn[cast.slab] > 1 && !rightIn[cast.slab]; isWrong(cast) && (!badPlace || !everRight[cast.sm]) {
			wrong[cast.sm] = true
		}
	}
	return sorted(wrong)
}
