package query

import (
	"fmt"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// GPUList writes the rows as "nvidia-smi -L" does, with a card's MIG instances under it.
// Scripts count these lines, so a card that cannot be read has none.
func GPUList(all []api.GPU, rows []Row) string {
	var text strings.Builder
	for _, r := range rows {
		if r.GPU.Problem != nil {
			continue
		}
		if r.GPU.ParentUUID == "" {
			fmt.Fprintf(&text, "GPU %d: %s (UUID: %s)\n", r.GPU.Index, format.Printable(r.GPU.Name.Value), format.Printable(string(r.GPU.UUID)))
		}
		device := 0
		for _, g := range all {
			if g.ParentUUID == "" || g.Index != r.GPU.Index {
				continue
			}
			if g.UUID == r.GPU.UUID || g.ParentUUID == r.GPU.UUID {
				_, profile, _ := strings.Cut(g.Name.Value, " MIG ")
				fmt.Fprintf(&text, "  MIG %-11s Device %2d: (UUID: %s)\n", format.Printable(profile), device, format.Printable(string(g.UUID)))
			}
			device++
		}
	}
	return text.String()
}

// FieldList writes the names that a flag takes as "nvidia-smi --help-query-gpu" does, from which scripts learn what they may ask for.
func FieldList(flag string, fields []Field) string {
	var text strings.Builder
	fmt.Fprintf(&text, "List of valid properties to query for the switch \"--%s\":\n", flag)
	for _, f := range fields {
		fmt.Fprintf(&text, "\n\"%s\"\n", strings.Join(f.Names, `" or "`))
	}
	return text.String()
}
