// Package compare finds what stands out among many nodes' self-test reports.
package compare

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/health"
)

// Fleet gathers reports, and keeps of each only what is compared. Its zero value is ready for use.
type Fleet struct {
	nodes      []*node
	unreadable []Unreadable
	devices    int
	keptBytes  int
	// otherLines counts those that are no part of a report, and firstOther quotes one.
	otherLines int
	firstOther string
}

// Skip records a source that could not be read.
func (f *Fleet) Skip(source, why string) {
	f.unreadable = append(f.unreadable, Unreadable{Origin{Source: source}, why})
}

// Compare judges all that has been read.
func (f *Fleet) Compare() Result {
	r := Result{
		Schema: 1, Failures: []Finding{}, DifferentBits: []Finding{}, SlowOutliers: []Finding{}, Differences: []Difference{},
		Speeds: []Spread{}, Unreadable: append([]Unreadable{}, f.unreadable...), Injected: []Origin{}, Notes: []string{},
	}
	if f.otherLines > 0 {
		r.note("left out %s that no report holds, starting with %q.", format.Count(f.otherLines, "line"), f.firstOther)
	}
	var all []*node
	for _, n := range f.nodes {
		switch {
		case n.mixed:
			r.Unreadable = append(r.Unreadable, Unreadable{n.Origin, mixedOutput})
		case n.injected:
			r.Injected = append(r.Injected, n.Origin)
		default:
			all = append(all, n)
		}
	}
	// Nodes answer in any order, which must not show in the result.
	slices.SortStableFunc(all, func(a, b *node) int { return cmp.Or(cmp.Compare(a.Host, b.Host), b.time.Compare(a.time)) })
	newest := withoutRepeats(all)
	if repeats := len(all) - len(newest); repeats > 0 {
		r.note("%s had the host and GPUs of a newer one. Only the newest gives speeds and versions; failures and bits count from all.",
			format.Count(repeats, "report"))
	}
	for _, n := range all {
		r.Failures = append(r.Failures, n.failures()...)
	}
	slices.SortStableFunc(r.Failures, worstFirst)
	for _, n := range newest {
		r.NodeCount++
		r.GPUCount += n.cardCount()
	}
	r.compareBits(all)
	r.compareSpeeds(newest)
	r.compareInventory(newest)
	r.judge()
	return r
}

// withoutRepeats keeps each node's first report. The name alone does not tell nodes
// apart, since containers may share one.
func withoutRepeats(nodes []*node) (firsts []*node) {
	seen := map[string]bool{}
	for _, n := range nodes {
		key := []byte(n.Host)
		for _, g := range n.gpus {
			key = append(append(key, 0), g.UUID...)
		}
		if !seen[string(key)] {
			seen[string(key)], firsts = true, append(firsts, n)
		}
	}
	return firsts
}

func worstFirst(a, b Finding) int {
	switch {
	case a.Verdict.WorseThan(b.Verdict):
		return -1
	case b.Verdict.WorseThan(a.Verdict):
		return 1
	}
	return 0
}

func (r *Result) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *Result) judge() {
	worst := api.Outcome{Verdict: api.Healthy}
	for _, f := range slices.Concat(r.Failures, r.DifferentBits, r.SlowOutliers) {
		worst = health.Worst(worst, f.Outcome)
	}
	for _, d := range r.Differences {
		worst = health.Worst(worst, api.Outcome{Verdict: d.Verdict, Reason: d.Reason})
	}
	if len(r.Unreadable) > 0 {
		worst = health.Worst(worst, api.Outcome{Verdict: api.Unknown, Reason: reasonUnreadable})
	}
	if r.NodeCount == 0 {
		worst = health.Worst(worst, api.Outcome{Verdict: api.Unknown, Reason: api.ReasonNothingTested})
	}
	r.Verdict, r.Reason = worst.Verdict, worst.Reason
	if !slices.Contains([]api.Verdict{api.Healthy, api.Degraded, api.Unhealthy}, r.Verdict) {
		r.Verdict = api.Unknown // as a verdict from a later release ranks
	}
}

// mostCommon breaks a tie in favour of the lowest value, so that runs agree.
func mostCommon(votes map[string]int) (winner string, most int) {
	for value, count := range votes {
		if count > most || count == most && value < winner {
			winner, most = value, count
		}
	}
	return winner, most
}
