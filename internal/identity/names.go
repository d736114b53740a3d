package identity

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
)

// UnknownGPUError is wrong usage: a name that no GPU answers to.
type UnknownGPUError struct {
	*api.Problem
	Name string
}

func (e *UnknownGPUError) Unwrap() error {
	return e.Problem
}

// Named returns the GPUs that --gpu names, with their MIG instances, or all if it names none.
func Named(gpus []api.GPU, names []string) ([]api.GPU, error) {
	if len(names) == 0 {
		return gpus, nil
	}
	var chosen []api.GPU
	for _, name := range names {
		found, err := lookUp(gpus, strings.TrimSpace(name))
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, found...)
	}
	return slices.DeleteFunc(slices.Clone(gpus), func(g api.GPU) bool {
		return !slices.ContainsFunc(chosen, func(c api.GPU) bool { return c.Index == g.Index && (c.ParentUUID == "" || c.UUID == g.UUID) })
	}), nil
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

// Unidentified returns the cards that gave no UUID. A name that matches nothing may
// be one of theirs, and must not make them vanish from a report.
func Unidentified(gpus []api.GPU) []api.GPU {
	return slices.DeleteFunc(slices.Clone(gpus), func(g api.GPU) bool { return g.UUID != "" })
}

func lookUp(gpus []api.GPU, name string) ([]api.GPU, error) {
	places := Matching(gpus, name)
	_, notIndex := strconv.Atoi(name)
	switch {
	case len(places) == 1:
		return []api.GPU{gpus[places[0]]}, nil
	case len(places) > 1:
		return nil, errcode.Usagef("--gpu %q matches both %s and %s. Give more of the UUID.", name, gpus[places[0]].UUID, gpus[places[1]].UUID)
	case notIndex != nil && name != "" && len(Unidentified(gpus)) > 0:
		return Unidentified(gpus), nil
	}
	var indices []int
	for _, g := range gpus {
		indices = append(indices, g.Index)
	}
	message := fmt.Sprintf("--gpu %q names no GPU. Give an index (%s), a UUID, a serial number or a PCI address, as 'gpud list' shows them.",
		name, format.Ranges(slices.Compact(indices)))
	return nil, &UnknownGPUError{Problem: &api.Problem{Code: api.ReasonUsage, Message: message}, Name: name}
}

func answersTo(id api.Identity, name string) bool {
	// A serial number is digits too, and some cards give "0".
	const shortestSerial = 8
	if len(name) >= shortestSerial && name == id.Serial.Value {
		return id.ParentUUID == ""
	}
	name = strings.ToLower(name)
	if index, err := strconv.Atoi(name); err == nil {
		return id.Index == index && id.ParentUUID == ""
	}
	if strings.Contains(name, ":") {
		address, ok := ParseAddress(name)
		// A card's other functions, such as its audio, are not the GPU.
		isGPU := !strings.Contains(strings.TrimSuffix(name, ".0"), ".")
		return ok && isGPU && id.ParentUUID == "" && PCIPrefix(id.PCI.Value) == api.Some(address.String())
	}
	uuid := strings.ToLower(string(id.UUID))
	_, digits, _ := strings.Cut(uuid, "-")
	return len(name) > len("gpu-") && strings.HasPrefix(uuid, name) || name != "" && strings.HasPrefix(digits, name)
}
