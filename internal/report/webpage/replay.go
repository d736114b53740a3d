package webpage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpud/gpud/internal/report"
	"github.com/gpud/gpud/internal/suite"
)

// replayCommands gives commands to paste into a shell, so no saved text may get into them.
func replayCommands(d *report.Data) (commands []string) {
	var chosen string
	cards, _ := d.Cards()
	if d.Narrowed {
		var indices []string
		for _, c := range cards {
			if c.Index >= 0 {
				indices = append(indices, fmt.Sprint(c.Index))
			}
		}
		if indices == nil {
			return nil // the chosen cards have been removed
		}
		chosen = " --gpu " + strings.Join(slices.Compact(indices), ",")
	}
	if r := d.Selftest; r != nil && d.BurnSeconds > 0 {
		commands = append(commands, fmt.Sprintf("gpud report --test --seed %d%s%s", r.Seed, suite.DurationFlag(d.BurnSeconds), chosen))
	}
	if d.Status != nil {
		commands = append(commands, "gpud status"+chosen)
	}
	for _, r := range d.Tests() {
		commands = append(commands, suite.ReplayCommand(*r, d.BurnSeconds)+chosen)
	}
	return commands
}
