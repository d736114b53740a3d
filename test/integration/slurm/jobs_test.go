//go:build integration

package slurm

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

const (
	one          = "--gres=gpu:1"
	miscomputing = "gpu 1 faulty_sms=2"
)

// cards gives the scenario of a node whose cards have these minor numbers, in NVML's order. A card's UUID
// and address follow from its minor number, so it keeps them when it is renumbered.
func cards(minors ...int) []string {
	lines := []string{fmt.Sprint("gpus ", len(minors))}
	for index, minor := range minors {
		lines = append(lines, fmt.Sprintf("gpu %d minor=%d uuid=%s pci=00000000:%d0:00.0", index, minor, strings.Repeat(fmt.Sprint("c", minor), 16), minor+1))
	}
	return lines
}

func TestOnlyAJobsOwnGPUsAreTested(t *testing.T) {
	t.Parallel()
	c := start(t, layout{conf: []string{prolog, epilog}})
	c.end(c.run())
	simtest.Equal(t, "driver calls for a job with no GPU", c.Read("calls"), "")
	simtest.Equal(t, "hooks run", c.Read("runs"), "gpud-prolog\ngpud-epilog\n")

	c.run(one)
	simtest.Equal(t, "tested for the first job", c.touched(), "0")
	second := c.run("--gres=gpu:2")
	simtest.Equal(t, "tested for the second job", c.touched(), "1,2")
	c.Write("calls", "")
	c.end(second)
	simtest.Equal(t, "tested after the second job", c.touched(), "1,2")
	simtest.Equal(t, "the drain reason", c.reason(), "")
	simtest.Equal(t, "the log", c.Read("syslog"), "")
}

func TestMiscomputingGPUDrainsBeforeTheJob(t *testing.T) {
	t.Parallel()
	c := start(t, layout{scenario: []string{miscomputing}, conf: []string{prolog}})
	reason := c.refuse("--gres=gpu:2")
	t.Log(reason)
	simtest.Holds(t, reason, "gpud unhealthy: gpu 1 GPU-b11151a0: ", "SM 2", "(manual)")
	simtest.Holds(t, c.Read("run/last-report.json"), `"wrong_result"`)
	simtest.Equal(t, "after a health check", c.checkHealth(), reason)
	c.Expect(0, "wrong result", "ack", "--all")
	simtest.Equal(t, "after a look that sees nothing wrong", c.checkHealth(), reason)
	c.Serve()
	simtest.Equal(t, "after the word of a daemon that sees nothing wrong", c.checkHealth(), reason)
}

func TestEpilogDrainsUntilTheDaemonsFindingIsCleared(t *testing.T) {
	t.Parallel()
	c := start(t, layout{conf: []string{prolog, epilog}})
	daemon := c.Serve()
	job := c.run("--gres=gpu:2")
	c.SetScenario(miscomputing)
	c.end(job)
	simtest.Holds(t, c.reason(), "gpud unhealthy: gpu 1 GPU-b11151a0: ", "(daemon)")

	c.SetScenario()
	simtest.Holds(t, c.checkHealth(), "gpu 1 GPU-b11151a0", "(daemon)")
	simtest.Check(t, daemon.Process.Kill())
	_, _ = daemon.Process.Wait()
	simtest.Holds(t, c.checkHealth(), "(daemon)")
	c.Serve()
	simtest.Holds(t, c.checkHealth(), "(daemon)")
	c.Expect(0, "", "ack", "--gpu", "1")
	simtest.Equal(t, "once acknowledged", c.checkHealth(), "")
	c.run(one)
}

func TestEpilogKeepsAnAdministratorsReason(t *testing.T) {
	t.Parallel()
	c := start(t, layout{scenario: []string{"gpu 0 stuck_high=0x1000,3"}, conf: []string{epilog}})
	c.Write("hooks.conf", strings.Replace(c.Read("hooks.conf"), "EPILOG_LEVEL=quick", "", 1))
	job := c.run(one)
	c.update("State=DRAIN", "Reason=new fans")
	c.end(job)
	simtest.Holds(t, c.Read("run/last-report.json"), `"level": "standard"`)
	simtest.Equal(t, "the reason", c.reason(), "new fans")
	simtest.Holds(t, c.Read("syslog"), "unhealthy: gpu 0 GPU-a00051a0")
}

func TestEpilogStrengthensTheHealthChecksDrain(t *testing.T) {
	t.Parallel()
	c := start(t, layout{scenario: []string{miscomputing, "gpu 3 remapped_rows=0,1,0,1"}, conf: []string{epilog}})
	job := c.run("--gres=gpu:2")
	simtest.Holds(t, c.checkHealth(), "gpu 3", "(status)")
	c.end(job)
	simtest.Holds(t, c.checkHealth(), "gpu 1", "(manual)")
}

// In each layout, Slurm's first three GPUs are the cards with the minor numbers 2, 0 and 3.
func TestNumbersFindTheRightCard(t *testing.T) {
	t.Parallel()
	const listed = "Name=gpu File=DIR/nvidia2\nName=gpu File=DIR/nvidia[0,3]\nName=gpu File=DIR/nvidia1"
	for name, test := range map[string]struct {
		layout
		minors []int
		// first is the index of Slurm's GPU 0. third is that of its GPU 2, once its GPU 0 has vanished.
		first, third string
	}{
		"gres.conf":            {layout{gresConf: listed}, []int{1, 2, 0, 3}, "1", "2"},
		"AutoDetect":           {layout{detected: []int{2, 0, 3, 1}}, []int{2, 0, 3, 1}, "0", "1"},
		"AutoDetect and files": {layout{detected: []int{2, 0, 3, 1}, gresConf: "Name=gpu File=DIR/nvidia[0-3]"}, []int{2, 0, 3, 1}, "0", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test.scenario, test.conf = append(cards(test.minors...), "node cuda_order=3,2,1,0"), []string{prolog}
			c := start(t, test.layout)
			first := c.run(one)
			simtest.Equal(t, "tested for Slurm's GPU 0", c.touched(), test.first)
			c.run(one)

			var left []int
			for _, minor := range test.minors {
				if minor != 2 {
					left = append(left, minor)
				}
			}
			c.SetScenario(cards(left...)...)
			if test.detected != nil {
				c.detect(left...)
			}
			c.run(one)
			simtest.Equal(t, "tested for Slurm's GPU 2", c.touched(), test.third)

			c.end(first)
			simtest.Equal(t, "the reason", c.refuse(one), "gpud unhealthy: the GPU at "+c.Path("nvidia2")+" is gone or does not answer (manual)")
			simtest.Equal(t, "tested in its place", c.touched(), "")
		})
	}
}

func TestGoneGPUDrains(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		scenario []string
		detected []int
		want     string
	}{
		"lost":                    {[]string{"call nvmlDeviceGetHandleByIndex_v2 gpu=0 return=15"}, nil, "nvidia0 is gone"},
		"hung":                    {[]string{"call cuLaunchKernel gpu=0 hang"}, nil, "gpu 0 GPU-a00051a0"},
		"all":                     {[]string{"gpus 0"}, nil, "fewer GPUs"},
		"before any job was seen": {cards(1, 2, 3), []int{0, 1, 2, 3}, "Slurm has 4, and the driver 3"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := start(t, layout{scenario: test.scenario, detected: test.detected, conf: []string{prolog}})
			if test.detected != nil {
				c.detect(test.detected[1:]...)
			}
			simtest.Holds(t, c.refuse(one), "gpud unhealthy: ", test.want)
		})
	}
}

func TestGoneGPUDrainsWithTheDaemon(t *testing.T) {
	t.Parallel()
	for _, interval := range []string{"100ms", "1h"} {
		t.Run("sampling every "+interval, func(t *testing.T) {
			t.Parallel()
			c := start(t, layout{scenario: cards(0, 1, 2, 3), conf: []string{prolog}})
			c.Serve("--poll-interval", interval)
			c.SetScenario(cards(1, 2, 3)...)
			reason := c.refuse(one)
			simtest.Holds(t, reason, "gpud unhealthy: ", " is gone")
			simtest.Equal(t, "the card is named in "+reason, strings.Contains(reason, "GPU-c0c0c0c0") || strings.Contains(reason, "nvidia0"), true)
			simtest.Equal(t, "tested in its place", c.touched(), "")
		})
	}
}

func TestAnotherGPUsHangOnlyDelaysTheJob(t *testing.T) {
	t.Parallel()
	c := start(t, layout{conf: []string{prolog}})
	c.SetScenario("call nvmlDevice* gpu=3 hang")
	job := c.submit(one)
	time.Sleep(30 * time.Second) // the prolog waits for that GPU twice, which leaves too little of the next minute
	simtest.Eventually(t, "the job has started", func() bool { return c.hasStarted(job) })
	simtest.Equal(t, "tested", c.touched(), "0")
	simtest.Holds(t, c.checkHealth(), "gpud unhealthy: gpu 3")
}

func TestUnknownDrainsOnlyIfAskedTo(t *testing.T) {
	t.Parallel()
	c := start(t, layout{scenario: []string{"gpu 0 processes=4242:1M"}, conf: []string{prolog}})
	c.end(c.run(one))
	simtest.Equal(t, "tested while busy", c.touched(), "")
	simtest.Holds(t, c.Read("syslog"), "unknown, which does not drain: gpu 0")

	c.SetScenario("call nvmlInit* return=999")
	c.end(c.run(one))
	simtest.Equal(t, "with a driver that fails", c.checkHealth(), "")

	c.configure(`DRAIN_ON="unhealthy unknown"`)
	simtest.Holds(t, c.checkHealth(), "gpud unknown: ")
	c.SetScenario("gpu 0 processes=4242:1M")
	simtest.Equal(t, "once the driver is back", c.checkHealth(), "")
	simtest.Holds(t, c.refuse(one), "gpud unknown: gpu 0")
}

func TestMissingGpudDrains(t *testing.T) {
	t.Parallel()
	c := start(t, layout{conf: []string{prolog}})
	c.configure("GPUD=" + c.Path("nothing"))
	c.end(c.run())
	simtest.Holds(t, c.refuse(one), "gpud error: ", "nothing is missing")
	c.configure()
	simtest.Equal(t, "once it is installed", c.checkHealth(), "")
}

func TestSharedGPUsAreLeftAlone(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"shard", "mps"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			c := start(t, layout{
				gres: "gpu:4," + kind + ":400", gresConf: "Name=gpu File=DIR/nvidia[0-3]\nName=" + kind + " Count=400", conf: []string{prolog, epilog},
			})
			c.end(c.run("--gres=" + kind + ":10"))
			simtest.Equal(t, "driver calls", c.Read("calls"), "")
			c.run(one)
			simtest.Equal(t, "tested for a whole GPU", c.touched(), "0")
		})
	}
}

// Debian's slurmd is built without NVML, and so cannot name an instance. The test gives the variables that it would.
func TestMIGInstanceIsTestedAlone(t *testing.T) {
	t.Parallel()
	c := start(t, layout{
		scenario: []string{"gpu 0 mig=0,2"}, gres: "gpu:2", conf: []string{prolog},
		gresConf: "Name=gpu MultipleFiles=DIR/nvidia0,DIR/nvidia1\nName=gpu MultipleFiles=DIR/nvidia0,DIR/nvidia2",
	})
	c.run(one)
	simtest.Equal(t, "tested with no UUID to go by", c.touched(), "")
	simtest.Holds(t, c.Read("syslog"), "no UUID for the MIG instance")

	instance := string(simtest.RunJSON[struct{ GPUs []api.GPU }](c.Node, 0, "list").GPUs[2].UUID)
	hook := []string{"-i", "SLURMD_NODENAME=n1", "SLURM_CONF=" + c.Path("slurm.conf"), "SLURM_JOB_ID=1", "SLURM_JOB_GPUS=1", "CUDA_VISIBLE_DEVICES=" + instance, c.Path("gpud-prolog")}
	c.SetScenario("gpu 0 mig=0,2 faulty_sms=0,1")
	c.try("env", hook...)
	simtest.Holds(t, c.reason(), "gpud unhealthy: gpu 0 "+instance[:12])
	simtest.Equal(t, "instances tested", strings.Count(c.Read("run/last-report.json"), `"uuid": "MIG-`), 1)

	c.update("State=RESUME")
	c.SetScenario("gpu 0 mig=0")
	c.try("env", hook...)
	simtest.Holds(t, c.reason(), instance+" is gone")
}
