package metrics

import (
	"strconv"
	"syscall"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestValuesHaveTheirUnits(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2", "gpu 0 temperature=63 power=250 energy=7001 utilization=35 used=16M clock_reasons=4 nvlinks=1,0",
		"gpu 0 corrected_ecc_errors=3 pcie_replays=9 remapped_rows=2,1,0,0 processes=7:1M graphics_processes=7:1M,8:1M",
		"call nvmlDeviceGetTemperature gpu=1 return=3")
	n.Env = append(n.Env, "GPUD_DCGM_METRICS=true", "NODE_NAME=node7")
	n.Serve()
	samples, err := n.Client().Samples(t.Context())
	simtest.Check(t, err)
	s := samples.GPUs[0]
	used, megahertz := s.MemoryUsedBytes.Value, strconv.Itoa(s.SMClockMHz.Value)
	total := used + s.MemoryFreeBytes.Value + s.MemoryReservedBytes.Value
	expect(n, scrapeOf(n), map[string]string{
		"gpud_node_verdict verdict=healthy":                  "1",
		"gpud_gpu_verdict verdict=healthy":                   "1 1",
		"gpud_gpu_verdict verdict=unhealthy":                 "0 0",
		"gpud_gpu_reason":                                    "",
		"gpud_gpu_info":                                      "1 1",
		"gpud_gpu_temperature_celsius":                       "63",
		"gpud_gpu_fan_speed_ratio":                           "",
		"gpud_gpu_power_watts gpu=0":                         "250",
		"gpud_gpu_energy_joules_total gpu=0":                 "7001",
		"gpud_gpu_utilization_ratio gpu=0":                   "0.35",
		"gpud_gpu_sm_clock_hertz gpu=0":                      megahertz + "000000",
		"gpud_gpu_memory_used_bytes gpu=0":                   strconv.FormatUint(used, 10),
		"gpud_gpu_processes":                                 "2 0",
		"gpud_gpu_throttling reason=power_cap":               "1 0",
		"gpud_gpu_nvlink_active":                             "1 0",
		"gpud_gpu_ecc_errors_total gpu=0":                    "3 0",
		"gpud_gpu_remapped_rows gpu=0 kind=uncorrectable":    "1",
		"gpud_gpu_pcie_replays_total uuid=" + string(s.UUID): "9",

		"DCGM_FI_DEV_GPU_TEMP pci_bus_id=00000000:1B:00.0 device=nvidia0 Hostname=node7 hostname=node7 UUID=" + string(s.UUID): "63",

		"DCGM_FI_DEV_GPU_TEMP gpu=1":                  "",
		"DCGM_FI_DEV_POWER_USAGE gpu=0":               "250",
		"DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION gpu=0":  "7001000",
		"DCGM_FI_DEV_GPU_UTIL gpu=0":                  "35",
		"DCGM_FI_DEV_SM_CLOCK gpu=0":                  megahertz,
		"DCGM_FI_DEV_FB_USED gpu=0":                   strconv.FormatUint(used>>20, 10),
		"DCGM_FI_DEV_FB_TOTAL gpu=0":                  strconv.FormatUint(total>>20, 10),
		"DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS gpu=0": "2",
		"DCGM_FI_DEV_XID_ERRORS err_code=0":           "0 0",
	})
}

func TestMIGInstances(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2", "gpu 0 mig=0,2")
	n.Serve("--dcgm-metrics")
	n.Expect(0, "", "selftest", "--gpu", "0", "--only", "reduce")
	expect(n, scrapeOf(n), map[string]string{
		"gpud_gpu_info":                             "1 1",
		"gpud_gpu_mig_enabled":                      "1 0",
		"gpud_mig_memory_used_bytes":                "0 0",
		"gpud_mig_info gpu=0":                       "1 1",
		"gpud_gpu_selftest_verdict verdict=healthy": "1",
		"DCGM_FI_DEV_GPU_TEMP gpu=0":                "41 41",
		"DCGM_FI_DEV_GPU_TEMP GPU_I_PROFILE=1g":     "41 41",
		"DCGM_FI_DEV_GPU_TEMP gpu=1":                "41",
	})
}

func TestDeadGPUKeepsOnlyItsInfoAndHealth(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 3")
	n.Serve("--dcgm-metrics")
	uuid := "uuid=" + string(simtest.RunJSON[api.List](n, 0, "list").GPUs[1].UUID)
	dead := map[string]string{
		"gpud_gpu_info gpu=1 pci=0000:2b:00.0 " + uuid:             "1",
		"gpud_gpu_verdict verdict=unhealthy":                       "0 1 0",
		"gpud_gpu_finding code=gpu_lost severity=critical " + uuid: "1",
		"gpud_node_verdict verdict=unhealthy":                      "1",
		"gpud_node_finding":                                        "",
		"gpud_gpu_temperature_celsius":                             "41 41",
		"gpud_gpu_energy_joules_total gpu=1":                       "",
		"DCGM_FI_DEV_GPU_TEMP":                                     "41 41",
	}
	n.SetScenario("gpus 3", "call nvmlDevice* gpu=1 return=15")
	s := awaitValues(n, "gpud_gpu_reason reason=gpu_lost "+uuid, "1")
	expect(n, s, dead)
	simtest.Equal(t, "sample ages", len(s["gpud_gpu_sample_age_seconds"].Metric), 3)

	n.StopDaemon(syscall.SIGTERM)
	n.Serve("--dcgm-metrics")
	s = scrapeOf(n)
	expect(n, s, dead)
	simtest.Equal(t, "the age of a card that never answered", s.values("gpud_gpu_sample_age_seconds gpu=1"), "")
}

func TestGPUThatLeavesTheListKeepsItsSeries(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2")
	n.Serve()
	n.StopDaemon(syscall.SIGTERM) // under a running sensor, the card might be lost first
	n.SetScenario("gpus 1")
	n.Serve()
	expect(n, awaitValues(n, "gpud_gpu_finding gpu=1 code=gpu_missing", "1"), map[string]string{
		"gpud_gpu_info": "1 1", "gpud_gpu_verdict verdict=unhealthy": "0 1", "gpud_node_finding": "", "gpud_gpu_power_watts gpu=1": "",
	})
}

func TestScrapeShowsAHungGPUAging(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2")
	n.Serve()
	n.SetScenario("gpus 2", "call nvmlDeviceGetTemperature gpu=1 hang")
	simtest.Eventually(t, "one sample is old and the other new", func() bool {
		ages := awaitValues(n, "gpud_gpu_info", "1 1")["gpud_gpu_sample_age_seconds"].Metric
		return ages[0].Gauge.GetValue() < 1 && ages[1].Gauge.GetValue() > 2
	})
}

func TestScrapesCallNoDriver(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2")
	n.Serve("--poll-interval", "1h", "--dcgm-metrics")
	scrapeOften := func() (s scrape) {
		// A scrape that read the devices would call these.
		calls := func() int { return len(n.Calls("nvmlInit")) + len(n.Calls("nvmlDeviceGet")) + len(n.Calls("cuInit")) }
		simtest.Eventually(t, "20 scrapes pass with no call", func() bool {
			before := calls()
			for range 20 {
				s = scrapeOf(n)
			}
			return before > 0 && calls() == before
		})
		return s
	}
	scrapeOften()
	n.Expect(0, "", "pause")
	awaitValues(n, "gpud_node_reason reason=paused", "1")
	expect(n, scrapeOften(), map[string]string{
		"gpud_daemon_state state=paused": "1", "gpud_gpu_info": "1 1", "gpud_gpu_reason verdict=unknown reason=paused": "1 1",
		"gpud_gpu_temperature_celsius": "", "DCGM_FI_DEV_GPU_TEMP": "",
	})
}

func TestNodeWithNoDriver(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "call nvmlInit_v2 return=9")
	n.Serve()
	expect(n, scrapeOf(n), map[string]string{
		"gpud_daemon_state state=waiting": "1", "gpud_node_reason verdict=unknown reason=no_driver": "1", "gpud_gpu_info": "",
	})
}

func TestOddNameStaysText(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1", "gpu 0 name=a\"\\\xff}")
	n.Env = append(n.Env, "NODE_NAME=n\xfe")
	n.Serve("--dcgm-metrics")
	expect(n, scrapeOf(n), map[string]string{"DCGM_FI_DEV_GPU_TEMP hostname=n\ufffd": "41", "gpud_gpu_info": "1"})
}

func BenchmarkScrape(b *testing.B) {
	n := simtest.Booted(b, "gpus 8")
	n.Serve("--poll-interval", "1h", "--dcgm-metrics")
	n.Expect(0, "", "selftest")
	for _, path := range []string{"/metrics", "/v1/health"} {
		b.Run(path[1:], func(b *testing.B) {
			var body string
			for b.Loop() {
				body = n.Get(path)
			}
			b.ReportMetric(float64(len(body)), "bytes")
		})
	}
}
