package node

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/device"
	"github.com/gpud/gpud/internal/probe"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/words"
	"github.com/gpud/gpud/internal/worker"
)

// named returns the cards that --gpu names, with their MIG instances, or all if it names none.
func named(cards []worker.Card, names []string) ([]worker.Card, error) {
	if len(names) == 0 {
		return cards, nil
	}
	var chosen []worker.Card
	for _, name := range names {
		found, err := lookUp(cards, strings.TrimSpace(name))
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, found...)
	}
	return where(cards, func(c worker.Card) bool {
		return slices.ContainsFunc(chosen, func(x worker.Card) bool { return x.Index == c.Index && (x.ParentUUID == "" || x.UUID == c.UUID) })
	}), nil
}

func lookUp(cards []worker.Card, name string) ([]worker.Card, error) {
	found := where(cards, func(c worker.Card) bool { return answersTo(c.Identity, name) })
	_, notIndex := strconv.Atoi(name)
	switch {
	case len(found) == 1:
		return found, nil
	case len(found) > 1:
		return nil, suite.Usagef("--gpu %q matches both %s and %s. Give more of the UUID.", name, found[0].UUID, found[1].UUID)
	case notIndex != nil && name != "" && len(unidentified(cards)) > 0:
		return unidentified(cards), nil
	}
	var indices []int
	for _, c := range cards {
		indices = append(indices, c.Index)
	}
	return nil, suite.Usagef("--gpu %q names no GPU. Give an index (%s), a UUID or a PCI address, as 'gpud list' shows them.",
		name, words.Ranges(slices.Compact(indices)))
}

// unidentified returns the cards that gave no UUID. A name that matches nothing may
// be one of theirs, and must not make them vanish from a report.
func unidentified(cards []worker.Card) []worker.Card {
	return where(cards, func(c worker.Card) bool { return c.UUID == "" })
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

func where(cards []worker.Card, keep func(worker.Card) bool) []worker.Card {
	return slices.DeleteFunc(slices.Clone(cards), func(c worker.Card) bool { return !keep(c) })
}

// targets returns what a command may run on: the cards that --gpu names and that
// CUDA_VISIBLE_DEVICES shows, with a card's MIG instances in its place.
func (s *survey) targets(names []string) ([]worker.Card, error) {
	if len(s.cards) == 0 {
		return nil, errNoGPU
	}
	cards, err := named(s.cards, names)
	if err != nil {
		return nil, err
	}
	if value, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set {
		if cards, err = s.narrow(cards, value, len(names) > 0); err != nil {
			return nil, err
		}
	}
	return where(cards, func(c worker.Card) bool { return len(s.instancesOf(c.GPU)) == 0 }), nil
}

var errNoGPU = &api.Problem{Code: api.ReasonNoGPU, Message: "the driver finds no GPU. See whether 'lspci -d 10de:' shows one, and 'dmesg' for why not."}

func (s *survey) instancesOf(g api.GPU) []worker.Card {
	return where(s.cards, func(c worker.Card) bool { return c.ParentUUID != "" && c.ParentUUID == g.UUID })
}

func (s *survey) narrow(cards []worker.Card, value string, byName bool) ([]worker.Card, error) {
	ordered, err := s.inCUDAOrder(value)
	if err != nil {
		return nil, err
	}
	visible, dropped := device.Visible(value, ordered)
	for _, g := range visible {
		// To CUDA, a card in MIG mode stands for its first instance.
		if instances := s.instancesOf(g); len(instances) > 0 {
			visible = append(visible, instances[0].GPU)
		}
	}
	why := "CUDA_VISIBLE_DEVICES is empty"
	if dropped != nil {
		why = dropped.Error()
		for _, c := range unidentified(s.cards) {
			visible = append(visible, c.GPU)
		}
	}
	if len(visible) == 0 {
		return nil, &api.Problem{Code: api.ReasonNoGPU, Message: fmt.Sprintf("no GPU is visible (%s). Unset the variable, or list indices or UUIDs in it.", why)}
	}
	if dropped != nil {
		s.notes = append(s.notes, why+".")
	}

	shown := where(cards, func(c worker.Card) bool {
		return slices.ContainsFunc(visible, func(g api.GPU) bool { return g.Index == c.Index && g.UUID == c.UUID })
	})
	for _, c := range cards {
		if byName && !slices.ContainsFunc(shown, func(x worker.Card) bool { return x.Index == c.Index }) {
			return nil, suite.Usagef("--gpu names gpu %d, which CUDA_VISIBLE_DEVICES=%q hides. Change one or the other.", c.Index, value)
		}
	}
	return shown, nil
}

// inCUDAOrder sorts the cards as the indices in value count them.
func (s *survey) inCUDAOrder(value string) ([]api.GPU, error) {
	gpus := gpusOf(s.cards)
	order, set := os.LookupEnv("CUDA_DEVICE_ORDER")
	switch {
	case value == "" || strings.HasPrefix(value, "GPU-") || strings.HasPrefix(value, "MIG-"):
		return gpus, nil
	case set && order != "PCI_BUS_ID" && order != "FASTEST_FIRST":
		return nil, suite.Usagef("CUDA_DEVICE_ORDER is %q, with which CUDA shows no GPU. Set it to PCI_BUS_ID or FASTEST_FIRST.", order)
	case order == "PCI_BUS_ID" || s.physical() == 1:
		return gpus, nil
	}

	// Only CUDA knows which it thinks the fastest. Where it does not show every card,
	// as with MIG or a lost one, cards of one model are in the order of the bus.
	devices, failure := s.cuda()
	ordinal := func(g api.GPU) int {
		return slices.IndexFunc(devices, func(d probe.CUDADevice) bool { return d.Is(cmp.Or(g.ParentUUID, g.UUID)) })
	}
	if !slices.ContainsFunc(gpus, func(g api.GPU) bool { return ordinal(g) < 0 }) {
		slices.SortStableFunc(gpus, func(a, b api.GPU) int { return ordinal(a) - ordinal(b) })
		return gpus, nil
	}
	var models []string
	for _, g := range gpus {
		if g.Name.Valid && g.ParentUUID == "" && !slices.Contains(models, g.Name.Value) {
			models = append(models, g.Name.Value)
		}
	}
	switch {
	case len(models) <= 1:
		return gpus, nil
	case failure != nil:
		return nil, failure.Problem
	default:
		return nil, suite.Usagef("CUDA does not show every card, so the indices in CUDA_VISIBLE_DEVICES cannot be matched to them. Use UUIDs there, or set CUDA_DEVICE_ORDER=PCI_BUS_ID.")
	}
}
