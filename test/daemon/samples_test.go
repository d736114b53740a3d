package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestUnsupportedAndSlowGettersAreSpared(t *testing.T) {
	t.Parallel()
	n := serving(t, "gpus 1", "call nvmlDeviceGetTotalEnergyConsumption delay_ms=3", "call nvmlDeviceGetTemperature return=3")
	simtest.Eventually(n.T, "15 polls have passed", func() bool { return len(n.Calls("nvmlDeviceGetCount")) >= 15 })
	s := n.AwaitSample(0, "is sampled", func(api.Sample) bool { return true })
	simtest.Equal(t, "temperature", s.Unavailable["temperature_celsius"], api.Unsupported)
	simtest.Equal(t, "temperature calls", len(n.Calls("nvmlDeviceGetTemperature ")), 1)
	simtest.Equal(t, "attribute calls", len(n.Calls("nvmlDeviceGetSerial")), 1)
	simtest.Equal(t, "contexts", len(n.Calls("cuCtx"))+len(n.Calls("cuDevicePrimaryCtx")), 0)
	if calls := len(n.Calls("nvmlDeviceGetTotalEnergy")); calls > 5 || s.EnergyJoules != api.Some(1000.0) || s.OlderBySeconds["energy_joules"] == 0 {
		t.Errorf("the slow getter ran %d times, and gave %+v", calls, s)
	}
}

func TestThePowerLimitThatWasSetFollowsTheOneInForce(t *testing.T) {
	t.Parallel()
	const card = "gpus 1\ncall nvmlDeviceGetPowerManagementLimit delay_ms=2"
	n := serving(t, card)
	for watts := 301; watts < 306; watts++ {
		n.SetScenario(card, fmt.Sprint("gpu 0 power_limit=", watts))
		n.AwaitSample(0, "has the new limit", func(s api.Sample) bool { return s.PowerLimitWatts.Value == float64(watts) })
		n.AwaitFresh(0)
		simtest.Equal(t, "the limit that was set", n.Sample(0).ConfiguredPowerLimitWatts.Value, float64(watts))
	}
	n.AwaitSample(0, "keeps it for a while", func(s api.Sample) bool { return s.OlderBySeconds["configured_power_limit_watts"] > 0 })
}

func TestABusyCardIsAskedForReplaysInEachSampleAndSeldomForItsMIGMode(t *testing.T) {
	t.Parallel()
	n := serving(t, "gpus 1", "gpu 0 processes=7:1M")
	simtest.Eventually(t, "30 polls have passed", func() bool { return len(n.Calls("nvmlDeviceGetCount")) >= 30 })
	modes := len(n.Calls("nvmlDeviceGetMigMode"))
	if replays := len(n.Calls("nvmlDeviceGetPcieReplayCounter")); replays < 29 || modes > 4+replays/15 {
		t.Errorf("%d calls for replays, and %d for the mode", replays, modes)
	}
}

func TestTheDaemonsTimersHaveSlack(t *testing.T) {
	t.Parallel()
	slack, err := os.ReadFile(fmt.Sprintf("/proc/%d/timerslack_ns", serving(t, "gpus 1").Daemon.Process.Pid))
	if errors.Is(err, fs.ErrPermission) {
		t.Skip("reading it takes CAP_SYS_NICE")
	}
	simtest.Equal(t, "nanoseconds", string(slack), "500000\n")
}

func TestReadsCauseNoDriverCall(t *testing.T) {
	t.Parallel()
	n := newNode(t, "gpus 1")
	n.Env = append(n.Env, "GPUD_POLL_INTERVAL=1h")
	n.StartDaemon()
	simtest.Eventually(n.T, "CUDA has answered", func() bool { g, _ := n.Client().GPU(t.Context(), "0"); return g.SMCount.Valid })
	before := len(n.Calls(""))
	n.Expect(0, "Simulated GPU", "list")
	n.Expect(0, "75.00 W", "query")
	simtest.Equal(t, "driver calls", len(n.Calls("")), before)
}

func TestChangesAreEnumerated(t *testing.T) {
	t.Parallel()
	n := serving(t, "gpus 2")
	awaitList := func(what string, condition func([]api.GPU) bool) {
		simtest.Eventually(n.T, what, func() bool { list, err := n.Client().GPUs(t.Context()); return err == nil && condition(list.GPUs) })
	}
	n.SetScenario("gpus 2", "gpu 0 mig=0,2")
	awaitList("instances follow their card", func(g []api.GPU) bool { return len(g) == 4 && g[2].ParentUUID == g[0].UUID && g[3].Index == 1 })
	n.Expect(0, "utilization.gpu [%], count\n[N/A], 2\n0 %, 2\n", "query", "--fields", "utilization.gpu,count")
	n.SetScenario("gpus 2", "gpu 0 mig=1")
	awaitList("the instances have changed", func(g []api.GPU) bool { return len(g) == 3 })
	n.SetScenario("gpus 1")
	awaitList("one card is left", func(g []api.GPU) bool { return len(g) == 1 })
	n.SetScenario("gpus 1", "node driver=590.1", "gpu 0 energy=1")
	awaitList("the new driver shows", func(g []api.GPU) bool { return g[0].DriverVersion.Value == "590.1" })
}

func TestOldDriverLacksOnlyWhatItLacks(t *testing.T) {
	t.Parallel()
	n := newNode(t, "gpus 1", "gpu 0 fabric_state=3")
	n.RemoveSymbols("nvmlDeviceGetGpuFabricInfo", "nvmlDeviceGetGpuFabricInfoV", "nvmlDeviceGetMemoryInfo_v2", "nvmlDeviceGetFieldValues", "nvmlDeviceGetMigMode")
	n.Expect(0, "N/A, [N/A], 1 MiB, N/A, 41\n", "query", "--fields", "fabric.state,memory.reserved,memory.used,temperature.memory,temperature.gpu")
}

func TestQueryPrintsTheSameWithAndWithoutADaemon(t *testing.T) {
	t.Parallel()
	n := newNode(t, "gpus 2", "gpu 1 used=10M utilization=80 clock_reasons=0x84 remapped_rows=2,1,1,0 nvlinks=1,0,1 fabric_state=2",
		"gpu 1 corrected_ecc_errors=7 pcie_replays=9 processes=7:1M,8 graphics_processes=7 compute_mode=3 memory_temperature=")
	cells := [][3]string{
		{"gpu_name", "name", "Simulated GPU"},
		{"gpu_bus_id", "pci.bus_id", "00000000:2B:00.0"},
		{"pci.bus", "pci.bus", "0x2B"},
		{"compute_mode", "compute_mode", "Exclusive_Process"},
		{"memory.free", "memory.free [MiB]", "54 MiB"},
		{"utilization.memory", "utilization.memory [%]", "40 %"},
		{"fan.speed", "fan.speed [%]", "[N/A]"},
		{"temperature.memory", "temperature.memory", "N/A"},
		{"power.draw", "power.draw [W]", "75.00 W"},
		{"clocks.mem", "clocks.current.memory [MHz]", "2000 MHz"},
		{"clocks_throttle_reasons.active", "clocks_event_reasons.active", "0x0000000000000084"},
		{"clocks_event_reasons.hw_power_brake_slowdown", "clocks_event_reasons.hw_power_brake_slowdown", "Active"},
		{"clocks_event_reasons.hw_slowdown", "clocks_event_reasons.hw_slowdown", "Not Active"},
		{"ecc.errors.corrected.volatile.total", "ecc.errors.corrected.volatile.total", "7"},
		{"remapped_rows.sbe", "remapped_rows.correctable", "2"},
		{"remapped_rows.pending", "remapped_rows.pending", "Yes"},
		{"fabric.state", "fabric.state", "In Progress"},
		{"pcie.replays", "pcie.replays", "9"},
		{"nvlink.active", "nvlink.active", "2"},
		{"processes.count", "processes.count", "2"},
	}
	var columns [3][]string
	for _, cell := range cells {
		for i, text := range cell {
			columns[i] = append(columns[i], text)
		}
	}
	ask := func() {
		got := n.Run("query", "--query-gpu="+strings.Join(columns[0], ","), "--format=csv", "-i", "1")
		simtest.Equal(t, "csv", got, simtest.Result{Stdout: strings.Join(columns[1], ", ") + "\n" + strings.Join(columns[2], ", ") + "\n"})
		got = n.Run("query", "--fields", "index, memory.free", "--format", "csv,noheader,nounits")
		simtest.Equal(t, "bare csv", got, simtest.Result{Stdout: "0, 64\n1, 54\n"})
		gpus := simtest.RunJSON[api.Samples](n, 0, "query", "--fields", "memory.used,fan.speed", "--id=00000000:2B:00.0").GPUs
		simtest.Equal(t, "json", gpus[0].MemoryUsedBytes, api.Some[uint64](10<<20))
		simtest.Equal(t, "json's reason", gpus[0].Unavailable["fan_percent"], api.Unsupported)
	}
	ask()
	n.StartDaemon()
	n.AwaitState(api.DaemonWatching)
	ask()
}

func TestQueryExplainsWrongUsage(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.Expect(2, "Did you mean memory.free?", "query", "--fields", "name,mem.free")
	n.Expect(2, "Did you mean utilization.gpu?", "query", "--fields", "utilisation.gpu")
	n.Expect(2, "no field is named", "query", "--fields", "")
	n.Expect(2, `no format "xml"`, "query", "--format", "xml")
	n.Expect(2, "names no GPU", "query", "-i", "9")
}
