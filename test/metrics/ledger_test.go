package metrics

import (
	"slices"
	"syscall"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

func TestXidsAreCountedOnceAndRestartAtZero(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2")
	n.Serve("--dcgm-metrics")
	expect(n, scrapeOf(n), map[string]string{"gpud_gpu_xids_total": "0 0", "gpud_gpu_xids_by_number_total": ""})
	n.Printk(slices.Repeat([]string{simtest.Xid(1, 13)}, 30)...)
	n.Printk(simtest.Xid(1, 31), "nvidia-nvswitch0: SXid (PCI:0000:c5:00.0): 12028, Non-fatal, Link 3 egress non-posted PRIV error (First)")
	awaitValues(n, "gpud_node_sxids_total", "1")
	n.SetScenario("gpus 2", "gpu 1 xids=31,43") // the first is the log's again
	before := awaitValues(n, "gpud_gpu_xids_by_number_total xid=43", "1")
	expect(n, before, map[string]string{
		"gpud_gpu_xids_total": "0 32", "gpud_gpu_xids_by_number_total gpu=1": "30 1 1", "DCGM_FI_DEV_XID_ERRORS gpu=1 err_code=43": "43",
	})

	n.StopDaemon(syscall.SIGTERM)
	n.Serve()
	expect(n, scrapeOf(n), map[string]string{
		"gpud_gpu_xids_total": "0 0", "gpud_gpu_xids_by_number_total gpu=1": "0 0 0",
		"gpud_gpu_xid_timestamp_seconds xid=43": before.values("gpud_gpu_xid_timestamp_seconds xid=43"),
	})
}

func TestManyKindsOfXidMakeFewSeries(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1")
	n.Serve()
	var lines []string
	for xid := range 100 {
		lines = append(lines, simtest.Xid(0, 300+xid))
	}
	n.Printk(lines...)
	s := awaitValues(n, "gpud_gpu_xids_total", "100")
	simtest.Equal(t, "series", len(s["gpud_gpu_xids_by_number_total"].Metric), 65)
	simtest.Equal(t, "the rest", s.values("gpud_gpu_xids_by_number_total xid=other"), "36")
}

func TestSelftestsOfTheCommandShowAndOutlastARestart(t *testing.T) {
	t.Parallel()
	const speed = "gpud_gpu_selftest_copy_to_gpu_bytes_per_second"
	n := simtest.Booted(t, "gpus 2")
	n.Serve()
	expect(n, scrapeOf(n), map[string]string{"gpud_gpu_selftest_verdict": "", "gpud_gpu_selftests_total gpu=0": "0 0 0 0"})
	n.Expect(0, "", "selftest", "--only", "pcie,reduce")
	measured := scrapeOf(n)
	simtest.Equal(t, "cards with a speed", len(measured[speed].GetMetric()), 2)

	n.Expect(1, "", "selftest", "--only", "reduce", "--inject", "reduce")
	n.SetScenario("gpus 2", "gpu 1 faulty_sms=1")
	n.Expect(1, "", "selftest", "--only", "reduce")
	results := map[string]string{
		"gpud_gpu_selftest_verdict verdict=unhealthy":                   "0 1",
		"gpud_gpu_selftest_check_status gpu=1 check=reduce status=fail": "1",
		"gpud_gpu_selftest_check_status gpu=1 check=reduce status=pass": "",
		"gpud_gpu_selftest_check_status check=pcie status=pass":         "1 1",
		"gpud_gpu_finding gpu=1 code=wrong_result":                      "1",

		speed: measured.values(speed),
	}
	s := scrapeOf(n)
	expect(n, s, results)
	expect(n, s, map[string]string{"gpud_gpu_selftests_total verdict=healthy": "2 1", "gpud_gpu_selftests_total verdict=unhealthy": "0 1"})

	n.StopDaemon(syscall.SIGTERM)
	results["gpud_gpu_selftest_timestamp_seconds"] = s.values("gpud_gpu_selftest_timestamp_seconds")
	results["gpud_gpu_selftests_total verdict=healthy"] = "0 0"
	n.Serve()
	expect(n, scrapeOf(n), results)
}
