package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
)

// smMap draws the card's SMs by id, sixteen to a row.
func (p *page) smMap(g api.GPUReport) {
	if len(g.SMs) == 0 {
		return
	}
	const perRow = 16
	sound := paint(p, api.Pass, "■")
	wrong := paint(p, api.Fail, "X")
	slow := paint(p, api.Warn, "S")
	unseen := p.faint("·")
	cells := slices.Repeat([]string{unseen}, slices.Max(g.SMs)+1)
	mark := func(sms []int, cell string) {
		for _, sm := range sms {
			if sm < len(cells) {
				cells[sm] = cell
			}
		}
	}
	mark(g.SMs, sound)
	for _, c := range g.Checks {
		mark(c.SlowSMs, slow)
	}
	for _, c := range g.Checks {
		mark(c.BadSMs, wrong)
	}
	p.line("")
	for first := 0; first < len(cells); first += perRow {
		p.line("  %s %s", p.faint(fmt.Sprintf("SM %3d", first)), strings.Join(cells[first:min(first+perRow, len(cells))], " "))
	}
	p.line("  %s no fault found  %s wrong  %s slow  %s not seen", sound, wrong, slow, unseen)
}
