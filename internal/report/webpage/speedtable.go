package webpage

import (
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/render/sheet"
	"github.com/gpud/gpud/internal/report"
)

// A speedTable is the speed sheet, with the label of each row.
type speedTable struct {
	*sheet.Sheet
	Labels []string
	Caveat string
}

// speedTableOf returns nil if nothing was measured.
func speedTableOf(cards []report.Card) *speedTable {
	gpus := report.Measured(cards)
	t := &speedTable{Sheet: sheet.Of(gpus), Caveat: sheet.Caveat(gpus)}
	if t.Sheet == nil {
		return nil
	}
	for _, g := range gpus {
		t.Labels = append(t.Labels, format.Label(g.Identity))
	}
	return t
}
