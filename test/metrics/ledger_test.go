package metrics

import (
	"slices"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

func TestXidsAreCountedOnceAndRestartAtZero(t *testing.T) {
	m := newMachine(t, "gpus 2").serve("--dcgm-metrics")
	m.expect(m.scrape(), map[string]string{"gpud_gpu_xids_total": "0 0", "gpud_gpu_xids_by_number_total": ""})
	m.Printk(slices.Repeat([]string{simtest.Xid(1, 13)}, 30)...)
	m.Printk(simtest.Xid(1, 31), "nvidia-nvswitch0: SXid (PCI:0000:c5:00.0): 12028, Non-fatal, Link 3 egress non-posted PRIV error (First)")
	m.await("gpud_node_sxids_total", "1")
	m.SetScenario("gpus 2", "gpu 1 xids=31,43") // the first is the log's again
	before := m.await("gpud_gpu_xids_by_number_total xid=43", "1")
	m.expect(before, map[string]string{
		"gpud_gpu_xids_total": "0 32", "gpud_gpu_xids_by_number_total gpu=1": "30 1 1", "DCGM_FI_DEV_XID_ERRORS gpu=1 err_code=43": "43",
	})

	m.stop()
	m.expect(m.serve().scrape(), map[string]string{
		"gpud_gpu_xids_total": "0 0", "gpud_gpu_xids_by_number_total gpu=1": "0 0 0",
		"gpud_gpu_xid_timestamp_seconds xid=43": before.values("gpud_gpu_xid_timestamp_seconds xid=43"),
	})
}

func TestManyKindsOfXidMakeFewSeries(t *testing.T) {
	m := newMachine(t, "gpus 1").serve()
	var lines []string
	for xid := range 100 {
		lines = append(lines, simtest.Xid(0, 300+xid))
	}
	m.Printk(lines...)
	s := m.await("gpud_gpu_xids_total", "100")
	simtest.Equal(t, "series", len(s["gpud_gpu_xids_by_number_total"].Metric), 65)
	simtest.Equal(t, "the rest", s.values("gpud_gpu_xids_by_number_total xid=other"), "36")
}

func TestSelftestsOfTheCommandShowAndOutlastARestart(t *testing.T) {
	const speed = "gpud_gpu_selftest_copy_to_gpu_bytes_per_second"
	m := newMachine(t, "gpus 2").serve()
	m.expect(m.scrape(), map[string]string{"gpud_gpu_selftest_verdict": "", "gpud_gpu_selftests_total gpu=0": "0 0 0 0"})
	m.Expect(0, "", "selftest", "--only", "pcie,reduce")
	measured := m.scrape()
	simtest.Equal(t, "cards with a speed", len(measured[speed].GetMetric()), 2)

	m.Expect(1, "", "selftest", "--only", "reduce", "--inject", "reduce")
	m.SetScenario("gpus 2", "gpu 1 faulty_sms=1")
	m.Expect(1, "", "selftest", "--only", "reduce")
	results := map[string]string{
		"gpud_gpu_selftest_verdict verdict=unhealthy":                   "0 1",
		"gpud_gpu_selftest_check_status gpu=1 check=reduce status=fail": "1",
		"gpud_gpu_selftest_check_status gpu=1 check=reduce status=pass": "",
		"gpud_gpu_selftest_check_status check=pcie status=pass":         "1 1",
		"gpud_gpu_finding gpu=1 code=wrong_result":                      "1",

		speed: measured.values(speed),
	}
	s := m.scrape()
	m.expect(s, results)
	m.expect(s, map[string]string{"gpud_gpu_selftests_total verdict=healthy": "2 1", "gpud_gpu_selftests_total verdict=unhealthy": "0 1"})

	m.stop()
	results["gpud_gpu_selftest_timestamp_seconds"] = s.values("gpud_gpu_selftest_timestamp_seconds")
	results["gpud_gpu_selftests_total verdict=healthy"] = "0 0"
	m.expect(m.serve().scrape(), results)
}
