package harness

import (
	"slices"

	"github.com/gpud/gpud/kernels"
)

// PerSM is a named kernel for every SM.
type PerSM struct {
	Name string
	kernels.PerSM
}

func perSMBuffers(at Buffers) kernels.PerSMBuffers {
	return kernels.PerSMBuffers{Operands: at.In[0], ScalarOperands: at.In[1], Out: at.Out, Scratch: at.Scratch}
}

func (k PerSM) job(gpu kernels.GPU) Job {
	job := Job{
		Name: k.Name, Inputs: []Input{{Data: k.Operands}, {Data: k.ScalarOperands}},
		Answer: k.Answer(gpu), Operations: k.Operations(gpu), Timed: true,
		Plan: func(gpu kernels.GPU, at Buffers) kernels.Launch { return k.Launch(gpu, perSMBuffers(at)) },
	}
	if k.Link != nil {
		job.Link = func(gpu kernels.GPU, input []byte, at Buffers) error { return k.Link(gpu, input, perSMBuffers(at)) }
	}
	return job
}

// Vote is what a kernel showed of the SMs.
type Vote struct {
	Findings Findings
	// Results is what most SMs gave.
	Results []byte
	// Cycles holds the fewest that each SM was timed at.
	Cycles map[int]int
	// Schedulers is the fewest that any SM used.
	Schedulers int
	// Seconds is the length of the first launch.
	Seconds float64
}

func (v Vote) mostCycles() (most int) {
	for _, cycles := range v.Cycles {
		most = max(most, cycles)
	}
	return most
}

// OnEverySM runs each kernel until all SMs have been seen, and compares each SM's
// results with the host's answer and with the other SMs'.
func (h *Harness) OnEverySM(all ...PerSM) ([]Vote, error) {
	b, err := h.newPerSMBatch(all)
	if err != nil {
		return nil, err
	}
	return b.onEverySM(b.entries)
}

func (h *Harness) newPerSMBatch(all []PerSM) (*batch, error) {
	jobs := make([]Job, len(all))
	for i, k := range all {
		jobs[i] = k.job(h.GPU)
	}
	return h.newBatch(jobs)
}

// replace puts the same kernel with other steps or another salt in an entry's place.
func (b *batch) replace(e *entry, k PerSM) {
	e.Operations = k.Operations(b.harness.GPU)
	e.launch = k.Launch(b.harness.GPU, perSMBuffers(b.buffers(e)))
	e.runs = nil
}

func (b *batch) onEverySM(entries []*entry) (votes []Vote, err error) {
	h := b.harness
	pending := entries
	for round := 0; round < maxRounds && len(pending) > 0; round++ {
		if err := b.round(pending, round); err != nil {
			return nil, err
		}
		pending = slices.DeleteFunc(slices.Clone(pending), func(e *entry) bool { return e.broken() != "" || e.smsSeen() >= h.GPU.SMs })
	}

	votes = make([]Vote, len(entries))
	for i, e := range entries {
		if votes[i], err = b.vote(e); err != nil {
			return nil, err
		}
		h.failEarly(votes[i].Findings)
		if len(votes[i].Findings.SMs()) == 0 {
			continue
		}
		// With the slabs moved on, a fault either follows its SM or stays at its address.
		if err = b.round([]*entry{e}, len(e.runs)); err != nil {
			return nil, err
		}
		if votes[i], err = b.vote(e); err != nil {
			return nil, err
		}
	}
	return votes, nil
}

func (e *entry) smsSeen() int {
	var sms []int
	for _, r := range e.runs {
		sms = append(sms, r.sms...)
	}
	slices.Sort(sms)
	return len(slices.Compact(sms))
}
