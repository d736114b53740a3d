// Package model plays random sequences of faults, remedies and commands, and holds gpud's answers to a reference model.
package model

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

var (
	sequences = flag.Int("sequences", 0, "how many random sequences each test plays, if not the few of make test")
	seed      = flag.Uint64("seed", 1, "the seed of the random sequences")
	replay    = flag.String("sequence", "", "play only these `steps`, as a failure prints them")
)

// check is the one that each self-test runs.
const check = "kldiv"

func TestMain(m *testing.M) {
	simtest.Main(m)
}

func TestInProcess(t *testing.T) {
	n := ownNode(t)
	playRandom(t, 60, func(q sequence) error { return playInProcess(t, n, q) })
}

func TestBinary(t *testing.T) {
	n := newNode(t)
	playRandom(t, 1, func(q sequence) error { return playBinary(n, q) })
}

func newNode(t *testing.T) *simtest.Node {
	if _, err := os.Stat("/dev/shm"); err == nil {
		t.Setenv("TMPDIR", "/dev/shm") // where a sync costs nothing
	}
	n := simtest.Booted(t)
	n.BaseScenario = nil
	n.SetLimits("retry=100ms")
	for slot := range slots {
		n.Plug(simtest.Slot(slot)+".0", "0x030200")
	}
	return n
}

// ownNode is a node for this very process.
func ownNode(t *testing.T) *simtest.Node {
	n := newNode(t)
	for _, entry := range n.Env {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "GPUD_") {
			t.Setenv(name, value)
		}
	}
	return n
}

// playRandom plays the same sequences for every test.
func playRandom(t *testing.T, count int, play func(sequence) error) {
	if *replay != "" {
		playText(t, *replay, play)
		return
	}
	count = cmp.Or(*sequences, count)
	steps := 0
	for i := range count {
		q := draw(rand.New(rand.NewPCG(*seed, uint64(i))))
		steps += len(q)
		if err := play(q); err != nil {
			q, err = shrink(q, err, play)
			t.Fatalf("sequence %d of seed %d fails, and shrinks to this:\n%v\n%v\nTo play it again: go test ./test/model -run %s -sequence '%[3]v'", i+1, *seed, q, err, t.Name())
		}
	}
	t.Logf("%d sequences of %d steps in all have passed", count, steps)
}

func playText(t *testing.T, text string, play func(sequence) error) {
	q, err := parse(text)
	simtest.Check(t, err)
	simtest.Check(t, play(q))
}

// draw returns up to 40 steps that can happen. Each sequence leaves out a third of the kinds, and so dwells on the rest.
func draw(random *rand.Rand) (q sequence) {
	kinds := slices.DeleteFunc(slices.Concat(slotKinds, nodeKinds), func(string) bool { return random.IntN(3) == 0 })
	r := newReference(newWorld())
	for range 40 {
		s := step{kind: kinds[random.IntN(len(kinds))]}
		if slices.Contains(slotKinds, s.kind) {
			s.slot = random.IntN(slots)
		}
		if r.allows(s) {
			r.take(s)
			q = append(q, s)
		}
	}
	return q
}

// shrink drops steps from a sequence that fails, until it passes without any one of them.
// It takes far fewer tries than rapid would, which matters where a try takes seconds.
func shrink(q sequence, err error, play func(sequence) error) (sequence, error) {
	for length := 0; length != len(q); {
		length = len(q)
		for i := len(q) - 1; i >= 0; i-- {
			shorter := slices.Delete(slices.Clone(q), i, i+1)
			if failure := play(shorter); failure != nil {
				q, err = shorter, failure
			}
		}
	}
	return q, err
}
