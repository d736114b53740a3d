package compare

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/suite"
)

// A Baseline is what a known-good node measured.
type Baseline struct {
	path  string
	node  node
	model string
	// cards counts the node's cards of each model.
	cards map[string]int
	// medians holds each class of speed, and methods one way in which each speed of each model was measured.
	medians map[class]float64
	methods map[modelSpeed]method
	// byCardOrSlot finds a card's records by its UUID or its PCI address, and ofModel by its model.
	byCardOrSlot, ofModel map[string][]*gpu
	// copies has the rate of each pair.
	copies map[[2]int]peerCopy
}

type modelSpeed struct {
	model string
	kind  *suite.Speed
}

const saveBaseline = "Save 'gpud selftest --json' or 'gpud report --test' of a sound, idle node."

// ReadBaseline reads one node's self-test, burn or report. Its error is wrong usage, and wraps any from opening the file.
func ReadBaseline(path string) (*Baseline, error) {
	var fleet Fleet
	file, err := os.Open(path)
	if err != nil {
		return nil, &openError{refusal(path, errors.Unwrap(err).Error()+". Check the path and its permissions."), err}
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, refusal(path, "it is a directory. Give one node's file.")
	}
	if err := fleet.Read(path, file); err != nil {
		return nil, refusal(path, "it holds a whole fleet. Give one node's file.")
	}
	n, why := fleet.soleSoundNode()
	if why != "" {
		return nil, refusal(path, why)
	}
	b := newBaseline(path, n)
	if len(b.ofModel) == 0 {
		return nil, refusal(path, "it holds no test of a whole card, but only a status or MIG instances. "+saveBaseline)
	}
	return b, nil
}

// An openError reads as its refusal.
type openError struct{ refusal, cause error }

func (e *openError) Error() string   { return e.refusal.Error() }
func (e *openError) Unwrap() []error { return []error{e.refusal, e.cause} }

func refusal(path, why string) error {
	return errcode.Usagef("cannot use the baseline %q: %s", path, why)
}

func (f *Fleet) soleSoundNode() (_ node, why string) {
	if len(f.unreadable) > 0 {
		return nil, f.unreadable[0].Detail
	}
	for _, r := range f.records {
		switch {
		case r.mixed:
			return nil, mixedOutput
		case r.injected:
			return nil, "it is a rehearsal, with a fault injected. " + saveBaseline
		case r.outcome.Verdict != api.Healthy:
			return nil, fmt.Sprintf("its own verdict is %.40s (%.80s). %s", r.outcome.Verdict, r.outcome.Reason, saveBaseline)
		}
	}
	sortRecords(f.records)
	nodes, _ := groupByNode(f.records)
	if len(nodes) != 1 {
		return nil, fmt.Sprintf("it holds the reports of %d nodes. Give one node's.", len(nodes))
	}
	return nodes[0], ""
}

func newBaseline(path string, n node) *Baseline {
	b := &Baseline{
		path: path, node: n, model: n.inventory().model(), cards: cardsByModel(identitiesOf(n.inventory())),
		medians: map[class]float64{}, methods: map[modelSpeed]method{}, byCardOrSlot: map[string][]*gpu{}, ofModel: map[string][]*gpu{},
		copies: map[[2]int]peerCopy{},
	}
	delete(b.cards, "") // a card that gave no name asks for none
	for c, s := range spreadsOf(n) {
		b.medians[c] = s.Median
	}
	for _, r := range slices.Backward(n) {
		r.eachSpeed(func(_ *gpu, c class, _ float64) { b.methods[modelSpeed{c.model, c.kind}] = c.method })
		r.eachCopy(func(from *gpu, p peerCopy, c class) {
			b.methods[modelSpeed{c.model, c.kind}] = c.method
			b.copies[[2]int{from.Index, int(p.to)}] = p
		})
		for i := range r.gpus {
			if g := &r.gpus[i]; r.kind != kindStatus && g.ParentUUID == "" && g.Name.Valid {
				b.ofModel[g.Name.Value] = append(b.ofModel[g.Name.Value], g)
				for _, key := range lookupKeysOf(g) {
					b.byCardOrSlot[key] = append(b.byCardOrSlot[key], g)
				}
			}
		}
	}
	return b
}

// lookupKeysOf returns the keys that find the same card, and then the card in the same slot.
func lookupKeysOf(g *gpu) (keys []string) {
	for _, name := range []string{string(g.UUID), g.PCI.Value} {
		if name != "" {
			keys = append(keys, g.Name.Value+"\x00"+name)
		}
	}
	return keys
}

func identitiesOf(r *record) []api.Identity {
	ids := make([]api.Identity, len(r.gpus))
	for i := range r.gpus {
		ids[i] = r.gpus[i].Identity
	}
	return ids
}

// cardsByModel counts a card once, however many MIG instances it has.
func cardsByModel(ids []api.Identity) map[string]int {
	counts := map[string]int{}
	seen := map[int]bool{}
	for _, id := range ids {
		if !seen[id.Index] {
			seen[id.Index] = true
			counts[modelOf(id)]++
		}
	}
	return counts
}

// CheckModel refuses a baseline that has the model of none of these GPUs. Those that gave no name may be of any.
func (b *Baseline) CheckModel(gpus []api.Identity) error {
	var models []string
	for _, id := range gpus {
		if model := modelOf(id); b.ofModel[model] != nil {
			return nil
		} else if model != "" {
			models = append(models, model)
		}
	}
	if len(models) == 0 {
		return nil
	}
	slices.Sort(models)
	return refusal(b.path, fmt.Sprintf("it is of %.200q, and the GPUs are %.200q. Give one from a node of the same model.",
		b.model, strings.Join(slices.Compact(models), " + ")))
}
