package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/render/sheet"
)

// SpeedSheet shows several GPUs' speeds side by side.
func SpeedSheet(w io.Writer, gpus []api.GPUReport) error {
	p := newPage(w)
	if len(gpus) > 1 {
		p.speedSheet(gpus)
	}
	return p.flush()
}

func (p *page) speedSheet(gpus []api.GPUReport) {
	s := sheet.Of(gpus)
	if s == nil {
		return
	}
	rows := [][]string{{"GPU"}, {""}}
	for _, g := range gpus {
		rows = append(rows, []string{gpuCell(g.Identity)})
	}
	for _, c := range s.Columns {
		for i, text := range p.sheetColumn(c) {
			rows[i] = append(rows[i], text)
		}
	}
	p.table(rows)
	p.line("%s\n", p.faint(s.Legend()))
}

// sheetColumn gives a column from its heading down.
func (p *page) sheetColumn(c sheet.Column) []string {
	width := 0
	for _, cell := range c.Cells {
		width = max(width, len(cell.Value))
	}
	texts := []string{strings.ToUpper(c.Heading), p.faint(c.Unit)}
	for _, cell := range c.Cells {
		text := fmt.Sprintf("%*s", width, cell.Value)
		if cell.Share != "" {
			text += fmt.Sprintf(" %4s", cell.Share)
		}
		if cell.IsFlagged {
			text = paint(p, api.Warn, text+"*")
		}
		texts = append(texts, text)
	}
	return texts
}
