package device

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpud/gpud/api"
)

// Visible returns the GPUs that a value of CUDA_VISIBLE_DEVICES shows, in the order
// of their ordinals, as the driver reads it. It calls no driver.
//
// Indices count the cards in gpus, which must be in the order that CUDA gives them
// when the variable is unset. MIG instances may stand anywhere among them.
//
// The driver keeps what it has read when it meets an entry that it cannot use, and
// says nothing. Here the error explains what was dropped, and comes with the rest.
func Visible(value string, gpus []api.GPU) ([]api.GPU, error) {
	var visible []api.GPU
	if value == "" {
		return nil, nil
	}
	entries := strings.Split(strings.TrimSuffix(value, ","), ",")
	for _, entry := range entries {
		var gpu *api.GPU
		why := "mixes indices with UUIDs"
		switch {
		case isUUID(entry) != isUUID(entries[0]):
		case isUUID(entry):
			gpu, why = byUUID(entry, gpus)
		default:
			gpu, why = byPosition(entry, gpus)
		}
		if gpu == nil {
			return visible, fmt.Errorf("CUDA_VISIBLE_DEVICES: %q %s, so CUDA ignores it and all that follows", entry, why)
		}
		if slices.ContainsFunc(visible, func(g api.GPU) bool { return g.Index == gpu.Index && g.UUID == gpu.UUID }) {
			return nil, fmt.Errorf("CUDA_VISIBLE_DEVICES: %q names a GPU a second time, so CUDA shows none", entry)
		}
		visible = append(visible, *gpu)
	}
	return visible, nil
}

func isUUID(entry string) bool {
	return strings.HasPrefix(entry, "GPU-") || strings.HasPrefix(entry, "MIG-")
}

// byPosition reads an index as C's strtol does.
func byPosition(entry string, gpus []api.GPU) (gpu *api.GPU, whyNot string) {
	text := strings.TrimLeft(entry, " \t\n\v\f\r")
	end := 0
	for end < len(text) && (text[end] >= '0' && text[end] <= '9' || end == 0 && (text[0] == '+' || text[0] == '-')) {
		end++
	}
	position, err := strconv.Atoi(text[:end])
	if err != nil {
		return nil, "is neither an index nor a UUID"
	}
	for i := range gpus {
		if gpus[i].ParentUUID != "" {
			continue
		}
		if position == 0 {
			return &gpus[i], ""
		}
		position--
	}
	return nil, "is not the index of a GPU"
}

const uuidDigits = 32

// digitsOf returns a UUID's digits in lower case. What follows the last is ignored.
func digitsOf(uuid string) string {
	digits := strings.ToLower(strings.ReplaceAll(uuid[min(len("GPU-"), len(uuid)):], "-", ""))
	return digits[:min(len(digits), uuidDigits)]
}

func byUUID(entry string, gpus []api.GPU) (gpu *api.GPU, whyNot string) {
	matches := func(g api.GPU) bool {
		return digitsOf(entry) != "" && strings.HasPrefix(digitsOf(string(g.UUID)), digitsOf(entry))
	}
	// The older way to name an instance is MIG-GPU-<card>/<GPU instance>/<compute instance>.
	if card, ids, ok := strings.Cut(entry, "/"); ok && strings.HasPrefix(card, "MIG-GPU-") {
		matches = func(g api.GPU) bool {
			return g.MIGInstance != nil && ids == fmt.Sprintf("%d/%d", g.MIGInstance.GPUInstanceID, g.MIGInstance.ComputeInstanceID) &&
				strings.HasPrefix(digitsOf(string(g.ParentUUID)), digitsOf(card[len("MIG-"):]))
		}
	}
	first := slices.IndexFunc(gpus, matches)
	switch {
	case first < 0:
		return nil, "matches no GPU"
	case slices.ContainsFunc(gpus[first+1:], matches):
		return nil, "matches several GPUs"
	}
	return &gpus[first], ""
}
