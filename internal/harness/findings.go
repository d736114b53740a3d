package harness

import (
	"maps"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/suite"
)

// Finding is something wrong with one job.
type Finding struct {
	// Reason is ReasonWrongResult where the card is at fault. Any other leaves that open.
	Reason api.Reason
	Job    string
	What   string
	// SMs lists those known to have been wrong.
	SMs []int
}

// Findings is empty when all is well.
type Findings []Finding

func (f *Findings) wrong(job, what string, sms ...int) {
	*f = append(*f, Finding{api.ReasonWrongResult, job, what, sms})
}

// Wrong returns those that are the card's fault.
func (f Findings) Wrong() Findings {
	return slices.DeleteFunc(slices.Clone(f), func(x Finding) bool { return x.Reason != api.ReasonWrongResult })
}

// SMs lists every SM that is named, in order.
func (f Findings) SMs() []int {
	set := map[int]bool{}
	for _, finding := range f {
		for _, sm := range finding.SMs {
			set[sm] = true
		}
	}
	return sorted(set)
}

func sorted[V any](set map[int]V) []int {
	keys := slices.AppendSeq([]int{}, maps.Keys(set))
	slices.Sort(keys)
	return keys
}

// majority returns the value that more than half of the SMs gave, if there is one.
func majority[T comparable](bySM map[int]T) (winner T, ok bool) {
	return suite.Majority(slices.Collect(maps.Values(bySM)))
}
