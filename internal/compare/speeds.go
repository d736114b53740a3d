package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/suite"
)

// An outlier is behind its peers' median by both of the first two margins.
const (
	// outlierMADs is five standard deviations of a normal spread, which one sound GPU in three million passes.
	outlierMADs = 5 * 1.4826
	// outlierShare holds where GPUs are so alike that the MAD is near zero.
	outlierShare = 0.10
	fewestPeers  = 4
	bins         = 16
)

type speed struct {
	value, link float64
	// kind is an index into suite.Speeds.
	kind uint8
	far  bool
}

// appendSpeeds leaves out copies over a link that is not PCIe, whose speed nothing predicts.
func appendSpeeds(speeds []speed, measured map[string]float64) []speed {
	for kind, m := range suite.Speeds {
		s := speed{value: measured[m.Key], kind: uint8(kind)}
		if m.OverLink {
			s.link = measured[suite.LinkRate]
			s.far = measured[suite.FarMemory] != 0
		}
		if m.Name != "" && s.value > 0 && (!m.OverLink || s.link > 0) {
			speeds = append(speeds, s)
		}
	}
	return speeds
}

func (p Peers) kind() int {
	for kind, m := range suite.Speeds {
		if m.Name != "" && m.Key == p.Measurement {
			return kind
		}
	}
	panic("no measurement " + p.Measurement)
}

// Name says which speed this is, and over what link.
func (p Peers) Name() string {
	name := suite.Speeds[p.kind()].Name
	if p.LinkBytesPerSecond > 0 {
		name += ", " + format.Rate(p.LinkBytesPerSecond) + " link"
	}
	if p.HostMemoryFar {
		name += ", far memory"
	}
	return name
}

// Format writes a value of this speed with its unit.
func (p Peers) Format(value float64) string {
	if strings.HasSuffix(p.Measurement, "_flops") {
		return fmt.Sprintf("%.1f TFLOP/s", value/1e12)
	}
	return format.Rate(value)
}

func eachSpeed(nodes []*node, visit func(n *node, g *gpu, p Peers, value float64)) {
	for _, n := range nodes {
		for i := range n.gpus {
			g := &n.gpus[i]
			for _, s := range g.speeds {
				visit(n, g, Peers{g.Name.Value, n.version, suite.Speeds[s.kind].Key, s.link, s.far}, s.value)
			}
		}
	}
}

func (r *Result) compareSpeeds(nodes []*node) {
	values := map[Peers][]float64{}
	timed := map[*gpu]bool{}
	eachSpeed(nodes, func(_ *node, g *gpu, p Peers, value float64) {
		values[p] = append(values[p], value)
		timed[g] = true
	})
	spreads := map[Peers]Spread{}
	unjudged := 0
	for p, list := range values {
		spreads[p] = spreadOf(p, list)
		r.Speeds = append(r.Speeds, spreads[p])
		if !spreads[p].Judged {
			unjudged++
		}
	}
	slices.SortFunc(r.Speeds, func(a, b Spread) int {
		return cmp.Or(cmp.Compare(a.Model, b.Model), cmp.Compare(a.Version, b.Version), a.kind()-b.kind(),
			cmp.Compare(b.LinkBytesPerSecond, a.LinkBytesPerSecond), cmp.Compare(a.Name(), b.Name()))
	})
	eachSpeed(nodes, func(n *node, g *gpu, p Peers, value float64) {
		if s := spreads[p]; s.Judged && s.Median-value > max(outlierMADs*s.MAD, outlierShare*s.Median) {
			r.SlowOutliers = append(r.SlowOutliers, n.finding(g, api.Outcome{
				Verdict: api.Degraded, Reason: api.ReasonSlow,
				Detail: fmt.Sprintf("%s: %s is %.0f%% behind the median of %d GPUs, %s",
					p.Name(), p.Format(value), 100*(1-value/s.Median), s.GPUCount, p.Format(s.Median)),
			}))
		}
	})
	if unjudged > 0 {
		r.note("for %s, no outlier can be named: that takes %d like GPUs.", format.Count(unjudged, "speed"), fewestPeers)
	}
	if untimed := r.GPUCount - len(timed); untimed > 0 {
		r.note("the speeds of %s were not compared: they were not measured, or are not judged, as on a shared GPU.", format.Count(untimed, "GPU"))
	}
}

func spreadOf(p Peers, values []float64) Spread {
	s := Spread{
		Peers: p, GPUCount: len(values), Judged: len(values) >= fewestPeers,
		Min: slices.Min(values), Median: suite.Median(values), Max: slices.Max(values),
	}
	// The least width keeps a tight spread from looking wide.
	h := Histogram{From: min(s.Min, (1-outlierShare)*s.Median), To: s.Max, Counts: make([]int, bins)}
	deviations := make([]float64, len(values))
	for i, value := range values {
		deviations[i] = math.Abs(value - s.Median)
		bin := bins - 1
		if value < h.To {
			bin = min(bin, int((value-h.From)/(h.To-h.From)*bins))
		}
		h.Counts[bin]++
	}
	s.MAD = suite.Median(deviations)
	s.Histogram = h
	return s
}
