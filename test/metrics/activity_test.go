package metrics

import (
	"fmt"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestActivityIsExportedWhereTheCardHasIt(t *testing.T) {
	t.Parallel()
	const cards = "gpus 3\ngpu 1 arch=80\n"
	n := simtest.Booted(t, cards, "gpu * utilization=99 sm_activity=90 sm_occupancy=25 tensor_activity=60 dram_activity=40 pcie_transmit=1 pcie_receive=2",
		"gpu 0 nvlink_transmit=3 nvlink_receive=4", "gpu 2 tensor_activity=nan")
	n.Serve("--dcgm-metrics")
	n.AwaitSample(2, "its activity is known", func(s api.Sample) bool { return s.SMActivityPercent.Valid })
	awaitValues(n, "gpud_gpu_sm_activity_ratio", "0.9 0.9")
	page := scrapeOf(n)
	for series, want := range map[string]string{
		"gpud_gpu_engine_activity_ratio":           "0.99 0.99",
		"gpud_gpu_sm_occupancy_ratio":              "0.25 0.25",
		"gpud_gpu_tensor_activity_ratio":           "0.6",
		"gpud_gpu_dram_activity_ratio":             "0.4 0.4",
		"gpud_gpu_pcie_transmit_bytes_per_second":  "1048576 1048576",
		"gpud_gpu_nvlink_receive_bytes_per_second": "4194304",
		"DCGM_FI_PROF_PIPE_TENSOR_ACTIVE gpu=0":    "0.6",
		"DCGM_FI_PROF_PCIE_RX_BYTES gpu=0":         "2097152",
		"DCGM_FI_PROF_NVLINK_TX_BYTES gpu=0":       "3145728",
		"DCGM_FI_PROF_SM_ACTIVE gpu=1":             "",
	} {
		simtest.Equal(t, series, page.values(series), want)
	}
	simtest.Equal(t, "on an older card", n.Sample(1).Unavailable["sm_activity_percent"], api.Unsupported)
	simtest.Equal(t, "for a value that is no number", n.Sample(2).Unavailable["tensor_activity_percent"], api.Failed)

	n.SetScenario(cards, "call nvmlGpmSampleGet return=999")
	awaitValues(n, "gpud_gpu_sm_activity_ratio", "")
	simtest.Equal(t, "the verdict", n.Health().Verdict, api.Healthy)
	n.SetScenario(cards, "gpu * sm_activity=5")
	awaitValues(n, "gpud_gpu_sm_activity_ratio", "0.05 0.05")
}

// On an H100 the means take 2 ms, which puts any other reading off for half a minute.
func TestSlowActivityFollowsAJobAndSparesAVacantCard(t *testing.T) {
	t.Parallel()
	const card = "gpus 1\ngpu 0 arch=90 memory=8G\ncall nvmlGpmMetricsGet delay_ms=3"
	n := simtest.Booted(t, card, "gpu 0 processes=7:1G pcie_receive=2")
	n.Serve("--poll-interval", "120ms")
	n.AwaitPolls(5)
	for _, job := range []string{"processes=7:1G pcie_receive=3", "used=1G pcie_receive=4", "utilization=50 pcie_receive=5", "pcie_receive=6"} {
		n.SetScenario(card, "gpu 0 "+job)
		n.AwaitPolls(3)
		s := n.Sample(0)
		simtest.Holds(t, job, fmt.Sprint("pcie_receive=", s.PCIeReceiveBytesPerSecond.Value/(1<<20)))
	}

	n.AwaitPolls(2)
	means, samples := len(n.Calls("nvmlGpmMetricsGet")), len(n.Calls("nvmlGpmSampleGet"))
	n.AwaitPolls(8)
	means, samples = len(n.Calls("nvmlGpmMetricsGet"))-means, len(n.Calls("nvmlGpmSampleGet"))-samples
	if samples < 4 || means > 1+samples/7 {
		t.Errorf("a vacant card's means were taken %d times in %d samples", means, samples)
	}
}

func TestASingleReadingStartsNoActivityCounters(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1", "gpu 0 arch=90")
	n.Expect(0, "healthy", "status")
	simtest.Equal(t, "questions of support", len(n.Calls("nvmlGpmQueryDeviceSupport")), 1)
	simtest.Equal(t, "samples", len(n.Calls("nvmlGpmSampleGet")), 0)
}
