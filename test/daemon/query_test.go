package daemon

import (
	"strings"
	"syscall"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/render/query"
	"github.com/gpud/gpud/internal/simtest"
)

func TestQueryReadsTheFieldsThatTheDaemonDoesNotKeep(t *testing.T) {
	t.Parallel()
	n := simtest.Serving(t, "gpus 2", "gpu 1 corrected_ecc_errors=7 throttled=2,0,0,0 recovery_action=4 fabric_state=3 fabric_health=0x1a9 display")
	cells := [][3]string{
		{"index", "index", "1"},
		{"gpu.power.draw.instant", "power.draw.instant [W]", "75.25 W"},
		{"power.min_limit", "power.min_limit [W]", "100.00 W"},
		{"module.power.draw.instant", "module.power.draw.instant [W]", "[N/A]"},
		{"utilization.encoder", "utilization.encoder [%]", "3 %"},
		{"clocks.max.gr", "clocks.max.graphics [MHz]", "1980 MHz"},
		{"clocks_event_reasons_counters.sw_power_cap", "clocks_event_reasons_counters.sw_power_cap [us]", "2000000 us"},
		{"ecc.errors.corrected.volatile.dram", "ecc.errors.corrected.volatile.dram", "7"},
		{"ecc.errors.corrected.aggregate.dram", "ecc.errors.corrected.aggregate.dram", "0"},
		{"ecc.errors.corrected.volatile.l1_cache", "ecc.errors.corrected.volatile.l1_cache", "[N/A]"},
		{"inforom.image", "inforom.img", "G000.0001.00.01"},
		{"inforom.ecc", "inforom.ecc", "7.16"},
		{"inforom.checksum_validation", "inforom.checksum_validation", "valid"},
		{"gpu_recovery_action", "gpu_recovery_action", "Drain and Reset"},
		{"gsp.mode.default", "gsp.mode.default", "Disabled"},
		{"display_attached", "display_attached", "Yes"},
		{"display_mode", "display_mode", "[Requested functionality has been deprecated]"},
		{"fabric.health.bandwidth", "fabric.health.bandwidth", "Degraded"},
		{"fabric.health.route_unhealthy", "fabric.health.route_unhealthy", "False"},
		{"fabric.health.partition_assigned", "fabric.health.partition_assigned", "N/A"},
		{"FABRIC.CLIQUEID", "fabric.cliqueId", "0"},
		{"platform.chassis_serial_number", "platform.chassis_serial_number", "1820000000001"},
		{"platform.gpu_fabric_guid", "platform.gpu_fabric_guid", "0x00000000000000ab"},
		{"temperature.gpu.tlimit", "temperature.gpu.tlimit", "46"},
	}
	var columns [3][]string
	for _, cell := range cells {
		for i, text := range cell {
			columns[i] = append(columns[i], text)
		}
	}
	got := n.Run("query", "--query-gpu="+strings.Join(columns[0], ","), "--format=csv", "-i", "1")
	simtest.Equal(t, "csv", got, simtest.Result{Stdout: strings.Join(columns[1], ", ") + "\n" + strings.Join(columns[2], ", ") + "\n"})
	object := simtest.RunJSON[map[string][]map[string]any](n, 0, "query", "--fields", "power.max_limit,hostname")["gpus"][0]
	simtest.Equal(t, "json", object["power.max_limit"], any("300.00"))
	simtest.Equal(t, "json's null", object["hostname"], nil)

	var all []string
	for _, f := range query.Fields() {
		all = append(all, f.Names...)
	}
	row := n.Expect(0, "", "query", "--fields", strings.Join(all, ","), "--format", "csv,noheader", "-i", "0")
	simtest.Equal(t, "cells", strings.Count(row, ", ")+1, len(all))
	simtest.Equal(t, "a failed reading", strings.Contains(row, "Error"), false)
}

func TestQueryListsComputeProcesses(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2", "gpu 1 processes=7:3M,8 graphics_processes=9:1M")
	n.StageProcess(simtest.Process{PID: 7, Name: "python3", SlurmJob: "42"})
	n.Write("host/proc/7/cmdline", "/x, 1/python3\x00train.py\x00--token=secret\x00")
	ask := func() {
		got := n.Run("query", "--query-compute-apps=gpu_bus_id,pid,name,used_memory,slurm_job", "--format=csv")
		simtest.Equal(t, "csv", got, simtest.Result{Stdout: "gpu_bus_id, pid, process_name, used_gpu_memory [MiB], slurm_job\n" +
			"00000000:2B:00.0, 7, /x\\x2c 1/python3, 3 MiB, 42\n00000000:2B:00.0, 8, [Not Found], [N/A], \n"})
		simtest.Equal(t, "an idle GPU", n.Run("query", "--query-compute-apps=pid", "--format=csv,noheader", "-i", "0"), simtest.Result{})
		processes := simtest.RunJSON[map[string][]api.Process](n, 0, "query", "--query-compute-apps=gpu_uuid")["processes"]
		simtest.Equal(t, "json", processes[0].SlurmJob, "42")
	}
	ask()
	n.Serve()
	ask()
	n.StopDaemon(syscall.SIGTERM)

	n.SetScenario("gpus 1", "call nvmlDeviceGetComputeRunningProcesses* return=999")
	n.Expect(3, "gpu 0: the driver does not list its processes", "query", "--query-compute-apps=pid")
}

func TestQueryLoopsUntilItIsInterrupted(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2")
	n.Write("log.csv", "yesterday's\n")
	n.Expect(2, "names no GPU", "query", "-lms", "10", "-i", "9", "-f", "log.csv")
	simtest.Equal(t, "the file after wrong usage", n.Read("log.csv"), "yesterday's\n")

	job := n.Job("query", "--query-gpu=index,power.draw", "--format=csv", "-lms", "10", "-f", "log.csv")
	await := func(text string) {
		simtest.Eventually(t, text, func() bool { return strings.Contains(n.Read("log.csv"), text) })
	}
	await("index, power.draw [W]\n0, 75.00 W\n1, 75.00 W\n0, 75.00 W\n1, 75.00 W\n")
	n.SetScenario("gpus 2", "gpu 0 power=200", "call nvmlDeviceGetPowerUsage gpu=1 return=15")
	await("0, 200.00 W\n1, [GPU is lost]\n0, 200.00 W\n1, [GPU is lost]\n")
	job.Signal(syscall.SIGINT)
	job.Exits(1)
	simtest.Equal(t, "headers", strings.Count(n.Read("log.csv"), "index"), 1)
	simtest.Equal(t, "warnings", strings.Count(job.Stderr(), "gpu 1: "), 1)

	n.SetScenario("gpus 1")
	job = n.Job("query", "--fields=index", "-l", "--json")
	simtest.Holds(t, job.FirstLine(), `{"gpus":[{"index":0,`)
	n.Expect(0, "", "pause")
	job.Exits(3, "paused")
}

func TestQueryListsGPUsAndFieldsAsNvidiaSMIDoes(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 3", "gpu 1 mig=0,2", "call nvmlDeviceGetHandleByIndex_v2 gpu=2 return=15")
	const (
		first  = "GPU 0: Simulated GPU (UUID: GPU-a00051a0-d0e1-4c2b-9f3a-5e1b7c0d0000)\n"
		second = "GPU 1: Simulated GPU (UUID: GPU-b11151a0-d0e1-4c2b-9f3a-5e1b7c0d0001)\n" +
			"  MIG 1g          Device  0: (UUID: MIG-70b11151-a0d0-e14c-2b9f-3a5e1b7c0d00)\n"
		instance = "  MIG 1g          Device  1: (UUID: MIG-72b11151-a0d0-e14c-2b9f-3a5e1b7c0d00)\n"
	)
	simtest.Equal(t, "all", n.Expect(1, "gpud: gpu 2: ", "query", "-L"), first+second+instance)
	simtest.Equal(t, "one card", n.Run("query", "-L", "-i0"), simtest.Result{Stdout: first})
	simtest.Equal(t, "one instance", n.Run("query", "-L", "-i", "MIG-72"), simtest.Result{Stdout: instance})
	n.Expect(0, "\n\n\"name\" or \"gpu_name\"\n\n", "query", "--help-query-gpu")
	n.Expect(0, "\n\n\"pid\"\n\n", "query", "--help-query-compute-apps")
}

func TestQueryGivesTheRootPortsGeneration(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 3")
	slot := simtest.Port{Speed: 32, Width: 16}
	n.PlugBehind(simtest.Slot(0)+".0", simtest.Port{Speed: 16, Width: 16}, slot, slot)
	n.PlugBehind(simtest.Slot(1)+".0", simtest.Port{Speed: 16, Width: 32, Vendor: "0x1b36"})
	got := n.Run("query", "--query-gpu=pcie.link.gen.hostmax", "--format=csv,noheader", "-i0,1,2")
	simtest.Equal(t, "behind a switch, an emulated port and none", got, simtest.Result{Stdout: "4\n[N/A]\n[N/A]\n"})
}

func TestQueryRefusesFlagsThatDisagree(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	for args, says := range map[string]string{
		"--query-gpu=name --query-compute-apps=pid": "Give only one",
		"--query-compute-apps=memory.free":          "Choose from gpu_name,",
		"-l 1 -lms 5":                               "Give only one",
		"-l1 -lms500":                               "Give only one",
		"-L --format=csv":                           "has one form",
		"-l 0":                                      "cannot be 0",
		"-l 0.5":                                    "whole number",
		"-f no/such/file":                           "cannot write",
	} {
		n.Expect(2, says, strings.Fields("query "+args)...)
	}
}
