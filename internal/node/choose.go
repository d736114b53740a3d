package node

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/device"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/sensor"
)

// A survey is a reading of the node, to choose cards from.
type survey struct {
	*sensor.Survey
	caller *Caller
}

// targets returns what a command may run on: the cards that --gpu names and that
// CUDA_VISIBLE_DEVICES shows, with a card's MIG instances in its place.
func (s survey) targets(names []string) ([]sensor.Card, error) {
	cards := s.caller.sees(s.Cards)
	if len(cards) == 0 {
		return nil, sensor.ErrNoGPU
	}
	named, err := identity.Named(sensor.GPUsOf(cards), names)
	if err != nil {
		return nil, err
	}
	cards = sensor.Filter(cards, func(c sensor.Card) bool {
		return slices.ContainsFunc(named, func(g api.GPU) bool { return identity.SameDevice(g.Identity, c.Identity) })
	})
	if value, set := s.caller.lookupEnv("CUDA_VISIBLE_DEVICES"); set {
		cards, err = s.narrow(cards, value, len(names) > 0)
		if err != nil {
			return nil, err
		}
	}
	return sensor.Filter(cards, func(c sensor.Card) bool { return len(s.instancesOf(c.GPU)) == 0 }), nil
}

func (s survey) instancesOf(g api.GPU) []sensor.Card {
	return sensor.Filter(s.Cards, func(c sensor.Card) bool { return c.ParentUUID != "" && c.ParentUUID == g.UUID })
}

func (s survey) narrow(cards []sensor.Card, value string, byName bool) ([]sensor.Card, error) {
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
		visible = append(visible, identity.Unidentified(sensor.GPUsOf(s.Cards))...)
	}
	if len(visible) == 0 {
		return nil, &api.Problem{Code: api.ReasonNoGPU, Message: fmt.Sprintf("no GPU is visible (%s). Unset the variable, or list indices or UUIDs in it.", why)}
	}
	if dropped != nil {
		s.Notes = append(s.Notes, why+".")
	}

	shown := sensor.Filter(cards, func(c sensor.Card) bool {
		return slices.ContainsFunc(visible, func(g api.GPU) bool { return g.Index == c.Index && g.UUID == c.UUID })
	})
	for _, c := range cards {
		if byName && !slices.ContainsFunc(shown, func(x sensor.Card) bool { return x.Index == c.Index }) {
			return nil, errcode.Usagef("--gpu names gpu %d, which CUDA_VISIBLE_DEVICES=%q hides. Change one or the other.", c.Index, value)
		}
	}
	return shown, nil
}

// inCUDAOrder sorts the cards as the indices in value count them.
func (s survey) inCUDAOrder(value string) ([]api.GPU, error) {
	gpus := sensor.GPUsOf(s.caller.sees(s.Cards))
	order, set := s.caller.lookupEnv("CUDA_DEVICE_ORDER")
	switch {
	case value == "" || strings.HasPrefix(value, "GPU-") || strings.HasPrefix(value, "MIG-"):
		return gpus, nil
	case set && order != "PCI_BUS_ID" && order != "FASTEST_FIRST":
		return nil, errcode.Usagef("CUDA_DEVICE_ORDER is %q, with which CUDA shows no GPU. Set it to PCI_BUS_ID or FASTEST_FIRST.", order)
	case order == "PCI_BUS_ID" || s.Physical() == 1:
		return gpus, nil
	}

	// Only CUDA knows which it thinks the fastest. Where it does not show every card,
	// as with MIG or a lost one, cards of one model are in the order of the bus.
	devices, failure := s.CUDA()
	ordinal := func(g api.GPU) int {
		return slices.IndexFunc(devices, func(d nvml.CUDADevice) bool { return d.Is(cmp.Or(g.ParentUUID, g.UUID)) })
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
		return nil, errcode.Usagef("CUDA does not show every card, so the indices in CUDA_VISIBLE_DEVICES cannot be matched to them. Use UUIDs there, or set CUDA_DEVICE_ORDER=PCI_BUS_ID.")
	}
}
