package render

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gpud/gpud/api"
)

func TestALineKeepsItsUsefulWords(t *testing.T) {
	for detail, want := range map[string]string{
		"gpu 1: the GPU is slow. Run it again.":                                                                 "gpu 1: the GPU is slow. Run it again.",
		"gpu 1: not tested: in use by python3 (pid 4242). Wait, or use 'gpud selftest --share'.":                "gpu 1: not tested: in use by python3 (pid 4242)",
		"gpu 2: memory: under 50% of the pin rate, twice; 63 MiB of 64 MiB (98.4%); write 51.2 GB/s":            "gpu 2: memory: under 50% of the pin rate, twice",
		"gpu 0: inspect: the machine's power brake holds the clocks down in a way":                              "gpu 0: inspect: machine's power brake holds clocks down in way",
		"node: inspect: the NVSwitch fabric is not ready, so CUDA cannot start on any of the GPUs. Restart it.": "node: inspect: the NVSwitch fabric is not ready",
		"gpu 0: the driver's libraries and its kernel module differ in their version numbers":                   "gpu 0: driver's libraries and its kernel module differ in...",
	} {
		if got := Line(api.Report{Outcome: api.Outcome{Verdict: api.Unhealthy, Detail: detail}}); got != "gpud unhealthy: "+want {
			t.Errorf("got  %s\nwant gpud unhealthy: %s", got, want)
		}
	}
}

func TestALineAlwaysFits(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	pieces := []string{" ", "the ", "end. ", "; ", "word", "\n", "\xff", "語", strings.Repeat("é", 40)}
	for range 2000 {
		detail := "x"
		for range rng.IntN(40) {
			detail += pieces[rng.IntN(len(pieces))]
		}
		line := Line(api.Report{Outcome: api.Outcome{Verdict: api.Degraded, Detail: detail}})
		if len(line) > 79 || !utf8.ValidString(line) || !strings.HasPrefix(line, "gpud degraded: x") {
			t.Fatalf("%q became %q", detail, line)
		}
	}
}

func TestALineNamesEachGPUWithTheFinding(t *testing.T) {
	lost := api.Finding{Diagnosis: api.Diagnosis{Code: "gpu_lost", Severity: api.SeverityCritical, Action: api.ActionReboot, Summary: "lost"}}
	h := api.Health{Outcome: api.Outcome{Verdict: api.Unhealthy}}
	for i, findings := range [][]api.Finding{nil, {lost}, {lost}, nil, {lost}} {
		h.GPUs = append(h.GPUs, api.GPUHealth{Identity: api.Identity{Index: i}, Findings: findings})
	}
	if got := Line(StatusReport(h)); got != "gpud unhealthy: gpu 1-2,4: reboot: lost" {
		t.Error(got)
	}
}
