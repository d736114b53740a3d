package harness

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/kernels"
)

// Census is a named piece of work for every SM.
type Census struct {
	Name string
	kernels.Census
	Timed bool
}

// Poll is what a census showed.
type Poll struct {
	Findings Findings
	// Results is what most SMs gave.
	Results []byte
	// Cycles holds the fewest that each SM was timed at.
	Cycles map[int]int
	// Schedulers is the fewest that any SM used.
	Schedulers int
	// Seconds is set if the census was timed.
	Seconds float64
}

// OnEverySM runs each census until all SMs have been seen, and compares each SM's
// results with the host's answer and with the other SMs'.
func (r *Harness) OnEverySM(censuses ...Census) ([]Poll, error) {
	jobs := make([]Job, len(censuses))
	for i, c := range censuses {
		jobs[i] = Job{
			Name: c.Name, Inputs: []Input{{Data: c.Operands}}, Answer: c.Answer(r.GPU), Timed: c.Timed,
			Plan: func(gpu kernels.GPU, at Buffers) kernels.Launch { return c.Launch(gpu, at.Out, at.In[0]) },
		}
	}
	b, err := r.newBatch(jobs)
	if err != nil {
		return nil, err
	}
	pending := b.entries
	for round := 0; round < maxRounds && len(pending) > 0; round++ {
		if err := b.round(pending, round); err != nil {
			return nil, err
		}
		pending = slices.DeleteFunc(slices.Clone(pending), func(e *entry) bool { return e.broken() != "" || e.smsSeen() >= r.GPU.SMs })
	}

	polls := make([]Poll, len(censuses))
	for i, e := range b.entries {
		if polls[i], err = b.poll(e, censuses[i].SlabBytes()); err != nil {
			return nil, err
		}
		r.failEarly(polls[i].Findings)
		if len(polls[i].Findings.SMs()) == 0 {
			continue
		}
		// With the slabs moved on, a fault either follows its SM or stays at its address.
		if err = b.round([]*entry{e}, len(e.runs)); err != nil {
			return nil, err
		}
		if polls[i], err = b.poll(e, censuses[i].SlabBytes()); err != nil {
			return nil, err
		}
	}
	return polls, nil
}

func (e *entry) smsSeen() int {
	seen := map[int]bool{}
	for _, r := range e.runs {
		for _, sm := range r.sms {
			seen[sm] = true
		}
	}
	return len(seen)
}

// A ballot is the results that one SM gave, once.
type ballot struct {
	sm, slab int
	results  string
}

func (b *batch) poll(e *entry, slabBytes int) (Poll, error) {
	p := Poll{Cycles: map[int]int{}, Schedulers: 4, Seconds: e.runs[0].seconds}
	if why := e.broken(); why != "" {
		p.Findings.wrong(e.Name, why)
		return p, nil
	}
	var ballots []ballot
	for _, r := range e.runs {
		for block, sm := range r.sms {
			slab, ok := kernels.ReadSlab(r.output[block*slabBytes:][:slabBytes])
			if !ok {
				p.Findings.wrong(e.Name, "a warp left no sign of having run", sm)
				continue
			}
			ballots = append(ballots, ballot{sm, block, string(slab.Results)})
			p.Schedulers = min(p.Schedulers, slab.Schedulers)
			if fewest, timed := p.Cycles[sm]; !timed || slab.Cycles < fewest {
				p.Cycles[sm] = slab.Cycles
			}
		}
	}
	err := b.count(e, ballots, &p)
	if seen := e.smsSeen(); seen < b.rig.GPU.SMs {
		what := fmt.Sprintf("only %d of %d SMs took work. Test again with MPS and other limits on SMs turned off", seen, b.rig.GPU.SMs)
		p.Findings = append(p.Findings, Finding{api.ReasonSMUnseen, e.Name, what, nil})
	}
	return p, err
}

// count lets the host judge first. The SMs that it finds right then judge each other.
func (b *batch) count(e *entry, ballots []ballot, p *Poll) error {
	misses := map[string]error{}
	bySM := map[int]string{}
	for _, vote := range ballots {
		miss, judged := misses[vote.results]
		if !judged {
			miss = e.Answer.Check([]byte(vote.results))
			misses[vote.results] = miss
		}
		if miss == nil {
			bySM[vote.sm] = vote.results
		}
	}
	if len(bySM) == 0 && len(misses) == 1 {
		miss := misses[ballots[0].results]
		if e.Answer.IsExact() {
			miss = errors.New("the result is not the host's") // digests mean nothing to a reader
		}
		finding, err := b.explainMiss(e.Name, e.Answer, miss)
		p.Findings = append(p.Findings, finding)
		return err
	}

	right, agreed := majority(bySM)
	p.Results = []byte(right)
	isWrong := func(vote ballot) bool { return misses[vote.results] != nil || agreed && vote.results != right }
	switch wrong := blame(ballots, isWrong); {
	case len(wrong) > 0:
		p.Findings.wrong(e.Name, "wrong result", wrong...)
	case slices.ContainsFunc(ballots, isWrong):
		p.Findings.wrong(e.Name, "wrong result at one place in memory, whichever SM wrote it")
	case len(misses) > 1:
		p.Findings.wrong(e.Name, "the SMs disagree, and none has a majority")
	}
	return nil
}

// blame lists the SMs that were wrong, but not one that was right elsewhere and wrong
// only in a slab where other SMs were too.
func blame(ballots []ballot, isWrong func(ballot) bool) []int {
	everRight, wrongIn, rightIn := map[int]bool{}, map[int]int{}, map[int]bool{}
	for _, vote := range ballots {
		if isWrong(vote) {
			wrongIn[vote.slab]++
		} else {
			everRight[vote.sm], rightIn[vote.slab] = true, true
		}
	}
	wrong := map[int]bool{}
	for _, vote := range ballots {
		if badPlace := wrongIn[vote.slab] > 1 && !rightIn[vote.slab]; isWrong(vote) && (!badPlace || !everRight[vote.sm]) {
			wrong[vote.sm] = true
		}
	}
	return sorted(wrong)
}
