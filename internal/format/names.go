package format

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpud/gpud/api"
)

// SMs writes sorted ids as "SM 3" or "SMs 3,5-7".
func SMs(ids []int) string {
	if len(ids) == 1 {
		return "SM " + Ranges(ids)
	}
	return "SMs " + Ranges(ids)
}

// Label is how messages name a GPU or a MIG instance.
func Label(id api.Identity) string {
	if id.Index < 0 && id.UUID != "" { // it is gone
		return "card " + ShortUUID(id.UUID)
	}
	if id.ParentUUID != "" {
		return fmt.Sprintf("gpu %d %s", id.Index, ShortUUID(id.UUID))
	}
	return fmt.Sprintf("gpu %d", id.Index)
}

// GPUs writes indices, in any order, as in "gpu 0-3,6".
func GPUs(indices []int) string {
	return "gpu " + Ranges(slices.Compact(slices.Sorted(slices.Values(indices))))
}

// UnlistedCard names a card that has no index by its address or its UUID. With neither, it is the node.
func UnlistedCard(card api.Card) string {
	return cmp.Or(card.PCIPrefix.Value, ShortUUID(card.UUID), "node")
}

// ShortUUID gives as much of a UUID as tells a node's cards apart.
func ShortUUID(uuid api.UUID) string {
	return fmt.Sprintf("%.12s", uuid)
}
