package sheet

import (
	"cmp"
	"slices"

	"github.com/gpud/gpud/api"
)

// A Matrix is the measured copies among a report's GPUs.
type Matrix struct {
	// From and To hold the GPUs' indices, in order.
	From, To []int
	copies   map[[2]int]api.PeerCopy
}

// MatrixOf has no rows if nothing was copied, or if there are more GPUs than can be shown.
func MatrixOf(gpus []api.GPUReport) Matrix {
	const mostGPUs = 72
	m := Matrix{copies: map[[2]int]api.PeerCopy{}}
	for _, g := range gpus {
		for _, p := range g.Peers {
			m.copies[[2]int{g.Index, p.To}] = p
			m.From = append(m.From, g.Index)
			m.To = append(m.To, g.Index, p.To)
		}
	}
	m.From = slices.Compact(slices.Sorted(slices.Values(m.From)))
	m.To = slices.Compact(slices.Sorted(slices.Values(m.To)))
	if len(m.To) > mostGPUs {
		return Matrix{}
	}
	return m
}

// At returns the copy from one GPU to another, if there was one.
func (m Matrix) At(from, to int) (p api.PeerCopy, ok bool) {
	p, ok = m.copies[[2]int{from, to}]
	return p, ok
}

// WayOf names the way that a copy took.
func WayOf(p api.PeerCopy) string {
	if !p.Direct {
		return "host"
	}
	return cmp.Or(string(p.Route), "?")
}

// FaultOf says in a word or two what was wrong with a copy, if anything.
func FaultOf(p api.PeerCopy) string {
	switch {
	case p.Reason == api.ReasonDirectCopyWrong:
		return "wrong if direct"
	case p.Reason == api.ReasonDirectCopyHung:
		return "hangs if direct"
	case p.Status == api.Fail:
		return "wrong"
	case p.Status == api.Warn:
		return "slow"
	}
	return ""
}
