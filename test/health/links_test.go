package health

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

// A cardFault is staged on a card of its own, whose model is its own too unless it needs others like it.
type cardFault struct {
	// sound holds the old counts, and faulty is added to it while the daemon runs.
	sound, faulty  string
	code, evidence string
	// metric has %s for the card's UUID.
	metric string
}

var cardFaults = []cardFault{
	{
		"arch=80 nvlink_errors=crc:0:900", "nvlink_errors=crc:0:900,data_crc:2:500/s",
		"nvlink_errors", "link 2: data_crc errors rose", `gpud_gpu_nvlink_errors_by_link_total{kind="crc",link="0",%s} 900`,
	},
	{
		"arch=90 nvlink_errors=recovery:1:6", "nvlink_errors=recovery:1:7",
		"nvlink_errors", "link 1: recovery errors rose by 1", `gpud_gpu_nvlink_errors_total{kind="recovery",%s} 7`,
	},
	{
		"arch=100 nvlink_errors=symbol:0:4", "nvlink_errors=symbol:0:4,symbol:3:2",
		"nvlink_errors", "link 3: symbol errors rose by 2", `gpud_gpu_nvlink_errors_total{kind="symbol",%s} 6`,
	},
	{
		"arch=100", "nvlink_ber=effective:2:0x309",
		"nvlink_bit_error_rate", "link 2 has a bit-error rate (effective) of 3.0e-09", `gpud_gpu_nvlink_bit_error_ratio{kind="effective",%s} 3e-09`,
	},
	{"fabric_state=3 fabric_health=0xaa", "fabric_health=0xa9", "fabric_unhealthy", "bandwidth is degraded", `gpud_gpu_fabric_health_mask{%s} 169`},
	{"c2c c2c_errors=crc:1:80", "c2c_errors=crc:1:80,crc:4:99", "c2c_errors", "link 4: crc errors rose by 99", `gpud_gpu_c2c_errors_total{kind="crc",%s} 179`},
	{"pcie_errors=bad_tlp:5", "pcie_errors=bad_tlp:50", "pcie_link_errors", "bad_tlp errors rose by 45", `gpud_gpu_pcie_errors_total{kind="bad_tlp",%s} 50`},
	{"", "pcie_errors=fatal:1", "pcie_link_fatal", "fatal errors rose by 1", `gpud_gpu_pcie_errors_total{kind="fatal",%s} 1`},
	{"link_generation=3", "utilization=99", "pcie_link_slow", "stays at Gen3 x16 under load, where card and slot can do Gen5 x16", `gpud_gpu_pcie_generation{%s} 3`},
	{"", "pending_repairs=0,1", "repair_pending", "tpc_repair_pending", `gpud_gpu_repair_pending{kind="tpc",%s} 1`},
	{"", "unrepairable", "unrepairable_memory", "unrepairable_memory is true", `gpud_gpu_unrepairable_memory{%s} 1`},
	{"worn_banks=3,0", "worn_banks=2,1", "spare_rows_exhausted", "is 1", `gpud_gpu_banks_short_of_spare_rows{kind="one",%s} 2`},
	{"sram_errors=9,1", "sram_errors=9,2", "sram_errors", "rose by 1", `gpud_gpu_lifetime_sram_errors_total{kind="uncorrectable",%s} 2`},
	{"arch=80", "memory_temperature=97", "temperature_limit", "is -2 at 97 C", `gpud_gpu_memory_temperature_margin_celsius{%s} -2`},
	{"", "temperature=90", "temperature_limit", "is -3 at 90 C", `gpud_gpu_temperature_margin_celsius{%s} -3`},
	{"throttled=7000,7,60,0", "throttled=7000,7,70,0", "frequent_slowdown", "hardware_thermal_seconds rose by 10", `gpud_gpu_throttled_seconds_total{kind="hardware_thermal",%s} 70`},
	{"name=Alike utilization=99", "clock_reasons=0x2 slow_clock=510", "locked_clock_differs", "at 510 MHz", ""},
	{"name=Alike utilization=99", "application_clocks=1200,2000", "clocks_differ", "1200 MHz", `gpud_gpu_application_clock_hertz{%s} 1.2e+09`},
	{"name=Alike", "power_limit=150", "power_limit_differs", "150 W", `gpud_gpu_power_limit_watts{%s} 150`},
}

func TestTheDaemonSeesFaultsOfLinksAndWear(t *testing.T) {
	t.Parallel()
	sound := []string{fmt.Sprint("gpus ", len(cardFaults)), "gpu * nvlinks=1,1,1,1"}
	var faulty []string
	want := []string{"node:mixed_models"}
	for gpu, f := range cardFaults {
		sound = append(sound, fmt.Sprintf("gpu %d name=Model_%[1]d %s", gpu, f.sound))
		faulty = append(faulty, fmt.Sprint("gpu ", gpu, " ", f.faulty))
		want = append(want, fmt.Sprint(gpu, ":", f.code))
	}
	n := simtest.Booted(t)
	n.BaseScenario = nil // a log of every call would cost more than the test
	n.SetScenario(sound...)
	n.Serve()
	simtest.Equal(t, "with only old counts", simtest.Findings(n.AwaitPolls(1)), want[0])

	n.SetScenario(slices.Concat(sound, faulty)...)
	h := n.AwaitFindings(api.Unhealthy, strings.Join(want, " "))
	metrics := regexp.MustCompile(`gpu="\d+",`).ReplaceAllString(n.Get("/metrics"), "")
	events := n.Run("events").Stdout
	page := n.Run("report", "--output", "-").Stdout
	for gpu, f := range cardFaults {
		g := h.GPUs[gpu]
		simtest.Holds(t, strings.Join(g.Findings[0].Evidence, "\n"), f.evidence)
		simtest.Holds(t, page, f.evidence)
		simtest.Holds(t, events, g.Findings[0].Summary)
		if f.metric != "" {
			simtest.Holds(t, metrics, fmt.Sprintf(f.metric, fmt.Sprintf("uuid=%q", g.UUID))+"\n")
		}
	}
	simtest.Holds(t, page, "7 recovery since the driver loaded", "150 W, and 300 W by default")
	n.Expect(0, "gpud degraded: gpu 1: inspect: an NVLink has errors", "status", "--gpu", "1", "--format", "line")
}

func TestStatusSeesSettingsAndWearWithoutTheDaemon(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 7", "gpu * nvlinks=1,1 arch=100", "gpu 0 nvlinks=2,2 vbios=97.00",
		"gpu 1 power_limit=150", "gpu 2 ecc_off", "gpu 3 memory=32M", "gpu 4 sms=3", "gpu 5 corrupt_inforom", "gpu 6 application_clocks=1980,1500")
	simtest.Equal(t, "findings", simtest.Findings(simtest.RunJSON[api.Health](n, 0, "status")),
		"node:mixed_vbios 1:power_limit_differs 2:ecc_differs 3:memory_size_differs 4:sm_count_differs 5:inforom_corrupt 6:clocks_differ")
}

func TestALinkNarrowerThanItsSlot(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2", "gpu * utilization=99 link_width=8")
	n.PlugBehind(simtest.Slot(0)+".0", simtest.Port{Speed: 32, Width: 8})
	n.PlugBehind(simtest.Slot(1)+".0", simtest.Port{Speed: 32, Width: 16, Trained: 8})
	n.Serve()
	n.AwaitFindings(api.Degraded, "1:pcie_link_slow")
}

func TestLinksThatWereTrainingAreWatchedOnceTheyAreUp(t *testing.T) {
	t.Parallel()
	n := simtest.Serving(t, "gpus 1", "gpu 0 nvlinks=0,0")
	n.SetScenario("gpus 1", "gpu 0 nvlinks=1,1 nvlink_errors=recovery:1:3")
	n.AwaitSample(0, "has counters", func(s api.Sample) bool { return len(s.NVLinkErrors.Value) == 3 && s.NVLinkErrors.Value[1].Count == 3 })
	simtest.Equal(t, "findings", simtest.Findings(n.AwaitPolls(1)), "")
}

func TestCountersThatCannotBeReadAreNotWatched(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1", "gpu 0 nvlinks=1 c2c", "call nvmlDeviceGetFieldValues return=999")
	n.RemoveSymbols("nvmlDeviceValidateInforom")
	simtest.Holds(t, strings.Join(simtest.RunJSON[api.Health](n, 0, "status").NotWatched, "\n"),
		"NVLink errors on gpu 0: failed", "PCIe errors on gpu 0: failed", "C2C errors on gpu 0: failed", "the InfoROM on gpu 0: unsupported")
}
