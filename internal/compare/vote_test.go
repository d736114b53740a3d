package compare

import (
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
)

func TestVote(t *testing.T) {
	for _, c := range []struct {
		// cards has a word for each card, with the digest of each of its MIG instances or reports.
		cards string
		// wrong and undecided hold the digests that get those reasons.
		wrong, undecided string
	}{
		{cards: "a"},
		{cards: "a a a"},
		{cards: "a b", undecided: "ab"},
		{cards: "b a a", wrong: "b"},
		{cards: "a b b c b", wrong: "ac"},
		{cards: "a a b b", undecided: "ab"},
		{cards: "a a b c", undecided: "abc"},
		{cards: "bbbbbbb a a", wrong: "b"},
		{cards: "aab a", wrong: "b"},
		{cards: "aab", undecided: "ab"},
	} {
		var v vote
		for index, digests := range strings.Fields(c.cards) {
			for _, digest := range digests {
				v.add(ballotOf("host", api.Identity{Index: index}, string(digest)))
			}
		}
		for digest := range v.counts {
			var want api.Reason
			if strings.Contains(c.wrong, digest) {
				want = api.ReasonWrongResult
			} else if strings.Contains(c.undecided, digest) {
				want = api.ReasonGPUsDisagree
			}
			if got := v.judge(digest); got != want {
				t.Errorf("%s among %q: got %q, want %q", digest, c.cards, got, want)
			}
		}
	}
}
