package sensor

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
)

// NamedCards returns the cards that --gpu names, with their MIG instances, or all if it names none.
func NamedCards(cards []Card, names []string) ([]Card, error) {
	if len(names) == 0 {
		return cards, nil
	}
	var chosen []Card
	for _, name := range names {
		found, err := lookUp(cards, strings.TrimSpace(name))
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, found...)
	}
	return Filter(cards, func(c Card) bool {
		return slices.ContainsFunc(chosen, func(x Card) bool { return x.Index == c.Index && (x.ParentUUID == "" || x.UUID == c.UUID) })
	}), nil
}

func lookUp(cards []Card, name string) ([]Card, error) {
	found := Filter(cards, func(c Card) bool { return answersTo(c.Identity, name) })
	_, notIndex := strconv.Atoi(name)
	switch {
	case len(found) == 1:
		return found, nil
	case len(found) > 1:
		return nil, errcode.Usagef("--gpu %q matches both %s and %s. Give more of the UUID.", name, found[0].UUID, found[1].UUID)
	case notIndex != nil && name != "" && len(Unidentified(cards)) > 0:
		return Unidentified(cards), nil
	}
	var indices []int
	for _, c := range cards {
		indices = append(indices, c.Index)
	}
	return nil, errcode.Usagef("--gpu %q names no GPU. Give an index (%s), a UUID or a PCI address, as 'gpud list' shows them.",
		name, format.Ranges(slices.Compact(indices)))
}

// Unidentified returns the cards that gave no UUID. A name that matches nothing may
// be one of theirs, and must not make them vanish from a report.
func Unidentified(cards []Card) []Card {
	return Filter(cards, func(c Card) bool { return c.UUID == "" })
}

func answersTo(id api.Identity, name string) bool {
	name = strings.ToLower(name)
	if index, err := strconv.Atoi(name); err == nil {
		return id.Index == index && id.ParentUUID == ""
	}
	if strings.Contains(name, ":") {
		return id.PCI.Valid && id.PCI.Value == canonicalPCI(name) && id.ParentUUID == ""
	}
	uuid := strings.ToLower(string(id.UUID))
	_, digits, _ := strings.Cut(uuid, "-")
	return len(name) > len("gpu-") && strings.HasPrefix(uuid, name) || name != "" && strings.HasPrefix(digits, name)
}

// canonicalPCI reads an address as lspci, nvidia-smi or the kernel log writes it.
func canonicalPCI(text string) string {
	match := regexp.MustCompile(`^(?:([0-9a-f]{1,8}):)?([0-9a-f]{1,2}):([0-9a-f]{1,2})(?:\.0)?$`).FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	var numbers [3]uint64
	for i := range numbers {
		numbers[i], _ = strconv.ParseUint(match[i+1], 16, 32)
	}
	return fmt.Sprintf("%04x:%02x:%02x.0", numbers[0], numbers[1], numbers[2])
}

// Named returns the GPUs that the names choose, as --gpu does, or all if there is no name.
func Named(gpus []api.GPU, names []string) ([]api.GPU, error) {
	cards := make([]Card, len(gpus))
	for i, g := range gpus {
		cards[i].GPU = g
	}
	cards, err := NamedCards(cards, names)
	return GPUsOf(cards), err
}

// Matching returns the places in gpus of those that answer to a name.
func Matching(gpus []api.GPU, name string) (places []int) {
	for i := range gpus {
		if answersTo(gpus[i].Identity, name) {
			places = append(places, i)
		}
	}
	return places
}
