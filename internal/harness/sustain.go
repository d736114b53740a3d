package harness

import "time"

// A Pacer sizes the launches of one sustained kernel by how long the last one took.
// A launch's fixed cost counts as work, so the estimate errs towards short launches.
type Pacer struct {
	steps   int
	seconds float64
}

// Record takes a launch, and returns the seconds that the GPU worked on it. The launch's
// events also count any time for which the host was late with it. So they are held to
// what the SMs' own cycles allow, and to twice the pace of the launch before.
func (p *Pacer) Record(k PerSM, vote Vote) float64 {
	const slowestClock = 50e6
	seconds := vote.Seconds
	if cycles := vote.mostCycles(); k.Sustained && cycles > 0 {
		seconds = min(seconds, float64(cycles)/slowestClock)
	}
	if p.steps > 0 && k.Steps > p.steps {
		seconds = min(seconds, 2*p.seconds*float64(k.Steps)/float64(p.steps))
	}
	p.steps = k.Steps
	p.seconds = seconds
	return seconds
}

// Size returns the kernel with the steps that should take so long, and with a fresh salt.
// Before any launch is recorded, that is the fewest steps.
func (p *Pacer) Size(k PerSM, seconds float64, launch int) PerSM {
	const mostSteps = 1 << 30
	if p.steps > 0 {
		k.Steps = max(k.Steps, int(min(float64(p.steps)*seconds/p.seconds+1, mostSteps)))
	}
	k.Salt += uint32(launch) * 0x9e3779b1
	return k
}

// Budget is the GPU time for one kernel.
type Budget struct {
	Total, LongestLaunch time.Duration
}

// Totals sums up a kernel's launches.
type Totals struct {
	Findings            Findings
	Operations, Seconds float64
	// BestRate is that of the fastest launch of a sustained kernel, in operations a second.
	BestRate float64
	// BestHertz is the highest clock of any launch: its cycles over the time between its events.
	// That time includes the launch's own cost, which can only lower it.
	BestHertz float64
}

// Sustain runs each kernel on every SM until it has had its time or is wrong. A kernel
// that is not sustained runs once.
func (h *Harness) Sustain(budget Budget, all ...PerSM) ([]Totals, error) {
	// Aiming a little past the end saves a last, tiny launch.
	const overshoot = 1.02
	b, err := h.newPerSMBatch(all)
	if err != nil {
		return nil, err
	}
	totals := make([]Totals, len(all))
	pacers := make([]Pacer, len(all))
	pending := make([]int, len(all))
	for i := range pending {
		pending[i] = i
	}

	for launch := 0; len(pending) > 0; launch++ {
		var sized []PerSM
		var entries []*entry
		for _, i := range pending {
			seconds := min(overshoot*budget.Total.Seconds()-totals[i].Seconds, budget.LongestLaunch.Seconds())
			k := pacers[i].Size(all[i], seconds, launch)
			b.replace(b.entries[i], k)
			sized = append(sized, k)
			entries = append(entries, b.entries[i])
		}
		votes, err := b.onEverySM(entries)
		if err != nil {
			return nil, err
		}

		var unfinished []int
		for place, i := range pending {
			k := sized[place]
			vote := votes[place]
			totals[i].add(k, vote, k.Operations(h.GPU), pacers[i].Record(k, vote))
			if k.Sustained && len(vote.Findings) == 0 && totals[i].Seconds < budget.Total.Seconds() {
				unfinished = append(unfinished, i)
			}
		}
		pending = unfinished
	}
	return totals, nil
}

func (t *Totals) add(k PerSM, vote Vote, operations, seconds float64) {
	t.Findings = append(t.Findings, vote.Findings...)
	t.Operations += operations
	t.Seconds += seconds
	if k.Sustained && seconds > 0 {
		t.BestRate = max(t.BestRate, operations/seconds)
		t.BestHertz = max(t.BestHertz, float64(vote.mostCycles())/vote.Seconds)
	}
}
