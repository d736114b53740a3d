package compare

import (
	"maps"
	"slices"
	"unique"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/suite"
)

// A peerCopy is an [api.PeerCopy] in under half the memory. A fleet has more of them than of anything else.
type peerCopy struct {
	route       unique.Handle[api.Route]
	rate, limit float64
	to          int32
	// isRight is set if the data arrived, however slowly.
	isRight, isDirect bool
}

func copiesOf(peers []api.PeerCopy) []peerCopy {
	copies := make([]peerCopy, len(peers))
	var route unique.Handle[api.Route]
	for i, p := range peers {
		if i == 0 || p.Route != route.Value() {
			route = unique.Make(p.Route)
		}
		copies[i] = peerCopy{route, p.BytesPerSecond, p.LimitBytesPerSecond, int32(p.To), suite.IsCorrect(p.Status), p.Direct}
	}
	return copies
}

// eachCopy visits the copies that were right, between GPUs whose speeds are judged.
func (r *record) eachCopy(visit func(from *gpu, p peerCopy, c class)) {
	var untimed map[int]bool
	for i := range r.gpus {
		if g := &r.gpus[i]; !g.isTimed && len(g.peers) > 0 {
			if untimed == nil {
				untimed = map[int]bool{}
			}
			untimed[g.Index] = true
		}
	}
	for i := range r.gpus {
		g := &r.gpus[i]
		for _, p := range g.peers {
			if g.isTimed && !untimed[int(p.to)] && p.isRight && p.rate > 0 {
				m := method{kind: &peerCopies, revision: int32(r.peerRevision)}
				if !suite.IsNVLink(p.route.Value()) {
					m.link = p.limit // NVLinks that have trained down must not get a class of their own
				}
				visit(g, p, class{g.Name.Value, m, p.route.Value(), !p.isDirect})
			}
		}
	}
}

// A badPair is a copy, or a route, that falls short.
type badPair struct {
	from, to int
	behind   float64
	detail   string
}

// blame puts each bad pair down to the GPU that is in more of them, so that one slow card is
// not named as eight. If every pair of three or more GPUs is bad, the fault is the node's.
func (r *record) blame(bad []badPair, reason api.Reason) (found []Finding) {
	if len(bad) == 0 {
		return nil
	}
	partners := map[int]map[int]bool{}
	link := func(a, b int) {
		if partners[a] == nil {
			partners[a] = map[int]bool{}
		}
		partners[a][b] = true
	}
	worst := bad[0]
	for _, p := range bad {
		link(p.from, p.to)
		link(p.to, p.from)
		if p.behind > worst.behind {
			worst = p
		}
	}
	isEveryPair := len(partners) > 2
	for i := range r.gpus {
		isEveryPair = isEveryPair && len(partners[r.gpus[i].Index]) == len(r.gpus[i].peers)
	}
	if isEveryPair {
		return []Finding{r.warning(nil, reason, worst.behind, worst.detail+", between all GPUs")}
	}

	worstOf := map[int]badPair{}
	for _, p := range bad {
		culprit := p.from
		if more := len(partners[p.to]) - len(partners[p.from]); more > 0 || more == 0 && p.to < p.from {
			culprit = p.to
		}
		if known, ok := worstOf[culprit]; !ok || p.behind > known.behind {
			worstOf[culprit] = p
		}
	}
	for i := range r.gpus {
		g := &r.gpus[i]
		if p, ok := worstOf[g.Index]; ok {
			others := format.Ranges(slices.Sorted(maps.Keys(partners[g.Index])))
			found = append(found, r.warning(g, reason, p.behind, p.detail+", with gpu "+others))
		}
	}
	return found
}
