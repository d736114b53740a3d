package why

import (
	"fmt"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/status/flight"
)

const (
	utilization    = "utilization_percent"
	tensorActivity = "tensor_activity_percent"

	// shortestWait is far longer than any collective that makes progress.
	shortestWait = time.Minute
	fullPercent  = 95
	busyPercent  = 20
	// A kernel that polls a flag moves a little, in memory and over the links.
	quietPercent        = 2
	quietBytesPerSecond = 500e6
)

// LinkKeys are the readings of a card's traffic.
func LinkKeys() []string {
	return []string{"nvlink_transmit_bytes_per_second", "nvlink_receive_bytes_per_second", "pcie_transmit_bytes_per_second", "pcie_receive_bytes_per_second"}
}

// meanOf takes the first of the keys that the card has.
func meanOf(g flight.GPU, keys ...string) api.Optional[float64] {
	for _, key := range keys {
		if r := g.Readings[key]; r != nil {
			return api.Some(r.Mean())
		}
	}
	return api.Optional[float64]{}
}

// isWaiting reports whether a kernel ran all the time, and did nothing.
func isWaiting(g flight.GPU) bool {
	memory := meanOf(g, "dram_activity_percent", "memory_utilization_percent")
	if meanOf(g, utilization).Value < fullPercent || !memory.Valid || memory.Value >= quietPercent || meanOf(g, tensorActivity).Value >= quietPercent/2 {
		return false
	}
	if slices.ContainsFunc(LinkKeys(), func(key string) bool { return meanOf(g, key).Value >= quietBytesPerSecond }) {
		return false
	}
	// Arithmetic in registers shows in none of those. Unlike a collective, it fills the SMs and draws much power.
	sms, watts, limit := meanOf(g, "sm_activity_percent"), meanOf(g, "power_watts"), meanOf(g, "power_limit_watts")
	return sms.Valid && sms.Value < 50 || watts.Valid && watts.Value < limit.Value/2
}

func isWorking(g flight.GPU) bool {
	return meanOf(g, utilization).Value >= busyPercent && !isWaiting(g)
}

// waitOf returns a card's wait that is nearest to the moment, or nil.
func (c *inquiry) waitOf(id api.Identity) (nearest *Wait) {
	t := c.answer.Time
	distance := func(w *Wait) time.Duration { return max(0, w.From.Sub(t), t.Sub(w.To)) }
	for _, w := range waitsOf(c.intervals, id) {
		if w.To.After(t.Add(-before)) && w.From.Before(c.answer.To) && (nearest == nil || distance(w) < distance(nearest)) {
			nearest = w
		}
	}
	return nearest
}

func waitsOf(intervals []flight.Interval, id api.Identity) (waits []*Wait) {
	var open *Wait
	// since counts the intervals after the last wait. The first holds its end, so only the second shows what followed.
	since := 0
	for i, in := range intervals {
		g := gpuIn(in, id)
		isAfterGap := i == 0 || in.Start.Sub(intervals[i-1].End) > shortestWait || in.BootID != intervals[i-1].BootID
		if isAfterGap {
			open = nil
		}
		switch {
		case g.Samples == 0 && g.Problem == "" && in.Problem == nil: // the poll interval is longer than a step
		case isWaiting(g):
			if open == nil {
				open = &Wait{From: in.Start, MayBeLonger: isAfterGap, Inferred: !meanOf(g, tensorActivity).Valid}
				waits = append(waits, open)
			}
			open.To = in.End
			since = 0
		default:
			open = nil
			since++
			if since == 2 && waits != nil {
				waits[len(waits)-1].Resumed = isWorking(g)
			}
		}
	}
	return slices.DeleteFunc(waits, func(w *Wait) bool { return w.To.Sub(w.From) < shortestWait })
}

// firstWait returns when the earliest of the cards' waits began, or a time far ahead.
func (c *inquiry) firstWait() time.Time {
	first := farFuture
	for _, g := range flight.Merge(c.intervals...).GPUs {
		if w := c.waitOf(g.Identity); w != nil && c.concerns(identity.CardOf(g.Identity)) {
			first = earlier(first, w.From)
		}
	}
	return first
}

// A hang is the cards of one job that waited together, and those of it that did not.
type hang struct {
	Wait
	waiting, others []GPU
	job             *Job
}

// hangs leaves out a wait that had ended in work before the moment, as one for a checkpoint does.
func (c *inquiry) hangs() (all []hang) {
	t := c.answer.Time
	var placed []api.UUID
	for _, g := range c.answer.GPUs {
		w := g.Wait
		if w == nil || slices.Contains(placed, g.UUID) || !c.concerns(identity.CardOf(g.Identity)) || w.Resumed && (w.To.Before(t) || w.From.After(t)) {
			continue
		}
		h := hang{Wait: *w, job: lastOf(c.answer.Jobs, func(j *Job) bool { return j.isWork() && j.wasOn(g.UUID, w.From, w.From.Add(shortestWait)) })}
		for _, other := range c.answer.GPUs {
			isWaitingToo := other.Wait != nil && other.Wait.From.Before(w.To) && other.Wait.To.After(w.From)
			switch isPeer := other.UUID == g.UUID || c.isPeer(other, h, isWaitingToo); {
			case isPeer && isWaitingToo:
				h.waiting = append(h.waiting, other)
				placed = append(placed, other.UUID)
			case isPeer:
				h.others = append(h.others, other)
			}
		}
		all = append(all, h)
	}
	return all
}

// isPeer goes by the job. If no processes were recorded, a peer is a card that stopped working when the wait began.
func (c *inquiry) isPeer(g GPU, h hang, isWaitingToo bool) bool {
	if h.job != nil {
		return h.job.wasOn(g.UUID, h.From.Add(-flight.CoarseStep-flight.Step), h.To)
	}
	worked := slices.ContainsFunc(within(c.intervals, h.From.Add(-flight.CoarseStep), h.From), func(in flight.Interval) bool { return isWorking(gpuIn(in, g.Identity)) })
	return isWaitingToo || worked && !isWorking(c.during(h, g))
}

func (c *inquiry) during(h hang, g GPU) flight.GPU {
	return gpuIn(flight.Merge(within(c.intervals, h.From, h.To)...), g.Identity)
}

// hangSuspects blames the few that the rest waited for. A collective spins on every card that has reached it, so those are the sound ones.
func (c *inquiry) hangSuspects(h hang) (suspects []Suspect) {
	waited := fmt.Sprintf("%s waited from %s to %s", gpuList(h.waiting), clock(h.From), clock(h.To))
	if len(h.others) == 0 || len(h.others) > len(h.waiting) {
		s := Suspect{
			Kind: SuspectElsewhere, Name: "the job, or something outside this node", rank: rankHang, Evidence: []string{waited},
			Summary: "all its GPUs here waited, as in a hung collective",
			Advice:  "Run 'gpud why' for this time on the job's other nodes: the one with a GPU that did not wait is the suspect. If all waited, check the network, and then the job for a deadlock.",
		}
		if h.others != nil {
			s.Kind = SuspectJob
			s.Name = "the job"
			s.Summary = "a few of its GPUs stayed in a kernel that the rest had left"
			s.Evidence[0] += ", and " + gpuList(h.others) + " did not"
			s.Advice = "See whether its ranks make the same collective calls. If it follows one GPU from job to job, run 'gpud selftest' on that GPU."
		} else if len(h.waiting) == 1 {
			s.Summary = "its GPU waited, as in a hung collective or a kernel that never ends"
		}
		return []Suspect{s}
	}
	for _, g := range h.others {
		suspects = append(suspects, Suspect{
			Kind: SuspectAwaited, Name: fmt.Sprint("the job's process on gpu ", g.Index), Card: identity.CardOf(g.Identity), Index: api.Some(g.Index), rank: rankHang,
			Summary:  "the other GPUs waited for it, as in a hung collective",
			Evidence: []string{fmt.Sprintf("%s, while gpu %d %s", waited, g.Index, c.insteadOfWaiting(h, g))},
			Advice:   "Read that process's log or stack: it never joined the collective. If it follows this GPU from job to job, run 'gpud selftest' on it.",
		})
	}
	return suspects
}

func (c *inquiry) insteadOfWaiting(h hang, g GPU) string {
	during := c.during(h, g)
	switch {
	case during.Problem != "":
		return "could not be read (" + string(during.Problem) + ")"
	case h.job != nil && !h.job.wasOn(g.UUID, h.From.Add(h.To.Sub(h.From)/2), h.To):
		return "had lost its process"
	case during.Readings[utilization] == nil:
		return "gave no readings"
	case isWorking(during):
		return "went on working"
	}
	return "was idle"
}

func gpuList(gpus []GPU) string {
	var indices []int
	for _, g := range gpus {
		indices = append(indices, g.Index)
	}
	return "gpu " + format.Ranges(indices)
}
