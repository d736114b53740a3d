package harness

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/kernels"
)

const (
	maxRounds = 12
	// smsToBlame outvote two faulty ones.
	smsToBlame = 5
)

// Twice runs each job until every block has run on two SMs, and compares the bits
// of those runs with each other and with the host's answer. Where they differ it
// runs the job on more SMs, to find the one that is wrong.
func (h *Harness) Twice(jobs []Job) (Findings, error) {
	b, err := h.newBatch(jobs)
	if err != nil {
		return nil, err
	}
	pending := b.entries
	for round := 0; round < maxRounds && len(pending) > 0; round++ {
		if err := b.round(pending, round); err != nil {
			return nil, err
		}
		if h.failure == nil {
			h.failEarly(b.disputes())
		}
		pending = slices.DeleteFunc(slices.Clone(b.entries), func(e *entry) bool {
			return e.settled(h.GPU.SMs) && !h.InjectionPending()
		})
	}

	// The GPU is idle meanwhile, so the host's part is spread over its cores.
	misses := make([]error, len(b.entries))
	var checking sync.WaitGroup
	for i, e := range b.entries {
		checking.Go(func() { misses[i] = e.Answer.Check(e.runs[0].output) })
	}
	findings := b.disputes()
	checking.Wait()

	for i, e := range b.entries {
		switch {
		case e.broken() != "" || !e.agrees():
		case misses[i] != nil:
			finding, err := b.explainMiss(e.Name, e.Answer, misses[i])
			if err != nil {
				return findings, err
			}
			findings = append(findings, finding)
		case !e.settled(h.GPU.SMs):
			findings = append(findings, Finding{api.ReasonSMUnseen, e.Name, "the GPU would not run it on a second SM", nil})
		}
	}
	return findings, nil
}

// disputes finds what is wrong without asking the host.
func (b *batch) disputes() (findings Findings) {
	for _, e := range b.entries {
		if why := e.broken(); why != "" {
			findings.wrong(e.Name, why)
		} else if !e.agrees() {
			findings.wrong(e.Name, "the same work gave different bits", e.outvoted()...)
		}
	}
	return findings
}

// explainMiss judges a result that every SM agrees on, and the host does not.
func (b *batch) explainMiss(job string, answer kernels.Answer, miss error) (Finding, error) {
	changed, err := b.inputsChanged()
	switch {
	case changed:
		return Finding{api.ReasonWrongResult, job, "its input changed on the way to the GPU or in its memory", nil}, err
	case answer.IsExact():
		return Finding{api.ReasonWrongResult, job, fmt.Sprintf("%v, on every SM that ran it", miss), nil}, err
	default:
		what := fmt.Sprintf("%v, alike on every SM that ran it. gpud's tolerance is the likely fault; please report it with the seed", miss)
		return Finding{api.ReasonOutOfTolerance, job, what, nil}, err
	}
}

func (e *entry) agrees() bool {
	return !slices.ContainsFunc(e.runs[1:], func(r run) bool { return !bytes.Equal(r.output, e.runs[0].output) })
}

// settled reports whether another run could tell nothing more.
func (e *entry) settled(smCount int) bool {
	if e.broken() != "" {
		return true
	}
	need := 2
	if !e.agrees() {
		need = smsToBlame
	}
	if len(e.runs) < need {
		return false
	}
	var sms []int
	for block := range e.launch.Blocks {
		sms = sms[:0]
		for _, r := range e.runs {
			if !slices.Contains(sms, r.sms[block]) {
				sms = append(sms, r.sms[block])
			}
		}
		if len(sms) < min(need, smCount) {
			return false
		}
	}
	return true
}

// outvoted lists the SMs that wrote a byte differently from most others.
func (e *entry) outvoted() []int {
	wrong := map[int]bool{}
	for offset, first := range e.runs[0].output {
		if !slices.ContainsFunc(e.runs, func(r run) bool { return r.output[offset] != first }) {
			continue
		}
		block := e.launch.Writer(offset)
		if block == kernels.NoOneBlock {
			continue
		}
		bySM := map[int]byte{}
		for _, r := range e.runs {
			bySM[r.sms[block]] = r.output[offset]
		}
		right, ok := majority(bySM)
		for _, r := range e.runs {
			if ok && r.output[offset] != right {
				wrong[r.sms[block]] = true
			}
		}
	}
	return sorted(wrong)
}
