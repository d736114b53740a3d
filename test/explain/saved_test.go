package explain_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

func TestSavedLogs(t *testing.T) {
	t.Parallel()
	saved := func(name string) string {
		text, err := os.ReadFile(filepath.Join("testdata", name))
		simtest.Check(t, err)
		return string(text)
	}
	const (
		start  = "Start of NVIDIA bug report log file.\n"
		dmesg  = "dmesg:\n\n[    0.000000] Linux version 6.8.0\n"
		end    = "End of NVIDIA bug report log file.\n"
		denied = "dmesg: read kernel buffer failed: Operation not permitted"
	)
	n := simtest.NewNode(t)
	for _, c := range []struct {
		log  string
		exit int
		want []string
	}{
		{denied + "\n", 3, []string{denied, "sudo"}},
		{"-- No entries --\n", 3, []string{"-- No entries --", "sudo"}},
		{"Epoch 1: loss 0.3\n", 3, []string{"no line of the kernel's"}},
		{start + dmesg + end, 0, []string{"healthy: "}},
		{start + dmesg, 3, []string{"cut short"}},
		{start + dmesg + "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n" + end, 3, []string{"nvidia-smi failed"}},
		{saved("cut-short.log"), 3, []string{"cut short", "No devices were found"}},
		{saved("kern-log-only.log"), 1, []string{"0000:1b:00\n", "0000:2b:00\n", "0000:3b:00\n", "3 since cleared. First: reboot (0000:4b:00)"}},
		{saved("lost-twice.log"), 0, []string{"degraded: ", "First: replace (node7, 0000:1b:00)"}},
		{saved("filtered-kern.log"), 0, []string{"by a later reboot", "\nhealthy: "}},
		{"[ 900.000000] " + xid + "119, x\n[   5.000000] " + loaded + "\n", 3, []string{"line 2 is older"}},
		{"nvidia-nvswitch2: SXid (PCI:0000:c5:00.0): 26006, SOE HALTED\n", 1, []string{"First: reboot (NVSwitch 0000:c5:00)"}},
		{"nvidia-nvswitch2: SXid (PCI:0000:c5:00.0): 27001, x\n", 0, []string{"an NVSwitch had an error", "Keep the node in service"}},
		{strings.Join(legacyCard, "\n"), 0, []string{"GeForce GT 710", "470.xx", "degraded: "}},
	} {
		n.Write("log", c.log)
		simtest.Holds(t, n.Expect(c.exit, "", "explain", "log"), c.want...)
	}
}
