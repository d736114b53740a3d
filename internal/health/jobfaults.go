package health

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/kernlog"
)

const (
	// FaultWindow is how long a job's fault counts against its card, and the least time between the deep tests that such faults start.
	FaultWindow = 24 * time.Hour
	// maxFaultsKept is for each card.
	maxFaultsKept = 64
)

// JobFaults remembers the faults of jobs, to tell a bad card from a bad job. The zero value is ready.
// Its methods change nothing that they are given. It names users and programs, so store it in private.
type JobFaults struct {
	Faults []jobFault `json:"faults,omitempty"`
	// DeepTested holds when each card last had a deep test.
	DeepTested map[api.UUID]time.Time `json:"deep_tested,omitempty"`
}

type jobFault struct {
	kernlog.JobFault
	IsJudged bool `json:"judged,omitempty"`
}

// With adds a fault, or a further part of the last on its card.
func (j JobFaults) With(next kernlog.JobFault) JobFaults {
	isOnCard := func(f jobFault) bool { return identity.SameCard(f.Card, next.Card) }
	j.Faults = slices.Clone(j.Faults)
	count := 0
	for i, f := range slices.Backward(j.Faults) {
		if !isOnCard(f) {
			continue
		}
		count++
		if count == 1 && j.Faults[i].Absorb(next) {
			j.Faults[i].IsJudged = false
			return j
		}
	}
	if !next.HasException {
		return j
	}
	if count >= maxFaultsKept {
		oldest := slices.IndexFunc(j.Faults, isOnCard)
		j.Faults = slices.Delete(j.Faults, oldest, oldest+1)
	}
	j.Faults = slices.DeleteFunc(j.Faults, func(f jobFault) bool { return f.IsJudged && next.Clock.Sub(f.Clock) > FaultWindow })
	j.Faults = append(j.Faults, jobFault{JobFault: next})
	return j
}

// Judge returns the findings as they are after the faults that have ended by now. One
// that is still being logged may yet turn out to have hit other SMs.
func (j JobFaults) Judge(findings []api.Finding, now time.Time) (JobFaults, []api.Finding) {
	isDue := func(f jobFault) bool {
		return !f.IsJudged && (f.HasEnded || timeBetween(now, f.Clock) > kernlog.FaultGap)
	}
	if !slices.ContainsFunc(j.Faults, isDue) {
		return j, findings
	}
	j.Faults = slices.Clone(j.Faults)
	findings = slices.Clone(findings)
	for i := range j.Faults {
		if isDue(j.Faults[i]) {
			j.Faults[i].IsJudged = true
			findings = checkSameSM(findings, j.Faults[:i+1])
		}
	}
	return j, findings
}

// AfterJobFaults judges all the faults of a log that has been read to its end. The same faults twice count once.
func AfterJobFaults(findings []api.Finding, faults []kernlog.JobFault) []api.Finding {
	byCard := map[api.Card]JobFaults{}
	for _, f := range faults {
		f.HasEnded = true
		card := api.Card{Host: f.Card.Host, PCIPrefix: f.Card.PCIPrefix}
		byCard[card], findings = byCard[card].With(f).Judge(findings, f.Clock)
	}
	return findings
}

// MayBlameSM reports whether a fault could be the doing of one SM. A bug in a kernel hits every SM that
// runs it, and on an idle card a kernel of one block always gets the same SM. The first of a GPC is let off
// for that. An H100 picks a later one, which nothing tells from a log, so the finding's advice warns of it.
func MayBlameSM(f kernlog.JobFault) bool {
	return f.SM.Valid && !f.IsWide && (f.SM.Value.TPC != 0 || f.SM.Value.Index != 0)
}

// checkSameSM looks back from the last of the faults.
func checkSameSM(findings []api.Finding, faults []jobFault) []api.Finding {
	latest := faults[len(faults)-1]
	if !MayBlameSM(latest.JobFault) {
		return findings
	}
	var acknowledged time.Time
	for _, f := range findings {
		if f.Code == codeSameSM && f.Cleared != nil && identity.SameCard(f.Card, latest.Card) {
			acknowledged = f.Cleared.Time.Value
		}
	}
	var here []jobFault
	elsewhere := 0
	for _, f := range faults {
		isRecent := timeBetween(latest.Clock, f.Clock) <= FaultWindow && !f.Seen.Value.Before(acknowledged)
		switch {
		case !isRecent, !MayBlameSM(f.JobFault), !identity.SameCard(f.Card, latest.Card):
		case f.SM == latest.SM:
			here = append(here, f)
		default:
			elsewhere++
		}
	}
	// Among many faults that each hit some SM, a few hit the same one by chance.
	if countSources(here) < repeated || len(here) <= elsewhere {
		return findings
	}
	findings, f := findOrAdd(findings, codeSameSM, latest.Card, here[0].Seen)
	if f.Severity == "" {
		f.Diagnosis = ruleOf(codeSameSM).after(0)
		f.Summary += " (" + latest.SM.Value.String() + ")"
	}
	if len(here) > f.Count || latest.Seen.Value.Sub(f.LastSeen.Value) > kernlog.FaultGap {
		f.Count = max(f.Count+1, len(here))
		f.LastSeen = latest.Seen
	}
	for _, fault := range here {
		addEvidence(f, fault.Line)
	}
	return findings
}

// countSources counts the different programs, or the different users if those are more. One that is not known is none.
func countSources(faults []jobFault) int {
	programs := map[string]bool{}
	users := map[string]bool{}
	for _, f := range faults {
		programs[programOf(f.Process)] = true
		users[f.User] = true
	}
	delete(programs, "")
	delete(users, "")
	return max(len(programs), len(users))
}

// programOf takes the name in an Xid, which is a thread's. One program may give its threads and its workers many.
func programOf(thread string) string {
	switch {
	case strings.HasPrefix(thread, "pt_"), strings.HasPrefix(thread, "python"), strings.HasPrefix(thread, "ray::"), strings.HasPrefix(thread, "VLLM::"):
		return "python"
	case strings.HasPrefix(thread, "cuda-"), strings.HasPrefix(thread, "cuda0"): // the driver's, in any program
		return ""
	}
	return strings.TrimRight(thread, "0123456789.-_:/ ")
}

// WithDeepTest notes that a card has had one.
func (j JobFaults) WithDeepTest(uuid api.UUID, when time.Time) JobFaults {
	j.DeepTested = cloneMap(j.DeepTested)
	maps.DeleteFunc(j.DeepTested, func(_ api.UUID, old time.Time) bool { return timeBetween(when, old) > FaultWindow })
	j.DeepTested[uuid] = when
	return j
}

// WantsDeepTest reports whether jobs keep faulting on a card that has had no deep test for a day.
func (j JobFaults) WantsDeepTest(uuid api.UUID, now time.Time) bool {
	count := 0
	for _, f := range j.Faults {
		if f.Card.UUID == uuid && timeBetween(now, f.Clock) <= FaultWindow {
			count++
		}
	}
	return count >= repeated && timeBetween(now, j.DeepTested[uuid]) > FaultWindow
}
