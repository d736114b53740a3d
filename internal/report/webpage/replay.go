package webpage

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/report"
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
	duration := func(seconds float64) string {
		if seconds <= 0 || seconds > 1e8 {
			return ""
		}
		text := time.Duration(seconds * float64(time.Second)).String()
		return " --duration " + strings.Replace(text, "m0s", "m", 1)
	}
	if r := d.Selftest; r != nil && d.BurnSeconds > 0 {
		commands = append(commands, fmt.Sprintf("gpud report --test --seed %d%s%s", r.Seed, duration(d.BurnSeconds), chosen))
	}
	if d.Status != nil {
		commands = append(commands, "gpud status"+chosen)
	}
	if r := d.Selftest; r != nil {
		level := ""
		if slices.Contains([]api.Level{api.Quick, api.Standard, api.Deep}, r.Level) {
			level = " --level " + string(r.Level)
		}
		commands = append(commands, fmt.Sprintf("gpud selftest%s --seed %d%s", level, r.Seed, chosen))
	}
	if r := d.Burn; r != nil {
		commands = append(commands, fmt.Sprintf("gpud burn --seed %d%s%s", r.Seed, duration(cmp.Or(d.BurnSeconds, math.Ceil(burnSeconds(r)))), chosen))
	}
	return commands
}
