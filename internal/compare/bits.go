package compare

import (
	"fmt"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// digestCheck is the one check that gives a digest.
const digestCheck = "model"

type digest struct{ check, value string }

// A digestKey is what sound GPUs all give one digest for.
type digestKey struct {
	model, check, version string
	seed                  uint64
}

// compareBits names the GPUs whose digest differs from most of their model's.
func (r *Result) compareBits(records []*record) {
	votes := map[digestKey]*vote{}
	eachDigest(records, func(rec *record, g *gpu, key digestKey, value string) {
		if votes[key] == nil {
			votes[key] = &vote{}
		}
		votes[key].add(ballotOf(rec.Host, g.Identity, value))
	})
	eachDigest(records, func(rec *record, g *gpu, key digestKey, value string) {
		v := votes[key]
		switch reason := v.judge(value); reason {
		case api.ReasonGPUsDisagree:
			r.DifferentBits = append(r.DifferentBits, rec.finding(g, api.Outcome{
				Verdict: api.Unknown, Reason: reason,
				Detail: fmt.Sprintf("%s: digest %s, on %d of %d GPUs of this model, with no majority. Add more nodes' reports, with --seed %d",
					key.check, value, v.counts[value], v.voters(), key.seed),
			}))
		case api.ReasonWrongResult:
			r.DifferentBits = append(r.DifferentBits, rec.finding(g, api.Outcome{
				Verdict: api.Unhealthy, Reason: reason,
				Detail: fmt.Sprintf("%s: digest %s, where %d of %d GPUs of this model have %s. To replay: gpud selftest --only %s --seed %d",
					key.check, value, v.most(), v.voters(), v.winner, key.check, key.seed),
			}))
		}
	})
	r.noteUncomparedBits(records, votes)
}

func eachDigest(records []*record, visit func(rec *record, g *gpu, key digestKey, value string)) {
	for _, rec := range records {
		for i := range rec.gpus {
			g := &rec.gpus[i]
			for _, d := range g.digests {
				visit(rec, g, digestKey{g.Name.Value, d.check, rec.version, rec.seed}, d.value)
			}
		}
	}
}

// noteUncomparedBits keeps a comparison that was not made from passing for agreement.
func (r *Result) noteUncomparedBits(records []*record, votes map[digestKey]*vote) {
	firstOfModel := map[string]digestKey{}
	seeds := map[uint64]bool{}
	versions := map[string]bool{}
	var seedsDiffer, versionsDiffer bool
	alone := 0
	for key, v := range votes {
		if _, seen := firstOfModel[key.model]; !seen {
			firstOfModel[key.model] = key
		}
		first := firstOfModel[key.model]
		seedsDiffer = seedsDiffer || key.seed != first.seed
		versionsDiffer = versionsDiffer || key.version != first.version
		seeds[key.seed] = true
		versions[key.version] = true
		if v.voters() == 1 {
			alone++
		}
	}
	if seedsDiffer {
		r.note("the reports have %d different seeds, and bits are compared only within one. Give every node the same, as in --seed 1.", len(seeds))
	}
	if versionsDiffer {
		r.note("the reports come from %d versions of gpud, and bits are compared only within one. Install the same on every node.", len(versions))
	}
	if alone > 0 {
		r.note("the bits of %s were not compared: no other has the same model, seed and gpud version.", format.Count(alone, "GPU"))
	}
	without := 0
	for _, rec := range records {
		for i := range rec.gpus {
			if rec.kind == api.RunSelftest && len(rec.gpus[i].digests) == 0 {
				without++
			}
		}
	}
	if without > 0 {
		r.note("the bits of %s were not compared: that needs a name and a pass of the model check, which runs from the standard level up.", format.Count(without, "GPU"))
	}
}
