package compare

import (
	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

// A vote counts the digests of GPUs that should all have given the same one. The zero value is empty.
type vote struct {
	counts map[string]int
	cast   map[ballot]bool
	// winner is the most common digest, and of those that tie the least.
	winner string
}

// A ballot counts once, however many MIG instances and reports its card has.
type ballot struct {
	host   string
	card   api.UUID
	index  int
	digest string
}

func ballotOf(host string, id api.Identity, digest string) ballot {
	return ballot{host, identity.CardOf(id).UUID, id.Index, digest}
}

func (v *vote) add(b ballot) {
	if v.cast[b] {
		return
	}
	if v.cast == nil {
		v.cast = map[ballot]bool{}
		v.counts = map[string]int{}
	}
	v.cast[b] = true
	v.counts[b.digest]++
	if count := v.counts[b.digest]; count > v.most() || count == v.most() && b.digest < v.winner {
		v.winner = b.digest
	}
}

func (v *vote) voters() int {
	return len(v.cast)
}

func (v *vote) most() int {
	return v.counts[v.winner]
}

// judge gives the reason to flag a GPU with this digest, if there is one. Without a majority it cannot tell which are wrong.
func (v *vote) judge(digest string) api.Reason {
	switch {
	case len(v.counts) == 1:
		return ""
	case 2*v.most() <= v.voters():
		return api.ReasonGPUsDisagree
	case digest != v.winner:
		return api.ReasonWrongResult
	default:
		return ""
	}
}
