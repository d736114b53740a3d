package why

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/status/flight"
)

const (
	// An answer covers so long on either side of its moment. It goes back further, to where a wait began.
	before, after = 10 * time.Minute, 2 * time.Minute
	longestWait   = 24 * time.Hour
	// then is what the readings sum up.
	then = time.Minute
)

// A Question has a time, a job or neither.
type Question struct {
	At  time.Time
	Job string
	// With neither, the last job or incident between Since and Until is chosen. User's own jobs come first.
	Since, Until time.Time
	User         string

	Now       time.Time
	Overrides health.Overrides
}

// A Record is what a [flight.Reader] gives.
type Record interface {
	Start() time.Time
	Intervals(from, to time.Time) []flight.Interval
	CoarseIntervals(from, to time.Time) []flight.Interval
	Activity(from, to time.Time) ([]flight.Process, []api.Event)
}

// An inquiry is an answer in the making.
type inquiry struct {
	Question
	record Record
	past   status.Past
	answer Answer
	// intervals reaches a little past the answer's range on each side. covered is the part within it.
	intervals, covered []flight.Interval
	// cards has those that were recorded then, followed by those of today.
	cards []api.Identity
}

// Ask fails only if the job is not in the record.
func Ask(q Question, record Record, past status.Past) (Answer, error) {
	c := &inquiry{Question: q, record: record, past: past}
	c.answer = Answer{Schema: 1, GPUs: []GPU{}, Jobs: []Job{}, Events: []api.Event{}, Notes: append([]string{}, past.Notes...)}
	if err := c.chooseTime(); err != nil {
		return Answer{}, err
	}
	c.readIntervals()
	c.describeGPUs()
	c.listJobs()
	c.listEvents()
	c.conclude()
	return c.answer, nil
}

func (c *inquiry) chooseTime() error {
	a := &c.answer
	switch {
	case c.Job != "":
		a.Job = c.findJob(c.Job)
		if a.Job == nil {
			return &api.Problem{Code: api.ReasonNotFound, Message: fmt.Sprintf(
				"no job, pod, container or pid %q is recorded on this node's GPUs. %s If you know when it ended, give --at.", c.Job, c.whereItStarts())}
		}
		a.ChosenBy = ByJob
		a.Time = a.Job.moment(c.Now)
	case !c.At.IsZero():
		a.ChosenBy = ByTime
		a.Time = c.At
	default:
		c.chooseLatest()
	}
	if a.Job != nil {
		a.Job = c.wholeJob(a.Job)
	}
	a.Time = a.Time.UTC().Truncate(time.Millisecond)
	a.From = a.Time.Add(-before)
	a.To = later(a.Time, earlier(a.Time.Add(after), c.Now.UTC().Truncate(time.Millisecond).Add(time.Millisecond)))
	return nil
}

// chooseLatest takes the job where its answer would cover the incident too.
func (c *inquiry) chooseLatest() {
	a := &c.answer
	until := c.Now
	if !c.Until.IsZero() {
		until = earlier(until, c.Until)
	}
	job := c.lastJob(c.Since, until)
	incident, card := c.lastIncident(c.Since, until)
	var covered time.Duration
	if job != nil && job.dependsOn(card) {
		covered = after
	}
	switch {
	case job != nil && !incident.After(job.LastSeen.Add(covered)):
		a.ChosenBy = LastJob
		a.Job = job
		a.Time = job.LastSeen
	case !incident.IsZero():
		a.ChosenBy = LastIncident
		a.Time = incident
	default:
		a.ChosenBy = Latest
		a.Time = until
	}
}

func (c *inquiry) whereItStarts() string {
	start := c.record.Start()
	if start.IsZero() {
		return "There is no record: the daemon ('gpud serve') keeps one from 10 s after its start, in the directory that GPUD_STATE_DIR or the settings name."
	}
	return "The record starts at " + start.Local().Format(time.DateTime) + "."
}

func (c *inquiry) readIntervals() {
	a := &c.answer
	// The margin shows what a counter rose from, and what the cards did before a wait.
	const margin = 2 * flight.CoarseStep
	read := a.From.Add(-margin)
	c.intervals = c.record.Intervals(read, a.To.Add(margin))
	for len(c.intervals) > 0 && a.Time.Sub(read) < longestWait && c.firstWait().Before(read.Add(margin)) {
		first := c.intervals[0].Start
		read = read.Add(-time.Hour)
		older := slices.DeleteFunc(c.record.CoarseIntervals(read, first), func(in flight.Interval) bool { return !in.Start.Before(first) })
		c.intervals = append(older, c.intervals...)
	}
	a.From = earlier(a.From, c.firstWait().Add(-flight.CoarseStep))
	c.covered = within(c.intervals, a.From, a.To)
}

func within(intervals []flight.Interval, from, to time.Time) []flight.Interval {
	return slices.DeleteFunc(slices.Clone(intervals), func(in flight.Interval) bool { return !in.End.After(from) || !in.Start.Before(to) })
}

func (c *inquiry) listJobs() {
	a := &c.answer
	for _, j := range c.jobsIn(a.From, a.To) {
		j.Processes = slices.DeleteFunc(j.Processes, func(p flight.Process) bool { return !overlaps(p, a.From, a.To) })
		if len(j.Processes) > 0 {
			c.placeJob(&j)
			a.Jobs = append(a.Jobs, j)
		}
	}
	if a.Job != nil {
		c.placeJob(a.Job)
	}
	slices.SortStableFunc(a.Jobs, func(x, y Job) int {
		return cmp.Or(compareBools(y.isWork(), x.isWork()), cmp.Compare(x.distance(a.Time, c.Now), y.distance(a.Time, c.Now)))
	})
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func (c *inquiry) placeJob(j *Job) {
	for _, p := range j.Processes {
		if index := identity.IndexOf(api.Card{UUID: p.GPU}, c.cards); index.Valid && !slices.Contains(j.GPUs, index.Value) {
			j.GPUs = append(j.GPUs, index.Value)
		}
	}
	slices.Sort(j.GPUs)
}

// eventsIn has at least those of a range. It adds the recorder's copies if the history could not be read, or does not go back so far.
func (c *inquiry) eventsIn(from, to time.Time) []api.Event {
	known := c.past.Events
	if c.past.HasHistory && len(known) > 0 && known[0].LastSeen.Value.Before(from) {
		return known
	}
	type key struct {
		kind api.EventKind
		card api.Card
		xid  int
		code string
		when int64
	}
	keyOf := func(e api.Event) key { return key{e.Kind, e.Card, e.Xid.Value, e.Code, e.FirstSeen.Value.UnixNano()} }
	isKnown := map[key]bool{}
	for _, e := range known {
		isKnown[keyOf(e)] = true
	}
	// What a daemon finds in the kernel log at its start is recorded later than it happened.
	_, copies := c.record.Activity(from, to.Add(time.Hour))
	return append(slices.DeleteFunc(copies, func(e api.Event) bool { return isKnown[keyOf(e)] }), known...)
}

func (c *inquiry) listEvents() {
	a := &c.answer
	for _, e := range c.eventsIn(a.From, a.To) {
		if e.LastSeen.Valid && !e.LastSeen.Value.Before(a.From) && !e.FirstSeen.Value.After(a.To) {
			e.Index = identity.IndexOf(e.Card, c.cards)
			a.Events = append(a.Events, e)
		}
	}
	slices.SortStableFunc(a.Events, func(x, y api.Event) int { return x.FirstSeen.Value.Compare(y.FirstSeen.Value) })
}

func (c *inquiry) conclude() {
	a := &c.answer
	a.Suspects = c.suspects()
	outcome := api.Outcome{Verdict: api.Healthy}
	a.Conclusion = NothingStandsOut
	if why := c.whyUnrecorded(); why != "" {
		outcome.Verdict = api.Unknown
		a.Conclusion = NotRecorded
		a.Notes = append(a.Notes, why)
	} else if gap := c.longestGap(); gap != "" {
		a.Notes = append(a.Notes, gap)
	}
	if a.Job != nil && !a.ReadingsTo.IsZero() && a.ReadingsTo.Before(a.Job.FirstSeen) {
		a.Notes = append(a.Notes, fmt.Sprintf("The readings are from before the job. The daemon writes them every %v.", flight.Step))
	}
	a.Notes = append(a.Notes, c.otherCardsFaults()...)
	for _, s := range a.Suspects {
		a.Conclusion = HasSuspect
		outcome = health.Worst(outcome, s.outcome)
	}
	a.Verdict = outcome.Verdict
}

// whyUnrecorded is empty if there are readings of the moment. The last interval may have yet to be written.
func (c *inquiry) whyUnrecorded() string {
	t := c.answer.Time
	near := within(c.intervals, t.Add(-2*flight.Step), t.Add(flight.Step))
	isWatched := func(in flight.Interval) bool { return in.Problem == nil && len(in.GPUs) > 0 }
	last := within(c.intervals, time.Time{}, t)
	switch {
	case slices.ContainsFunc(near, isWatched) && slices.ContainsFunc(c.covered, hasSamples):
		return ""
	case len(near) > 0 && near[0].Problem != nil:
		return "The GPUs were not read then: " + near[0].Problem.Message
	case len(near) > 0:
		return "The daemon ran, but took no sample of the GPUs around then."
	case len(last) > 0 && last[len(last)-1].Stopped:
		return "The daemon had been stopped at " + clock(last[len(last)-1].End) + "."
	case len(last) > 0:
		return "The readings break off at " + clock(last[len(last)-1].End) + "."
	case c.record.Start().IsZero() || t.Before(c.record.Start()):
		return c.whereItStarts()
	}
	return "The daemon was not running then, or could not write."
}

func hasSamples(in flight.Interval) bool {
	return slices.ContainsFunc(in.GPUs, func(g flight.GPU) bool { return g.Samples > 0 })
}

func (c *inquiry) longestGap() string {
	var from, to time.Time
	last := c.answer.From
	for _, in := range slices.Concat(c.covered, []flight.Interval{{Start: c.answer.To}}) {
		if in.Problem != nil {
			continue
		}
		if in.Start.Sub(last) > max(2*flight.Step, to.Sub(from)) {
			from, to = last, in.Start
		}
		last = in.End
	}
	if to.IsZero() {
		return ""
	}
	return fmt.Sprintf("There are no readings from %s to %s.", clock(from), clock(to))
}

func clock(t time.Time) string {
	return t.Local().Format(time.TimeOnly)
}

// GapNotes says what a reader had to leave out.
func GapNotes(gaps flight.Gaps) (notes []string) {
	for _, gap := range []struct {
		holds bool
		note  string
	}{
		{gaps.Err != nil, fmt.Sprintf("A part of the record cannot be read: %v.", gaps.Err)},
		{gaps.Damaged, "A damaged part of the record is left out."},
		{gaps.OtherFormat, "A later release of gpud wrote a part of the record, which is left out."},
		{gaps.Private, "This host hides pods or other users' processes, so only root sees all the owners."},
		{gaps.Repeated, "The clock was set back, so this time came twice. The readings are of the second."},
	} {
		if gap.holds {
			notes = append(notes, gap.note)
		}
	}
	return notes
}
