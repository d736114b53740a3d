package checks

import (
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/harness/subject"
)

func TestOnlyAnIdleCardGetsLongLaunches(t *testing.T) {
	const us = time.Microsecond
	for name, c := range map[string]struct {
		level           api.Level
		display, shared bool
		want            harness.Budget
	}{
		"quick":    {api.Quick, false, false, harness.Budget{Total: 1000 * us, LongestLaunch: 1000 * us}},
		"standard": {api.Standard, false, false, harness.Budget{Total: 6450 * us, LongestLaunch: 3870 * us}},
		"display":  {api.Standard, true, false, harness.Budget{Total: 6450 * us, LongestLaunch: 1000 * us}},
		"shared":   {api.Standard, false, true, harness.Budget{Total: 6450 * us, LongestLaunch: 1000 * us}},
	} {
		r := &run{Subject: &subject.Subject{Harness: &harness.Harness{Gentle: c.display}}, plan: Plan{Level: c.level}, shared: c.shared}
		if got := r.budget(10*time.Millisecond, 10); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
