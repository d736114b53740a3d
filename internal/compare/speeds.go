package compare

import (
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/suite"
)

// These are compared across nodes as the rows of suite.Speeds are.
var (
	testClock  = suite.Speed{Key: suite.SMClock, Name: "SM clock", WideMargin: suite.BurnMargin}
	burnClock  = suite.Speed{Check: "burn", Key: suite.MeanSMClock, Name: "burn SM clock", WideMargin: suite.BurnMargin}
	burnHeat   = suite.Speed{Check: "burn", Key: suite.MaxTemperature, Name: "burn temperature"}
	peerCopies = suite.Speed{Check: "peer", Key: suite.PeerRate, Name: "peer copy"}
)

// A burnKind tells apart the burns whose figures differ on a sound card. The zero value is a steady burn, or none.
type burnKind uint8

const (
	// A shortBurn ends before the card has warmed up.
	shortBurn burnKind = iota + 1
	pulsedBurn

	shortBurnSeconds = 30
)

// A method is all that must be the same, besides the model, for two figures to be compared.
type method struct {
	kind *suite.Speed
	// link is what the link allows, for a copy.
	link     float64
	revision int32
	// ring counts the GPUs of an all-reduce.
	ring int16
	burn burnKind
	// far is set if data had to cross sockets, or for an all-reduce, to leave NVLink.
	far bool
}

type speed struct {
	method
	value float64
}

// isRate is false of a clock or a temperature, which only a fleet compares.
func (s speed) isRate() bool {
	return s.kind != &testClock && s.kind != &burnClock && s.kind != &burnHeat
}

// revisions holds a report's, where they are not the first.
type revisions map[*suite.Speed]int32

func revisionsOf(r api.Report) revisions {
	found := revisions{}
	for i := range suite.Speeds {
		kind := &suite.Speeds[i]
		if revision := int32(r.SpeedRevisions[kind.ID()]); revision != 0 {
			found[kind] = revision
			if kind.Check == burnClock.Check && kind.Key == suite.TensorRate {
				found[&burnClock] = revision
			}
		}
	}
	return found
}

// appendSpeeds leaves out copies over a link that is not PCIe, whose speed nothing predicts.
func appendSpeeds(speeds []speed, c *api.Check, revisions revisions) []speed {
	for i := range suite.Speeds {
		kind := &suite.Speeds[i]
		if kind.Check != c.Name || kind.Name == "" {
			continue
		}
		s := speed{method{kind: kind, revision: revisions[kind], burn: burnKindOf(c)}, c.Measurements[kind.Key]}
		if kind.OverLink {
			s.link = c.Measurements[suite.LinkRate]
			s.far = c.Measurements[suite.FarMemory] != 0
		}
		if s.value > 0 && (!kind.OverLink || s.link > 0) {
			speeds = append(speeds, s)
		}
	}
	return speeds
}

// appendBurnLoad adds the clock and the temperature, which depend on the kernels as the rates do.
func appendBurnLoad(speeds []speed, c *api.Check, revisions revisions) []speed {
	m := method{revision: revisions[&burnClock], burn: burnKindOf(c)}
	for _, m.kind = range []*suite.Speed{&burnClock, &burnHeat} {
		if value := c.Measurements[m.kind.Key]; value > 0 && m.burn != pulsedBurn {
			speeds = append(speeds, speed{m, value})
		}
	}
	return speeds
}

func burnKindOf(c *api.Check) burnKind {
	switch {
	case c.Name != burnClock.Check:
		return 0
	case c.Measurements[suite.Pulsed] != 0:
		return pulsedBurn
	case c.DurationSeconds < shortBurnSeconds:
		return shortBurn
	}
	return 0
}

// classifyAllReduce completes the method of an all-reduce, whose rate depends on all its GPUs.
func (r *record) classifyAllReduce() {
	var ring []*speed
	leavesNVLink := false
	for i := range r.gpus {
		g := &r.gpus[i]
		for k := range g.speeds {
			if g.speeds[k].kind.Key == suite.BusRate {
				ring = append(ring, &g.speeds[k])
			}
		}
		for _, p := range g.peers {
			leavesNVLink = leavesNVLink || !suite.IsNVLink(p.route.Value())
		}
	}
	for _, s := range ring {
		s.ring = int16(len(ring))
		s.far = leavesNVLink
	}
}

// A class holds the figures that should be alike.
type class struct {
	model string
	method
	// route is set for a copy between GPUs, and staged if that went through the host.
	route  api.Route
	staged bool
}

func (c class) margin() float64 {
	isOverPCIe := c.kind == &peerCopies && !suite.IsNVLink(c.route) || c.ring > 0 && c.far
	if isOverPCIe || c.staged {
		return suite.HostCopyMargin
	}
	return c.kind.Margin()
}

func (c class) cohort() Cohort {
	p := Cohort{
		Model: c.model, Check: c.kind.Check, Measurement: c.kind.Key, Revision: int(c.revision), LinkBytesPerSecond: c.link,
		Route: c.route, ThroughHost: c.staged, RingGPUCount: int(c.ring), Burn: []string{"", "short", "pulsed"}[c.burn], name: c.kind.Name,
	}
	if c.ring > 0 {
		p.OverPCIe = c.far
	} else {
		p.HostMemoryFar = c.far
	}
	if c.kind == &peerCopies {
		p.Measurement = "bytes_per_second"
	}
	return p
}

// Name says which speed this is, and over what link.
func (p Cohort) Name() string {
	parts := []string{p.name}
	add := func(applies bool, part string) {
		if applies {
			parts = append(parts, part)
		}
	}
	add(p.Route != "", string(p.Route))
	add(p.LinkBytesPerSecond > 0 && !suite.IsNVLink(p.Route), format.Rate(p.LinkBytesPerSecond)+" link")
	add(p.HostMemoryFar, "far memory")
	add(p.ThroughHost, "through the host")
	add(p.RingGPUCount > 0, format.Count(p.RingGPUCount, "GPU"))
	add(p.OverPCIe, "over PCIe")
	add(p.Burn != "", p.Burn)
	return strings.Join(parts, ", ")
}

// Format writes a value of this speed with its unit.
func (p Cohort) Format(value float64) string {
	return format.Measurement(p.Measurement, value)
}
