package explain_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/simtest"
)

const (
	xid         = "NVRM: Xid (PCI:0000:1b:00): "
	assertion   = "NVRM: nvAssertOkFailedNoLog: Assertion failed: "
	needsReset  = assertion + "Reset required [NV_ERR_RESET_REQUIRED] (0x00000062) returned from status @ kernel_channel.c:2790"
	isLost      = assertion + "GPU lost from the bus [NV_ERR_GPU_IS_LOST] (0x0000000F) returned from status @ kernel_channel.c:2790"
	inDriver    = "RIP: 0010:uvm_hmm_unregister_gpu+0x48/0x3a0 [nvidia_uvm]"
	linkedIn    = "Modules linked in: nvidia_uvm(OE) nvidia(OE) ext4"
	oops        = "Oops: 0000 [#1] PREEMPT SMP NOPTI"
	noLinks     = "NVRM: knvlinkDiscoverPostRxDetLinks_GH100: Getting peer1's postRxDetLinkMask failed!"
	drainP2P    = xid + "154, GPU recovery action changed from 0x0 (None) to 0x3 (Drain P2P)"
	withdrawn   = xid + "154, GPU recovery action changed from 0x3 (Drain P2P) to 0x0 (None)"
	probeFailed = "NVRM: The NVIDIA probe routine failed for 1 device(s)."
	loaded      = "NVRM: loading NVIDIA UNIX x86_64 Kernel Module  570.86.15"
)

var legacyCard = []string{
	"NVRM: The NVIDIA GeForce GT 710 GPU installed in this system is", "NVRM:  supported through the NVIDIA 470.xx Legacy drivers. Please",
	"NVRM:  visit http://www.nvidia.com/object/unix.html for more", "NVRM:  information.  The 570.86.15 NVIDIA driver will ignore", "NVRM:  this GPU.  Continuing probe...",
}

// describe gives the verdict, and the code and action of each finding that stands and is more than information.
func describe(verdict api.Verdict, findings []api.Finding) string {
	var parts []string
	for _, f := range findings {
		if f.Cleared == nil && f.Severity != api.SeverityInfo {
			parts = append(parts, fmt.Sprint(f.Code, " ", f.Action))
		}
	}
	slices.Sort(parts)
	return strings.Join(slices.Insert(parts, 0, string(verdict)), ", ")
}

func describeStatus(h api.Health) string {
	return describe(h.Verdict, health.AllFindings(h))
}

func TestExplainStatusAndTheDaemonAgree(t *testing.T) {
	t.Parallel()
	var minorXids []string
	for _, span := range [][2]int{{60, 60}, {66, 67}, {82, 84}, {86, 86}, {88, 89}, {96, 107}, {126, 135}, {139, 139}, {141, 141}, {152, 153}} {
		for number := span[0]; number <= span[1]; number++ {
			minorXids = append(minorXids, simtest.Xid(0, number))
		}
	}
	for name, c := range map[string]struct {
		lines []string
		want  string
		// unbound is a card on the bus that no driver holds.
		unbound string
	}{
		"doubtful": {lines: []string{"eth0: stuck in reset" + simtest.Xid(0, 79)}, want: "unknown, doubtful_line inspect"},
		"uvm": {
			lines: []string{"NVRM: nvGpuOpsReportFatalError: uvm encountered global fatal error 0x60, requiring os reboot to recover.", loaded},
			want:  "unhealthy, reboot_required reboot",
		},
		"assertions": {lines: []string{needsReset, isLost}, want: "unhealthy, lost_assertion reboot, reset_assertion reset-gpu"},
		"oops":       {lines: []string{oops, "CPU: 3 PID: 77 Comm: fit", inDriver, linkedIn}, want: "unhealthy, driver_crashed reboot"},
		"no IRQ":     {lines: []string{"NVRM: GPU 0000:1b:00.0: request_irq() failed (-22)"}, want: "unhealthy, init_failed reboot"},
		"no links":   {lines: []string{noLinks, noLinks, noLinks}, want: "degraded, link_discovery_failed inspect"},
		"lost cause": {lines: []string{xid + "45, pid=7001, name=trainer, Ch 00000001 caused by previous Xid 149"}, want: "degraded, xid_149 watch"},
		"Xid 175":    {lines: []string{simtest.Xid(0, 175)}, want: "unhealthy, xid_175 reset-gpu"},
		"switch":     {lines: []string{"nvidia-nvswitch2: SXid (PCI:0000:c5:00.0): 26006, SOE HALTED"}, want: "unhealthy, sxid_26006 reboot"},
		"withdrawn drain": {
			lines: []string{xid + "149, NETIR_LINK_EVT Fatal XC0 i0 Link 08 (0x004505c6 0x00000000)", drainP2P, withdrawn}, want: "unhealthy, xid_149 reset-gpu",
		},
		"passing drain": {lines: []string{drainP2P}, want: "degraded, xid_154 watch"},
		"failed probe":  {lines: []string{probeFailed, loaded}, want: "unhealthy, probe_failed reboot"},
		"probed again":  {lines: []string{probeFailed, "NVRM: None of the NVIDIA devices were initialized.", loaded, probeFailed, loaded, loaded}, want: "healthy"},
		"legacy card":   {lines: append(slices.Clone(legacyCard), probeFailed, loaded), unbound: "0000:03:00.0", want: "degraded, unsupported_gpu inspect"},
		"no fault": {
			lines: append(minorXids, noLinks, drainP2P, withdrawn, "eth0: stuck in reset"+simtest.Xid(0, 31),
				"WARNING: CPU: 3 PID: 77 at uvm_hmm.c:10", inDriver, oops, "RIP: 0010:ext4_read+0x1/0x20 [ext4]", linkedIn, inDriver),
			want: "healthy",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			verdict, _, _ := strings.Cut(c.want, ",")
			exit := map[string]int{"unhealthy": 1, "unknown": 3}[verdict]
			n := simtest.Booted(t, "gpus 1")
			n.Plug(cmp.Or(c.unbound, simtest.Slot(0)+".0"), "0x030000")
			n.Printk(c.lines...)
			e := simtest.RunJSON[api.Explanation](n, exit, "explain", n.Path("host/dev/kmsg"))
			simtest.Equal(t, "explain", describe(e.Verdict, e.Findings), c.want)
			simtest.Equal(t, "status", describeStatus(simtest.RunJSON[api.Health](n, exit, "status")), c.want)
			n.Serve()
			simtest.Equal(t, "the daemon", describeStatus(n.Health()), c.want)
		})
	}
}

func TestALostCardsAssertionsBlameNoNeighbour(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2")
	n.Printk(isLost, simtest.Xid(0, 79), isLost, needsReset)
	simtest.Equal(t, "findings", describeStatus(simtest.RunJSON[api.Health](n, 1, "status")), "unhealthy, gpu_lost reboot")
	n.Expect(0, "healthy", "status", "--gpu", "1")
}

func TestTheDaemonKeepsAWarningOfACardThatWasLostTwice(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 1")
	for boot, want := range []string{"unhealthy, gpu_lost reboot", "unhealthy, gpu_lost replace"} {
		n.Boot(fmt.Sprint(boot))
		n.Printk(simtest.Xid(0, 79))
		n.Serve()
		simtest.Equal(t, "findings", describeStatus(n.Health()), want)
		n.StopDaemon(syscall.SIGTERM)
	}
	n.Boot("last")
	n.Serve()
	simtest.Equal(t, "after the reboot", describeStatus(n.Health()), "degraded, uncured_fault replace")
	n.Expect(0, "Cleared", "ack", "--gpu", "0")
	simtest.Equal(t, "once acknowledged", describeStatus(n.Health()), "healthy")
}
