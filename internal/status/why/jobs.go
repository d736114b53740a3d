package why

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/status/flight"
)

// launchSpread is how far apart the ranks of a job may first use their GPUs.
const launchSpread = time.Minute

// jobsOf takes processes in the order of their coming.
func jobsOf(processes []flight.Process, now time.Time) (jobs []Job) {
	type key struct {
		api.Owner
		name string
	}
	latest := map[key]int{}
	for _, p := range processes {
		k := key{Owner: p.Owner}
		isBare := false
		switch {
		case p.SlurmJob != "":
			k.Owner = api.Owner{SlurmJob: p.SlurmJob}
		case p.Pod != "":
			k.Owner = api.Owner{Pod: p.Pod, Namespace: p.Namespace}
		default: // a container may run one job after another
			k.name = p.Name
			isBare = true
		}
		i, known := latest[k]
		if !known || isBare && !jobs[i].launched(p) {
			i = len(jobs)
			latest[k] = i
			jobs = append(jobs, Job{Owner: p.Owner, Name: p.Name, GPUs: []int{}, FirstSeen: p.FirstSeen, Ended: true})
		}
		j := &jobs[i]
		j.Processes = append(j.Processes, p)
		j.LastSeen = later(j.LastSeen, p.LastSeen)
		j.Ended = j.Ended && p.Ended
		j.Running = j.Running || !p.Ended && now.Sub(p.LastSeen).Abs() < 2*flight.SyncEvery
	}
	return jobs
}

// launched reports whether a process with no job of its own began with this one.
func (j *Job) launched(p flight.Process) bool {
	first := j.Processes[0]
	apart := p.FirstSeen.Sub(first.FirstSeen)
	if !p.Started.IsZero() && !first.Started.IsZero() {
		apart = p.Started.Sub(first.Started)
	}
	return apart.Abs() < launchSpread && (!j.Ended || !p.FirstSeen.After(j.LastSeen))
}

// isWork is false of a desktop, of the MPS server and of gpud's own tests.
func (j *Job) isWork() bool {
	return slices.ContainsFunc(j.Processes, func(p flight.Process) bool {
		return !nvml.IsGraphics(p.Process) && p.Name != "gpud" && !health.IsMPSServer(p.Process)
	})
}

func (j *Job) hasID(id string) bool {
	const shortID = 12
	return slices.ContainsFunc(j.Processes, func(p flight.Process) bool {
		isContainer := id == p.Container || p.Pod == "" && min(len(id), len(p.Container)) >= shortID && strings.HasPrefix(p.Container, id[:shortID])
		return id == p.SlurmJob || p.Pod != "" && (id == p.Pod || id == p.Namespace+"/"+p.Pod) || isContainer
	})
}

func (j *Job) hasPID(pid int) bool {
	return slices.ContainsFunc(j.Processes, func(p flight.Process) bool { return p.PID == pid })
}

// wasOn reports whether it used a card at some time in a range.
func (j *Job) wasOn(card api.UUID, from, to time.Time) bool {
	return slices.ContainsFunc(j.Processes, func(p flight.Process) bool { return p.GPU == card && overlaps(p, from, to) })
}

// dependsOn is true of the job's own cards, and of the node.
func (j *Job) dependsOn(card api.Card) bool {
	return card.UUID == "" || j.wasOn(card.UUID, time.Time{}, farFuture)
}

// overlaps allows for a process that has stayed since it was last recorded.
func overlaps(p flight.Process, from, to time.Time) bool {
	if !p.Ended {
		from = from.Add(-flight.SyncEvery - flight.Step)
	}
	return !p.FirstSeen.After(to) && !p.LastSeen.Before(from)
}

// moment is the job's end or, while it runs, now.
func (j *Job) moment(now time.Time) time.Time {
	if j.Running {
		return now
	}
	return j.LastSeen
}

// distance is how long before or after a time the job ran.
func (j *Job) distance(t, now time.Time) time.Duration {
	return max(0, j.FirstSeen.Sub(t), t.Sub(j.moment(now)))
}

// lastOf returns the job that was seen last among those that match, or nil.
func lastOf(jobs []Job, matches func(*Job) bool) (last *Job) {
	for i := range jobs {
		if j := &jobs[i]; matches(j) && (last == nil || !j.LastSeen.Before(last.LastSeen)) {
			last = j
		}
	}
	return last
}

// findJob takes a number for a pid only if no job has it.
func (c *inquiry) findJob(id string) *Job {
	var jobs []Job
	for _, from := range c.searchStarts(time.Time{}, c.Now) {
		jobs = c.jobsIn(from, farFuture)
		if j := lastOf(jobs, func(j *Job) bool { return j.hasID(id) }); j != nil {
			return j
		}
	}
	pid, err := strconv.Atoi(id)
	return lastOf(jobs, func(j *Job) bool { return err == nil && j.hasPID(pid) })
}

// lastJob returns the last that ended in a range of time: the user's own, if there is one.
func (c *inquiry) lastJob(from, to time.Time) *Job {
	var anyones *Job
	for _, start := range c.searchStarts(from, to) {
		jobs := c.jobsIn(start, to)
		hasEnded := func(j *Job) bool {
			return j.isWork() && !j.Running && !j.LastSeen.Before(start) && !j.LastSeen.After(to)
		}
		own := lastOf(jobs, func(j *Job) bool { return hasEnded(j) && (c.User == "" || j.User == c.User) })
		if own != nil {
			return own
		}
		anyones = cmp.Or(anyones, lastOf(jobs, hasEnded))
	}
	return anyones
}

// wholeJob adds the processes that had ended before the search's range, such as a rank that died long before the rest.
func (c *inquiry) wholeJob(part *Job) *Job {
	last := part.Processes[len(part.Processes)-1]
	jobs := c.jobsIn(later(part.FirstSeen, part.LastSeen.Add(-longestWait)), part.LastSeen)
	return cmp.Or(lastOf(jobs, func(j *Job) bool { return j.hasPID(last.PID) && j.wasOn(last.GPU, last.LastSeen, last.LastSeen) }), part)
}

// searchStarts spares most questions the whole week's processes.
func (c *inquiry) searchStarts(from, to time.Time) []time.Time {
	return slices.Compact([]time.Time{later(from, to.Add(-time.Hour)), later(from, to.Add(-24*time.Hour)), from})
}

// jobsIn reads a little past the range, to tell a job that ended in it from one that went on.
func (c *inquiry) jobsIn(from, to time.Time) []Job {
	processes, _ := c.record.Activity(from, to.Add(2*flight.SyncEvery))
	return jobsOf(processes, c.Now)
}

var farFuture = time.Unix(1<<40, 0)

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
