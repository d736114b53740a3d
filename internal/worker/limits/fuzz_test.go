package limits

import (
	"fmt"
	"testing"
)

// FuzzLimits: what is taken leaves no limit at zero, at which every call would count as hung.
func FuzzLimits(f *testing.F) {
	for _, seed := range []string{"", "retry=10ms,silence=1s", "step=0", "step=-1s", "start=1s", "kill", ","} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		l, err := Parse(text)
		if err != nil {
			return
		}
		again, err := Parse(fmt.Sprintf("stall=%v,step=%v,silence=%v,kill=%v,retry=%v,transfer=%v", l.Stall, l.Step, l.Silence, l.Kill, l.Retry, l.Transfer))
		if err != nil || again != l || min(l.Stall, l.Step, l.Silence, l.Kill, l.Retry, l.Transfer) <= 0 {
			t.Errorf("%q gave %+v, and that %+v (%v)", text, l, again, err)
		}
	})
}
