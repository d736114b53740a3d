package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestACardGetsTimeToRaiseItsClock(t *testing.T) {
	t.Parallel()
	clockOf := func(n *simtest.Node) api.GPUReport {
		return report(n, 0, "selftest", "--level", "quick", "--only", "sm", "--seed", "1").GPUs[0]
	}
	sound := simtest.NewNode(t, "gpus 1")
	clockOf(sound)
	usualLaunches := len(sound.Calls("cuLaunchKernel"))

	g := clockOf(simtest.NewNode(t, "gpus 1", fmt.Sprint("gpu 0 slow_clock=585 faulty_launches=", usualLaunches+1)))
	simtest.Equal(t, "verdict", g.Verdict, api.Healthy)
	simtest.Equal(t, "clock", g.Load.SMClockMHz, 1980)

	g = clockOf(simtest.NewNode(t, "gpus 1", "gpu 0 slow_clock=585"))
	simtest.Equal(t, "verdict", g.Verdict, api.Degraded)
	simtest.Equal(t, "clock", g.Load.SMClockMHz, 585)
}

func TestASmallCardAtItsPowerCapIsSound(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 1", "gpu 0 sms=1 arch=75 power=70 power_limit=70 default_power_limit=70 clock_reasons=0x4 slow_clock=600 faulty_kernel=tensor")
	n.Expect(0, "healthy", "selftest", "--only", "sm,tensor", "--strict")
	n.Expect(0, "healthy", "burn", "--duration", "1ms", "--strict")
}

func TestARunDescribesTheLoad(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 1", "gpu 0 sms=1 arch=75 cores=128 power=140 power_limit=150 temperature=66 nvlinks=1,0,1")
	want := api.Load{SMClockMHz: 1980, MaxSMClockMHz: 1980, PowerLimitWatts: 150, DefaultPowerLimitWatts: 300, TemperatureCelsius: 66, NVLinks: api.Some(2)}
	g := report(n, 0, "selftest", "--only", "sm").GPUs[0]
	simtest.Equal(t, "a self-test's load", g.Load, want)
	simtest.Equal(t, "the float32 limit", g.Checks[0].Measurements["float32_limit_flops"], 128*2*1980e6)

	want.SMClockMHz = 1755
	want.PowerWatts = 140
	simtest.Equal(t, "a burn's load", report(n, 0, "burn", "--duration", "1ms").GPUs[0].Load, want)
}

func TestTheLastLineSaysWhenSpeedWasNotJudged(t *testing.T) {
	for _, c := range []struct{ scenario, args, ending string }{
		{"", "--only memory", "seed 1"},
		{"gpu * arch=75", "--only tensor", "seed 1 (tensor rates judged only against each other)"},
		{"gpu * arch=75", "--only tensor --gpu 1", "seed 1 (tensor rate not judged without a baseline)"},
		{"", "--only kldiv", "seed 1 (speed not judged)"},
		{"", "--only sm --level quick", "seed 1 (speed not judged)"},
		{"gpu 1 virtual", "--only memory", "seed 1 (speed not judged on gpu 1)"},
	} {
		t.Run(c.scenario+c.args, func(t *testing.T) {
			t.Parallel()
			n := simtest.NewNode(t, "gpus 2", "gpu * sms=1 memory=16M", c.scenario)
			if out := n.Expect(0, "", strings.Fields("selftest --seed 1 "+c.args)...); !strings.HasSuffix(out, c.ending+"\n") {
				t.Errorf("want it to end in %q:\n%s", c.ending, out)
			}
		})
	}
}
