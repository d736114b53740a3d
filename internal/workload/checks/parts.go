package checks

import (
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/kernels"
)

// partsResult is a check that is made of parts.
type partsResult struct {
	api.Check
	// passed names the parts that did, in order.
	passed []string
	// rates holds each part's best, in operations a second.
	rates map[string]float64
	// hertz is the best clock of any part.
	hertz float64
}

// budget shares a check's GPU time out among its parts. quick is that time at the quick level.
func (r *run) budget(quick time.Duration, parts int) harness.Budget {
	// This makes the quick level's 31 ms in all into 200.
	const standardPercent = 645
	const shortLaunch = time.Millisecond
	b := harness.Budget{Total: quick / time.Duration(parts), LongestLaunch: shortLaunch}
	if r.measuresSpeed() {
		b.Total = b.Total * standardPercent / 100
	}
	if !r.Gentle && !r.shared {
		// So that a rate is the better of two launches.
		b.LongestLaunch = max(shortLaunch, b.Total*6/10)
	}
	return b
}

// runParts runs the parts that the GPU has on every SM, each for its share of the time.
func (r *run) runParts(parts []kernels.Part, quick time.Duration) (partsResult, error) {
	present := slices.DeleteFunc(slices.Clone(parts), func(p kernels.Part) bool { return p.Missing(r.GPU) != "" })
	var work []harness.PerSM
	for _, p := range present {
		for _, k := range p.Kernels {
			work = append(work, harness.PerSM{Name: p.Name, PerSM: k})
		}
	}
	totals, err := r.Sustain(r.budget(quick, len(present)), work...)
	if err != nil {
		return partsResult{}, err
	}

	result := partsResult{Check: suite.Passed(""), rates: map[string]float64{}}
	var all harness.Findings
	for _, p := range parts {
		if why := p.Missing(r.GPU); why != "" {
			result.Parts = append(result.Parts, api.Part{Name: p.Name, Status: api.Skip, Detail: why})
			continue
		}
		all = append(all, result.add(p.Name, totals[:len(p.Kernels)])...)
		totals = totals[len(p.Kernels):]
	}
	all.Report(&result.Check)
	return result, nil
}

// add records a part that has run, and returns its findings.
func (p *partsResult) add(name string, totals []harness.Totals) (findings harness.Findings) {
	part := api.Part{Name: name}
	for _, t := range totals {
		findings = append(findings, t.Findings...)
		part.VerifiedOperations += t.Operations
		part.GPUSeconds += t.Seconds
		p.rates[name] = max(p.rates[name], t.BestRate)
		p.hertz = max(p.hertz, t.BestHertz)
	}
	own := suite.Passed("")
	findings.Report(&own)
	part.Status = own.Status
	part.Detail = own.Detail
	if part.Status == api.Pass {
		p.passed = append(p.passed, name)
	} else {
		part.VerifiedOperations = 0
	}
	p.Parts = append(p.Parts, part)
	return findings
}
