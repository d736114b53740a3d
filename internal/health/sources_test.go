package health

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestXidFromBothSourcesCountsOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var unpaired UnpairedXids
		times := rapid.IntRange(1, 20).Draw(t, "times")
		counted, log, nvml := 0, times, times
		for log+nvml > 0 {
			e := xid(31)
			if nvml == 0 || log > 0 && rapid.Bool().Draw(t, "log first") {
				e.Count = rapid.IntRange(1, log).Draw(t, "folded")
				log -= e.Count
				unpaired, e = unpaired.FromLog(e, start)
			} else {
				nvml--
				unpaired, e = unpaired.FromNVML(e, start, true)
			}
			counted += e.Count
		}
		if counted != times {
			t.Fatalf("%d Xids counted as %d", times, counted)
		}
	})
}

func TestEchoes(t *testing.T) {
	unpaired, _ := UnpairedXids(nil).FromLog(xid(31), start)
	for name, c := range map[string]struct {
		number, want int
		delay        time.Duration
		isLogWatched bool
	}{
		"the same":              {31, 0, time.Second, true},
		"much later":            {31, 1, time.Minute, true},
		"another":               {13, 1, 0, true},
		"the log says how bad":  {145, 0, 0, true},
		"unknown, with the log": {999, 0, 0, true},
		"unknown, with none":    {999, 1, 0, false},
	} {
		if _, e := unpaired.FromNVML(xid(c.number), start.Add(c.delay), c.isLogWatched); e.Count != c.want {
			t.Errorf("%s: counted %d", name, e.Count)
		}
	}
	if _, e := unpaired.FromNVML(xid(31, on(cardB)), start, true); e.Count != 1 {
		t.Error("another card's Xid was taken for a repeat")
	}
}
