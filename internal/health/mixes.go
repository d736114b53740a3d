package health

import (
	"slices"
	"strings"

	"github.com/gpud/gpud/internal/format"
)

// describeEach says a thing of each card, and joins those of which it says the same, as in "gpu 0-6: H100; gpu 7: A100".
// It passes over the cards of which it says nothing, and also returns how many different things it said.
func describeEach(cards []*card, say func(*card) string) (text string, kinds int) {
	var things []string
	var indices [][]int
	for _, c := range cards {
		thing := say(c)
		if i := slices.Index(things, thing); i >= 0 {
			indices[i] = append(indices[i], c.Index)
		} else if thing != "" {
			things = append(things, thing)
			indices = append(indices, []int{c.Index})
		}
	}
	for i, thing := range things {
		things[i] = "gpu " + format.Ranges(indices[i]) + ": " + thing
	}
	return strings.Join(things, "; "), len(things)
}

// describeMix is empty unless the cards differ.
func describeMix(cards []*card, say func(*card) string) string {
	if text, kinds := describeEach(cards, say); kinds > 1 {
		return text
	}
	return ""
}

func nameOf(c *card) string { return c.Name.Value }

func noteVBIOS(group []*card, t *tally) {
	t.add(question{code: codeMixedVBIOS}, "", describeMix(group, func(c *card) string { return c.VBIOS.Value }))
}

// notePersistence passes over desktops, on which it is usually off.
func notePersistence(group []*card, t *tally) {
	if !group[0].sample.PersistenceMode.Valid {
		return
	}
	evidence, _ := describeEach(group, func(c *card) string {
		if mode := c.sample.PersistenceMode; mode.Valid && !mode.Value && c.isDataCenter() {
			return "persistence_mode is false"
		}
		return ""
	})
	t.add(question{code: codePersistenceOff}, "", evidence)
}
