package health

import (
	"slices"
	"strings"

	"github.com/gpud/gpud/internal/format"
)

// describeByValue groups cards by a value, as in "gpu 0-6: H100; gpu 7: A100", and counts the groups.
// It skips the cards whose value is empty.
func describeByValue(cards []*card, valueOf func(*card) string) (text string, groups int) {
	var values []string
	var indices [][]int
	for _, c := range cards {
		value := valueOf(c)
		if i := slices.Index(values, value); i >= 0 {
			indices[i] = append(indices[i], c.Index)
		} else if value != "" {
			values = append(values, value)
			indices = append(indices, []int{c.Index})
		}
	}
	for i, value := range values {
		values[i] = "gpu " + format.Ranges(indices[i]) + ": " + value
	}
	return strings.Join(values, "; "), len(values)
}

// describeMix is empty unless the cards differ.
func describeMix(cards []*card, valueOf func(*card) string) string {
	if text, groups := describeByValue(cards, valueOf); groups > 1 {
		return text
	}
	return ""
}

func nameOf(c *card) string { return c.Name.Value }

func noteVBIOS(group []*card, found *evidenceSet) {
	found.add(ruleKey{code: codeMixedVBIOS}, "", describeMix(group, func(c *card) string { return c.VBIOS.Value }))
}

// notePersistence passes over desktops, on which it is usually off.
func notePersistence(group []*card, found *evidenceSet) {
	if !group[0].sample.PersistenceMode.Valid {
		return
	}
	evidence, _ := describeByValue(group, func(c *card) string {
		if mode := c.sample.PersistenceMode; mode.Valid && !mode.Value && c.isDataCenter() {
			return "persistence_mode is false"
		}
		return ""
	})
	found.add(ruleKey{code: codePersistenceOff}, "", evidence)
}
