package compare

import (
	"cmp"
	"fmt"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

type digest struct{ check, value string }

// A question is what sound GPUs all give one digest for.
type question struct {
	model, check, version string
	seed                  uint64
}

type poll struct {
	votes        map[string]int
	voters, most int
	winner       string
}

// compareBits names the GPUs whose digest differs from most of their model's.
// Without a majority it cannot tell which are wrong.
func (r *Result) compareBits(nodes []*node) {
	polls := holdPolls(nodes)
	eachDigest(nodes, func(n *node, g *gpu, q question, value string) {
		switch p := polls[q]; {
		case len(p.votes) == 1:
		case 2*p.most <= p.voters:
			r.DifferentBits = append(r.DifferentBits, n.finding(g, api.Outcome{
				Verdict: api.Unknown, Reason: api.ReasonGPUsDisagree,
				Detail: fmt.Sprintf("%s: digest %s, on %d of %d GPUs of this model, with no majority. Add more nodes' reports, with --seed %d",
					q.check, value, p.votes[value], p.voters, q.seed),
			}))
		case value != p.winner:
			r.DifferentBits = append(r.DifferentBits, n.finding(g, api.Outcome{
				Verdict: api.Unhealthy, Reason: api.ReasonWrongResult,
				Detail: fmt.Sprintf("%s: digest %s, where %d of %d GPUs of this model have %s. To replay: gpud selftest --only %s --seed %d",
					q.check, value, p.most, p.voters, p.winner, q.check, q.seed),
			}))
		}
	})
	r.noteUncomparedBits(nodes, polls)
}

func eachDigest(nodes []*node, visit func(n *node, g *gpu, q question, value string)) {
	for _, n := range nodes {
		for i := range n.gpus {
			g := &n.gpus[i]
			for _, d := range g.digests {
				visit(n, g, question{g.Name.Value, d.check, n.version, n.seed}, d.value)
			}
		}
	}
}

// holdPolls lets a card vote once for a digest, however many MIG instances and reports it has.
func holdPolls(nodes []*node) map[question]*poll {
	type ballot struct {
		poll        *poll
		host, value string
		card        api.UUID
		index       int
	}
	polls, cast := map[question]*poll{}, map[ballot]bool{}
	eachDigest(nodes, func(n *node, g *gpu, q question, value string) {
		p := polls[q]
		if p == nil {
			p = &poll{votes: map[string]int{}}
			polls[q] = p
		}
		if b := (ballot{p, n.Host, value, cmp.Or(g.ParentUUID, g.UUID), g.Index}); !cast[b] {
			cast[b] = true
			p.votes[value]++
			p.voters++
		}
	})
	for _, p := range polls {
		p.winner, p.most = mostCommon(p.votes)
	}
	return polls
}

// noteUncomparedBits keeps a comparison that was not made from passing for agreement.
func (r *Result) noteUncomparedBits(nodes []*node, polls map[question]*poll) {
	firsts, seeds, versions := map[string]question{}, map[uint64]bool{}, map[string]bool{}
	seedsDiffer, versionsDiffer, alone := false, false, 0
	for q, p := range polls {
		first, seen := firsts[q.model]
		if !seen {
			first, firsts[q.model] = q, q
		}
		seedsDiffer, versionsDiffer = seedsDiffer || q.seed != first.seed, versionsDiffer || q.version != first.version
		seeds[q.seed], versions[q.version] = true, true
		if p.voters == 1 {
			alone++
		}
	}
	if seedsDiffer {
		r.note("the reports have %d different seeds, and bits are compared only within one. Give every node the same, as in --seed 1.", len(seeds))
	}
	if versionsDiffer {
		r.note("the reports come from %d versions of gpud, and bits and speeds are compared only within one. Install the same on every node.", len(versions))
	}
	if alone > 0 {
		r.note("the bits of %s were not compared: no other has the same model, seed and gpud version.", format.Count(alone, "GPU"))
	}
	without := 0
	for _, n := range nodes {
		for _, g := range n.gpus {
			if len(g.digests) == 0 {
				without++
			}
		}
	}
	if without > 0 {
		r.note("the bits of %s were not compared: that needs a name and a pass of the model check, which runs from the standard level up.", format.Count(without, "GPU"))
	}
}
