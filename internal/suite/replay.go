package suite

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
)

// ReplayCommand gives the command that repeats a run. burnSeconds is the length that was asked for, or 0 if
// that is not known. The command is pasted into a shell, so no text of a saved report may get into it.
func ReplayCommand(r api.Report, burnSeconds float64) string {
	switch r.Kind {
	case api.RunBench:
		return fmt.Sprintf("gpud bench --seed %d", r.Seed)
	case api.RunBurn:
		command := fmt.Sprintf("gpud burn --seed %d%s", r.Seed, DurationFlag(cmp.Or(burnSeconds, math.Ceil(LongestCheck(r)))))
		if isPulsed(r) {
			command += " --pulse"
		}
		return command
	}
	if !slices.Contains([]api.Level{api.Quick, api.Standard, api.Deep}, r.Level) {
		return fmt.Sprintf("gpud selftest --seed %d", r.Seed)
	}
	return fmt.Sprintf("gpud selftest --level %s --seed %d", r.Level, r.Seed)
}

// DurationFlag starts with a space, and is empty for a length that no burn has.
func DurationFlag(seconds float64) string {
	if seconds <= 0 || seconds > 1e8 {
		return ""
	}
	text := time.Duration(seconds * float64(time.Second)).String()
	return " --duration " + strings.Replace(text, "m0s", "m", 1)
}

// LongestCheck is in seconds. For a burn, it is the time under load.
func LongestCheck(r api.Report) (longest float64) {
	for _, g := range r.GPUs {
		for _, c := range g.Checks {
			longest = max(longest, c.DurationSeconds)
		}
	}
	return longest
}

func isPulsed(r api.Report) bool {
	return slices.ContainsFunc(r.GPUs, func(g api.GPUReport) bool {
		return slices.ContainsFunc(g.Checks, func(c api.Check) bool { return c.Measurements[Pulsed] != 0 })
	})
}
