// Package compare finds what stands out among many nodes' reports, and holds a node to a baseline.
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
	records    []*record
	json       jsonReader
	unreadable []Unreadable
	devices    int
	reports    int
	// otherLines counts those that are no part of a report, and firstOther quotes one.
	otherLines int
	firstOther string
}

// Skip records a source that could not be read.
func (f *Fleet) Skip(source, why string) {
	f.unreadable = append(f.unreadable, Unreadable{Origin{Source: source}, why})
}

// Compare judges all that has been read. The baseline may be nil, and an error means that it is of no node's model.
func (f *Fleet) Compare(baseline *Baseline) (Result, error) {
	r := Result{
		Schema: 1, Suspects: []Suspect{}, Failures: []Finding{}, DifferentBits: []Finding{}, SlowOutliers: []Finding{}, OtherOutliers: []Finding{},
		BelowBaseline: []Finding{}, Differences: []Difference{}, Speeds: []Spread{}, Temperatures: []Spread{},
		Unreadable: append([]Unreadable{}, f.unreadable...), Injected: []Origin{}, Notes: []string{},
	}
	if f.otherLines > 0 {
		r.note("left out %s that no report holds, starting with %q.", format.Count(f.otherLines, "line"), f.firstOther)
	}
	all := r.usable(f.records)
	sortRecords(all)
	nodes, repeats := groupByNode(all)
	newest := slices.DeleteFunc(slices.Clone(all), func(rec *record) bool { return repeats[rec] })
	if len(repeats) > 0 {
		r.note("%s had the kind, host and GPUs of a newer one. Only the newest gives speeds, versions and a status; the failures and bits of tests count from all.",
			format.Count(len(repeats), "report"))
	}
	r.NodeCount = len(nodes)
	for _, n := range nodes {
		r.GPUCount += n.inventory().cardCount()
	}

	if baseline != nil {
		if err := baseline.CheckModel(oneOfEachModel(newest)); err != nil {
			return Result{}, err
		}
		r.compareWithBaseline(baseline, nodes)
	}
	r.gatherFailures(all, nodes)
	r.compareBits(all)
	r.compareSpeeds(newest)
	r.compareHeat(newest)
	r.compareRoutes(newest)
	r.compareTraits(nodes)
	fewerGPUs := r.compareInventory(nodes)
	r.State = stateOf(nodes, all)

	findings := slices.Concat(r.Failures, r.DifferentBits, r.SlowOutliers, fewerGPUs, r.OtherOutliers, r.BelowBaseline)
	r.findSuspects(nodes, findings)
	r.judge(findings)
	return r, nil
}

// usable lists the records that are left out, each report once, and returns the rest.
func (r *Result) usable(records []*record) (rest []*record) {
	for i, rec := range records {
		isLaterPart := i > 0 && records[i-1].Origin == rec.Origin && records[i-1].kind != rec.kind
		switch {
		case !rec.mixed && !rec.injected:
			rest = append(rest, rec)
		case isLaterPart && records[i-1].mixed == rec.mixed && records[i-1].injected == rec.injected:
		case rec.mixed:
			r.Unreadable = append(r.Unreadable, Unreadable{rec.Origin, mixedOutput})
		default:
			r.Injected = append(r.Injected, rec.Origin)
		}
	}
	return rest
}

// sortRecords keeps the order in which nodes answer from showing in the result.
func sortRecords(records []*record) {
	slices.SortStableFunc(records, func(a, b *record) int { return cmp.Or(cmp.Compare(a.Host, b.Host), b.time.Compare(a.time)) })
}

// gatherFailures takes those of every test. A status adds what no test has said, and only while it is the node's newest.
func (r *Result) gatherFailures(records []*record, nodes []node) {
	type subject struct {
		node   int
		gpu    api.UUID
		reason api.Reason
	}
	subjectOf := func(f Finding) subject {
		if f.GPU == nil {
			return subject{f.node, "", f.Reason}
		}
		return subject{f.node, f.GPU.UUID, f.Reason}
	}
	said := map[subject]bool{}
	for _, rec := range records {
		if rec.kind != kindStatus {
			for _, f := range rec.failures() {
				said[subjectOf(f)] = true
				r.Failures = append(r.Failures, f)
			}
		}
	}
	for _, n := range nodes {
		if status := n.status(); status != nil {
			r.Failures = append(r.Failures, slices.DeleteFunc(status.failures(), func(f Finding) bool { return said[subjectOf(f)] })...)
		}
	}
	slices.SortStableFunc(r.Failures, worstFirst)
}

func (r *Result) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *Result) judge(findings []Finding) {
	worst := api.Outcome{Verdict: api.Healthy}
	for _, f := range findings {
		worst = health.Worst(worst, f.Outcome)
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
