package why

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/status/flight"
)

// A rank says how well a suspect explains a job's end. The lowest is the best.
type rank int

const (
	rankCritical rank = iota
	rankRestart
	rankOldCritical
	// rankBorneOut is a warning on a card on which a job also faulted, or which the others waited for.
	rankBorneOut
	rankJobFault
	rankHang
	rankWarning
	rankOldWarning
)

func (c *inquiry) suspects() []Suspect {
	all := []Suspect{}
	for _, f := range health.Incidents(c.findings()) {
		if isSuspect(f) && c.concerns(f.Card) {
			all = append(all, c.findingSuspect(f))
		}
	}
	all = append(all, c.restart()...)
	if !slices.ContainsFunc(all, func(s Suspect) bool { return s.Kind == SuspectDriver && !identity.IsNamed(s.Card) }) {
		all = append(all, c.driverTrouble()...)
	}
	for _, h := range c.hangs() {
		all = append(all, c.hangSuspects(h)...)
	}
	for i, s := range all {
		isBorneOut := slices.ContainsFunc(all, func(other Suspect) bool {
			return (other.rank == rankJobFault || other.rank == rankHang) && identity.IsCard(s.Card, other.Card)
		})
		if s.rank == rankWarning && isBorneOut {
			all[i].rank = rankBorneOut
		}
	}
	slices.SortStableFunc(all, func(a, b Suspect) int { return cmp.Or(cmp.Compare(a.rank, b.rank), a.began().Compare(b.began())) })
	return joinAwaited(all)
}

// began puts a cause before what it set off.
func (s Suspect) began() time.Time {
	if s.Finding == nil {
		return time.Time{}
	}
	return s.Finding.FirstSeen.Value
}

// joinAwaited makes the wait for a card a piece of the evidence against it, if there is a better reason to suspect it.
func joinAwaited(suspects []Suspect) []Suspect {
	joined := suspects[:0]
	for _, s := range suspects {
		i := slices.IndexFunc(joined, func(better Suspect) bool { return identity.IsCard(better.Card, s.Card) })
		if s.Kind == SuspectAwaited && i >= 0 {
			joined[i].Evidence = slices.Concat(s.Evidence, joined[i].Evidence)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

// isSuspect is false of a note for which the catalogue has no job restarted.
func isSuspect(f api.Finding) bool {
	return f.Severity != api.SeverityInfo || f.Action == api.ActionRestartJob
}

// concerns is false of a GPU that the job in question did not use.
func (c *inquiry) concerns(card api.Card) bool {
	return c.answer.Job == nil || c.answer.Job.dependsOn(card)
}

// findings returns those that came up in the answer's range, and the faults that stood from before it.
func (c *inquiry) findings() (all []api.Finding) {
	a := &c.answer
	// The driver's lines are judged afresh, since a note that comes again raises no event of its own.
	for _, e := range a.Events {
		if !c.isAnothers(e) {
			all = health.AfterEvent(all, e, c.Overrides)
		}
	}
	for _, f := range c.storedFindings() {
		stood := !f.FirstSeen.Value.After(a.To) && (f.Cleared == nil || f.Cleared.Time.Value.After(a.From))
		if !stood || f.Severity == api.SeverityInfo || f.FirstSeen.Value.Before(a.From) && f.Cleared != nil && f.Cleared.Time.Value.Before(a.Time) {
			continue
		}
		i := slices.IndexFunc(all, func(other api.Finding) bool { return identity.SameFinding(other, f) })
		if i < 0 {
			all = append(all, f)
		} else if f.Recurrences > 0 {
			all[i].Diagnosis, all[i].Recurrences = f.Diagnosis, f.Recurrences
		}
	}
	for i := range all {
		all[i].Cleared = nil
	}
	return all
}

// isAnothers reports whether an event is the fault of some other job than the one in question.
func (c *inquiry) isAnothers(e api.Event) bool {
	job := c.answer.Job
	if job == nil || !e.Xid.Valid || health.ExplainXid(e.Xid.Value, c.Overrides).Fault != api.FaultApplication || job.hasPID(e.PID.Value) {
		return false
	}
	isOthers := slices.ContainsFunc(c.answer.Jobs, func(j Job) bool { return j.hasPID(e.PID.Value) })
	return isOthers || e.Owner.SlurmJob != "" && e.Owner.SlurmJob != job.SlurmJob || e.LastSeen.Value.Before(job.FirstSeen.Add(-flight.Step))
}

// storedFindings has each one as it was at the end of the answer's range, with how it was cleared, if it has been.
func (c *inquiry) storedFindings() (all []api.Finding) {
	place := func(f api.Finding) int {
		return slices.IndexFunc(all, func(other api.Finding) bool { return health.SameOccurrence(other, f) })
	}
	for _, e := range c.eventsIn(c.answer.From, c.answer.To) {
		if e.Finding == nil {
			continue
		}
		switch i := place(*e.Finding); {
		case i < 0:
			all = append(all, *e.Finding)
		case e.Kind == api.EventFindingCleared:
			all[i].Cleared = e.Finding.Cleared
		case !e.FirstSeen.Value.After(c.answer.To):
			all[i] = *e.Finding
		}
	}
	for _, f := range c.past.Findings {
		if i := place(f); i < 0 {
			all = append(all, f)
		} else {
			all[i].Cleared = f.Cleared
		}
	}
	return all
}

// otherCardsFaults has a note for each critical fault that came up on a GPU which the job did not use.
func (c *inquiry) otherCardsFaults() (notes []string) {
	for _, f := range health.Incidents(c.findings()) {
		if f.Severity == api.SeverityCritical && !c.concerns(f.Card) && !f.FirstSeen.Value.Before(c.answer.From) {
			notes = append(notes, fmt.Sprintf("At %s, on a GPU that this job did not use: %s: %s.", clock(f.FirstSeen.Value), c.findingSuspect(f).Name, f.Summary))
		}
	}
	return notes
}

// lastIncident returns when a suspect last came up in a range of time, or zero, and on which card.
func (c *inquiry) lastIncident(from, to time.Time) (last time.Time, card api.Card) {
	for _, start := range c.searchStarts(from, to) {
		for _, e := range c.eventsIn(start, to) {
			findings, t := health.AfterEvent(nil, e, c.Overrides), e.FirstSeen.Value
			if e.Kind == api.EventFindingRaised && e.Finding != nil {
				findings, t = []api.Finding{*e.Finding}, e.Finding.FirstSeen.Value
			}
			if slices.ContainsFunc(findings, isSuspect) && !t.Before(start) && !t.After(to) && t.After(last) {
				last, card = t, e.Card
			}
		}
		if !last.IsZero() {
			break
		}
	}
	return last, card
}

func (c *inquiry) findingSuspect(f api.Finding) Suspect {
	s := Suspect{
		Kind: SuspectNode, Name: "the node", Card: f.Card, Index: identity.IndexOf(f.Card, c.cards),
		Summary: f.Summary, Evidence: slices.Clone(f.Evidence), Advice: f.Advice, Finding: &f, outcome: health.OutcomeOf(f),
	}
	card := cmp.Or(f.PCIPrefix.Value, string(f.UUID))
	if s.Index.Valid {
		card = fmt.Sprint("gpu ", s.Index.Value)
	}
	on := ""
	if card != "" {
		on = ", on " + card
	}
	switch {
	case f.Component.Name != "":
		s.Kind = SuspectComponent
		s.Name = fmt.Sprint(f.Component.Kind, " ", f.Component.Name)
	case f.Fault == api.FaultApplication:
		s.Kind = SuspectJob
		s.Name = c.faultingProcess(f) + on
	case f.Fault == api.FaultDriver:
		s.Kind = SuspectDriver
		s.Name = "the driver" + on
	case card != "":
		s.Kind = SuspectGPU
		s.Name = card
	}

	isOld := f.FirstSeen.Value.Before(c.answer.From)
	if isOld {
		s.Summary += ", since " + f.FirstSeen.Value.Local().Format(time.DateTime)
	}
	switch {
	case f.Severity == api.SeverityCritical && isOld:
		s.rank = rankOldCritical
	case f.Severity == api.SeverityCritical:
		s.rank = rankCritical
	case isOld:
		s.rank = rankOldWarning
	case f.Action == api.ActionRestartJob:
		s.rank = rankJobFault
	default:
		s.rank = rankWarning
	}
	return s
}

// faultingProcess names the process of a finding's first Xid, by the record if the event has no owner.
func (c *inquiry) faultingProcess(f api.Finding) string {
	for _, e := range c.answer.Events {
		if !e.PID.Valid || !e.FirstSeen.Value.Equal(f.FirstSeen.Value) || !identity.SameCard(e.Card, f.Card) {
			continue
		}
		p := api.Process{PID: e.PID.Value, Name: e.Process.Value, Owner: e.Owner}
		if job := lastOf(c.answer.Jobs, func(j *Job) bool { return j.hasPID(p.PID) }); job != nil {
			p.Name = cmp.Or(p.Name, job.Name)
			p.Owner = cmp.Or(p.Owner, job.Owner)
		}
		return format.Process(p)
	}
	return "the job"
}

// restart returns a suspect if the record breaks off in the answer's range, and goes on in another boot.
func (c *inquiry) restart() []Suspect {
	for i, in := range c.intervals {
		if !in.End.After(c.answer.From) || in.End.After(c.answer.To) || in.BootID == "" {
			continue
		}
		next := c.intervals[i+1:]
		if len(next) == 0 && c.Now.Sub(in.End) > flight.SyncEvery {
			next = c.firstAfter(in.End)
		}
		if len(next) == 0 || next[0].BootID == in.BootID || next[0].BootID == "" {
			continue
		}
		if job := c.answer.Job; job != nil && (job.FirstSeen.After(in.End) || job.Ended && in.End.Sub(job.LastSeen) > time.Minute) {
			continue
		}
		s := Suspect{
			Kind: SuspectNode, Name: "the node", Summary: "it went down without stopping the daemon", rank: rankRestart,
			Evidence: []string{fmt.Sprintf("the record breaks off at %s, and goes on in another boot at %s", clock(in.End), next[0].Start.Local().Format(time.DateTime))},
			Advice:   "See the end of that boot's journal ('journalctl --list-boots'), and the BMC's event log.",
		}
		if in.Stopped {
			s.Summary = "it was shut down or rebooted"
			s.Advice = "'last -x' and the end of that boot's journal may say who did that."
		}
		return []Suspect{s}
	}
	return nil
}

// firstAfter returns the intervals with which the record next goes on, within a week.
func (c *inquiry) firstAfter(t time.Time) []flight.Interval {
	const step = 5 * time.Minute
	for from := t; from.Before(c.Now) && from.Sub(t) < 7*24*time.Hour; from = from.Add(step) {
		next := slices.DeleteFunc(c.record.CoarseIntervals(from, from.Add(step)), func(in flight.Interval) bool { return in.Start.Before(t) })
		if len(next) > 0 {
			return next
		}
	}
	return nil
}

// driverTrouble returns a suspect if the driver stopped answering in the answer's range.
func (c *inquiry) driverTrouble() []Suspect {
	for i, in := range c.covered {
		if in.Problem == nil || in.Problem.Code == api.ReasonPaused || i == 0 || c.covered[i-1].Problem != nil || c.covered[i-1].BootID != in.BootID {
			continue
		}
		return []Suspect{{
			Kind: SuspectDriver, Name: "the driver", Summary: "no GPU could be read", rank: rankRestart, outcome: errcode.Outcome(in.Problem),
			Evidence: []string{fmt.Sprintf("from %s: %s", clock(in.Start), in.Problem.Code)}, Advice: in.Problem.Message,
		}}
	}
	return nil
}
