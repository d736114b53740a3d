package compare

import (
	"cmp"
	"slices"

	"github.com/gpud/gpud/api"
)

// stateOf sums up the newest status of each node, or returns nil if there is none. records holds the older ones too.
func stateOf(nodes []node, records []*record) *State {
	s := State{
		Verdicts: map[api.Verdict]int{}, GPUVerdicts: map[api.Verdict]int{}, Actions: map[api.Action]int{}, Findings: map[string]int{},
		Drivers: map[string]int{}, RepeatOffenders: repeatOffenders(records),
	}
	for _, n := range nodes {
		status := n.status()
		if status == nil {
			continue
		}
		s.NodeCount++
		s.Verdicts[status.outcome.Verdict]++
		driver := ""
		for k := range status.gpus {
			s.GPUVerdicts[status.gpus[k].outcome.Verdict]++
			driver = cmp.Or(driver, status.gpus[k].DriverVersion.Value)
		}
		s.Drivers[cmp.Or(driver, "unknown")]++
		countOnce(s.Actions, status.faults, func(f fault) api.Action { return f.action })
		countOnce(s.Findings, status.faults, func(f fault) string { return f.code })
	}
	if s.NodeCount == 0 {
		return nil
	}
	return &s
}

func countOnce[K comparable](counts map[K]int, faults []fault, keyOf func(fault) K) {
	seen := map[K]bool{}
	for _, f := range faults {
		if key := keyOf(f); !seen[key] {
			seen[key] = true
			counts[key]++
		}
	}
}

// repeatOffenders finds the faults that came back: by a status's own count, or by beginning at different times in several.
func repeatOffenders(records []*record) []Offender {
	type key struct {
		node          int
		subject, code string
	}
	type history struct {
		Offender
		starts map[int64]bool
	}
	histories := map[key]*history{}
	var order []*history
	for _, r := range records {
		for _, f := range r.faults {
			k := key{r.node, f.subject, f.code}
			h := histories[k]
			if h == nil {
				h = &history{Offender{Origin: r.Origin, Code: f.code, Summary: f.summary, Action: f.action}, map[int64]bool{}}
				if f.gpu != nil {
					h.GPU = &f.gpu.Identity
				} else {
					h.Subject = f.subject
				}
				histories[k] = h
				order = append(order, h)
			}
			// A local check dates some findings by the moment that it ran, which is no new beginning.
			if r.isWatched && !f.firstSeen.IsZero() {
				h.starts[f.firstSeen.Unix()] = true
			}
			h.Times = max(h.Times, f.recurrences+1, len(h.starts))
		}
	}
	offenders := []Offender{}
	for _, h := range order {
		if h.Times > 1 {
			offenders = append(offenders, h.Offender)
		}
	}
	slices.SortStableFunc(offenders, func(a, b Offender) int { return b.Times - a.Times })
	return offenders
}
