package checks

import (
	"fmt"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/kernels"
)

// A part is a unit or a data type that has a status of its own within a check.
type part struct {
	name string
	// skip says why the part does not apply to a GPU, if it does not.
	skip     func(kernels.GPU) string
	censuses []kernels.Census
}

func fromArch(arch int) func(kernels.GPU) string {
	return func(gpu kernels.GPU) string {
		if gpu.Arch < arch {
			return fmt.Sprintf("needs compute capability %d.%d", arch/10, arch%10)
		}
		return ""
	}
}

// onEverySM runs the parts that apply, and returns the names of those that pass.
func (r *run) onEverySM(parts []part) (result api.Check, passed []string, err error) {
	var censuses []harness.Census
	for _, p := range parts {
		for _, c := range p.censuses {
			if p.skip(r.GPU) == "" {
				censuses = append(censuses, harness.Census{Name: p.name, Census: c})
			}
		}
	}
	polls, err := r.OnEverySM(censuses...)
	if err != nil {
		return result, nil, err
	}

	result = suite.Passed("")
	var all harness.Findings
	for _, p := range parts {
		own := suite.Skipped(p.skip(r.GPU))
		if own.Detail == "" {
			var findings harness.Findings
			for range p.censuses {
				findings, polls = append(findings, polls[0].Findings...), polls[1:]
			}
			own, all = suite.Passed(""), append(all, findings...)
			findings.Report(&own)
		}
		if own.Status == api.Pass {
			passed = append(passed, p.name)
		}
		result.Parts = append(result.Parts, api.Part{Name: p.name, Status: own.Status, Detail: own.Detail})
	}
	all.Report(&result)
	return result, passed, nil
}
