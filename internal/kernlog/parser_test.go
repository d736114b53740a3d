package kernlog

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
)

// describe writes what was parsed, under its JSON keys, leaving out nulls and a count of 1.
func describe(t testing.TB, events []api.Event, ignored ...string) string {
	t.Helper()
	var all []string
	for _, e := range events {
		var fields map[string]any
		if data, err := json.Marshal(e); err != nil || json.Unmarshal(data, &fields) != nil {
			t.Fatalf("%+v is not JSON: %v", e, err)
		}
		parts := []string{string(e.Kind)}
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			isNoise := slices.Contains([]string{"kind", "message", "line", "stamp", "first_seen", "last_seen"}, key) || slices.Contains(ignored, key)
			if fields[key] != nil && !isNoise && (key != "count" || e.Count != 1) {
				parts = append(parts, fmt.Sprint(strings.TrimSuffix(key, "_prefix"), "=", fields[key]))
			}
		}
		all = append(all, strings.Join(parts, " "))
	}
	return strings.Join(all, "; ")
}

func read(t testing.TB, text string) Log {
	t.Helper()
	log, err := Read(strings.NewReader(text))
	if err != nil || log.Damage != nil {
		t.Fatalf("Read: %v, damage %v", err, log.Damage)
	}
	return log
}

const (
	head     = "NVRM: Xid (PCI:0000:4e:00): "
	at       = "pci=0000:4e:00 "
	words    = " (0x00000002 0x00000008 0x00000000 0x00000000 0x00000000 0x00000000)"
	lostLine = head + "79, GPU has fallen off the bus."
	lost     = "xid " + at + "xid=79"
	inferred = "xid inferred=true " + at + "xid=79"

	lostInThree = "NVRM: The NVIDIA GPU 0000:4e:00.0\nNVRM: (PCI ID: 10de:2331) installed in this system has\n" + lostTail
	lostTail    = "NVRM: fallen off the bus and is not responding to commands."
	unsupported = "NVRM: The NVIDIA GPU 0000:4e:00.0 (PCI ID: 10de:1db6)\nNVRM: installed in this system is not supported by open"
	legacy      = "NVRM: The NVIDIA GeForce GT 710 GPU installed in this system is\nNVRM:  supported through the NVIDIA 470.xx Legacy drivers. Please\n" +
		"NVRM:  visit http://www.nvidia.com/object/unix.html for more\nNVRM:  information.  The 570.86.15 NVIDIA driver will ignore this GPU."
	loading    = "NVRM: loading NVIDIA UNIX x86_64 Kernel Module  570.86.15"
	initFirst  = "NVRM: GPU 0000:4e:00.0: RmInitAdapter failed! (0x62:0x40:1860)"
	initSecond = "NVRM: GPU 0000:4e:00.0: rm_init_adapter failed, device minor number 3"
	initFailed = "init_failed init_code=0x62:0x40:1860 minor=3 pci=0000:4e:00"
)

var messages = []struct{ text, want string }{
	{"NVRM: Xid (0002:00): 13, 0000 01010000 00002000", "xid xid=13"},
	{"NVRM: Xid (0002:00): 34", "xid xid=34"},
	{"NVRM: Xid (0000:4e:00): 31, Ch 00000002, engmask 00000101", "xid " + at + "xid=31"},
	{lostLine, lost},
	{"NVRM: Xid (PCI:0000:20:1d): 63, pid=77, Row Remapper: New row marked for remapping, reset gpu to activate.", "xid pci=0000:20:1d pid=77 xid=63"},
	{head + "79, pid=0, GPU has fallen off the bus.", lost},
	{head + "79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus.", lost},
	{"NVRM: Xid (PCI:0000:00:07): 43, pid=77, name=fit, Ch 00000008", "xid pci=0000:00:07 pid=77 process=fit xid=43"},
	{head + "31, pid=77, name=py3.12, Ch 00000008, intr 00000000. MMU Fault: ENGINE GRAPHICS faulted @ 0x7f11_00002000.", "xid " + at + "pid=77 process=py3.12 xid=31"},
	{head + "13, pid='<unknown>', name=<unknown>, Graphics SM Warp Exception on (GPC 2, TPC 1, SM 1): Illegal Instruction Parameter", "xid " + at + "xid=13"},
	{head + "48, An uncorrectable double bit error (DBE) has been detected on GPU in the framebuffer at partition 1, subpartition 1.", "xid " + at + "xid=48"},
	{head + "63, Dynamic Page Retirement: New page retired, reboot to activate (0x0000000000200000).", "xid " + at + "xid=63"},
	{"NVRM: Xid (PCI:0000:4e:00 GPU-I:09): 94, pid=77, Contained: CE User Channel (0x9). RST: No, D-RST: No", "xid gpu_instance_id=9 " + at + "pid=77 xid=94"},
	{"NVRM: Xid (PCI:0000:4e:00 GPU-I:12 GPU-CI:00): 43, pid=77, name=fit, Ch 00000010", "xid compute_instance_id=0 gpu_instance_id=12 " + at + "pid=77 process=fit xid=43"},
	{"NVRM: Xid (PCI:0000:4e:00 GPU-I:01): 94, Contained: SM (0x1). RST: No, D-RST: Yes", "xid gpu_instance_id=1 " + at + "xid=94"},
	{head + "95, pid=77, Uncontained: LTC TAG (0x1, 0x2). RST: Yes, D-RST: No", "xid " + at + "pid=77 reset_required=true xid=95"},
	{head + "109, pid=77, name=game.exe, channel 0x00000020, CTX SWITCH TIMEOUT, Info 0x1c000", "xid " + at + "pid=77 process=game.exe xid=109"},
	{head + "119, pid='<unknown>', name=<unknown>, Timeout waiting for RPC from GSP! Expected function FREE (0x0 0x0).", "xid " + at + "xid=119"},
	{head + "119, pid=77, name=smi, Timeout after 6s of waiting for RPC response from GPU2 GSP! Expected function 76", "xid " + at + "pid=77 process=smi xid=119"},
	{head + "120, pid='<unknown>', name=<unknown>, GSP Error: Task 1 raised error code 0x5 for reason 0x0", "xid " + at + "xid=120"},
	{head + "45, pid=77, name=fit, Ch 00000002 caused by previous Xid 149", "xid caused_by_xid=149 " + at + "pid=77 process=fit xid=45"},
	{head + "154, GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)", "xid " + at + "recovery_action=2 xid=154"},
	{head + "154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)", "xid " + at + "recovery_action=0 xid=154"},
	{head + "74, NVLink: failed to train link 2 to remote PCI:0000:d1:00", "xid " + at + "xid=74"},
	{head + "140, An uncorrectable ECC error detected (possible firmware handling failure) DRAM:2, LTC:0, MMU:0, PCIE:0", "xid " + at + "xid=140"},
	{head + "144, SAW_MVB Nonfatal XC0 i0 Link 0" + words, "xid fatal=false link=0 " + at + "xid=144"},
	{head + "145, pid=77, name=ray::Actor, RLW_RXPIPE Nonfatal XC0 i0 Link 11" + words, "xid fatal=false link=11 " + at + "pid=77 process=ray::Actor xid=145"},
	{head + "146, TLW_RX_PIPE0 Fatal XC0 i0 Link 03" + words, "xid fatal=true link=3 " + at + "xid=146"},
	{head + "147, TREX Nonfatal XC0 i0 Link 01" + words, "xid fatal=false link=1 " + at + "xid=147"},
	{head + "148, NVLPW_CTRL Nonfatal XC0 i0 Link 01" + words, "xid fatal=false link=1 " + at + "xid=148"},
	{head + "149, NETIR_LINK_EVT Fatal XC0 i0 Link 09" + words, "xid fatal=true link=9 " + at + "xid=149"},
	{head + "149, NETIR Fatal XC0 i0 Link -1" + words, "xid fatal=true " + at + "xid=149"},
	{head + "150, MSE_WATCHDOG   Fatal   XC0 i0 Link 00 (0x0 0x0 0x0 0x0)", "xid fatal=true link=0 " + at + "xid=150"},
	{"NVRM: Xid (PCI:10001:c2:00): 79, GPU has fallen off the bus.", "xid pci=10001:c2:00 xid=79"},
	{"NVRM: Xid (PCI:00000000:4E:00.0): 63, Row Remapper", "xid " + at + "xid=63"},
	{head + "13, pid=77, name=Tab Worker (3), Graphics Exception: ESR 0x500000=0x1", "xid " + at + "pid=77 process=Tab Worker (3) xid=13"},
	{head + "62, ", "xid " + at + "xid=62"},
	{head + "62,", "xid " + at + "xid=62"},

	// A process's name decides nothing.
	{head + "13, pid=77, name=" + lostLine + ", Ch 01", "xid " + at + "pid=77 process=" + head + "79 xid=13"},
	{head + "145, pid=77, name=a, b Fatal XC0, RLW Nonfatal XC0 i0 Link 1" + words, "xid fatal=false link=1 " + at + "pid=77 process=a xid=145"},
	{head + "146, pid=77, name=a, b Nonfatal, TLW Fatal XC0 i0 Link 1" + words, "xid fatal=true link=1 " + at + "pid=77 process=a xid=146"},
	{head + "94, pid=77, name=a, RST: Yes, Contained: SM (0x1). RST: No, D-RST: No", "xid " + at + "pid=77 process=a xid=94"},
	{head + "154, pid=77, name=a, b to 0x0 c, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)", "xid " + at + "pid=77 process=a recovery_action=1 xid=154"},
	{head + "43, pid=77, name=\n-- Reboot --\n, Ch 01", "xid " + at + "pid=77 xid=43"},

	{"NVRM: GPU 0000:4e:00.0: GPU has fallen off the bus.", inferred},
	{"NVRM: GPU at 0000:4e:00.0 has fallen off the bus.", inferred},
	{lostLine + "\nNVRM: GPU 0000:4e:00.0: GPU has fallen off the bus.", lost},
	{lostInThree, inferred},
	{strings.ReplaceAll(lostInThree, "\n", "#012"), inferred},
	{strings.ReplaceAll(lostInThree, "\n", `\x0a`), inferred},
	{strings.ReplaceAll(lostInThree, "\n", "\nusb 1-2: new device\n"), inferred},
	{lostTail, "xid inferred=true xid=79"},
	{unsupported, "unsupported_gpu pci=0000:4e:00"},
	{unsupported + "\n" + lostTail, "unsupported_gpu pci=0000:4e:00; xid inferred=true xid=79"},
	{initFirst + "\n" + initSecond, initFailed},
	{strings.Repeat(initFirst+"\n"+initSecond+"\n", 3), strings.Replace(initFailed, " ", " count=3 ", 1)},
	{initFirst, "init_failed init_code=0x62:0x40:1860 pci=0000:4e:00"},
	{initFirst + "\n" + lostLine + "\n" + initSecond, lost + "; " + initFailed},
	{"NVRM: RmInitAdapter failed! (0x26:0xffff:1200)\nNVRM: rm_init_adapter failed for device bearing minor number 0", "init_failed init_code=0x26:0xffff:1200 minor=0"},
	{"NVRM: RmInitAdapter failed! (0x30:0xffffffff:700)\nNVRM: rm_init_adapter(1) failed", "init_failed init_code=0x30:0xffffffff:700 minor=1"},
	{"NVRM: RmInitAdapter: Cannot initialize GSP firmware RM", ""},
	{"NVRM: GPU0 RmInitAdapter: Cannot initialize GSP firmware RM\n" + initFirst + "\n" + initSecond, initFailed},
	{"NVRM: The NVIDIA probe routine failed for 2 device(s).", "probe_failed devices=2"},
	{
		"NVRM: API mismatch: the client has the version 550.120, but\nNVRM: this kernel module has the version 550.90.07.  Please",
		"version_mismatch client_version=550.120 module_version=550.90.07",
	},
	{
		"NVRM: API mismatch: the client 'the version 1' (pid 77)\nNVRM: has the version 595.60.02, but this kernel module has\nNVRM: the version 595.45.04.  Please make sure that this",
		"version_mismatch client_version=595.60.02 module_version=595.45.04 pid=77 process=the version 1",
	},

	{"nvidia-nvswitch2: SXid (PCI:0000:4e:00.0): 12028, Non-fatal, Link 30 egress non-posted PRIV error (First)", "sxid fatal=false link=30 " + at + "switch=2 sxid=12028"},
	{
		"nvidia-nvswitch1: SXid (PCI:0000:4e:00.0): 20034, Fatal, Link 40 LTSSM Fault Up\n" +
			"nvidia-nvswitch0: SXid (PCI:0000:4d:00.0): 10003, Fatal, unhandled interrupt in handler(12)\n" +
			"nvidia-nvswitch1: SXid (PCI:0000:4e:00.0): 20034, Severity 1 Engine instance 40 Sub-engine instance 00\n" +
			"nvidia-nvswitch1: SXid (PCI:0000:4e:00.0): 20034, Data {0x10000000, 0x00000000}",
		"sxid fatal=true link=40 " + at + "switch=1 sxid=20034; sxid fatal=true pci=0000:4d:00 switch=0 sxid=10003",
	},

	{"NVRM: GPU at PCI:0000:4e:00: GPU-aa11\nNVRM: GPU Board Serial Number: 0123\n" + lostLine, "xid " + at + "serial=0123 uuid=GPU-aa11 xid=79"},
	{"NVRM: GPU 0000:4e:00.0: GPU serial number is 0123.\n" + lostLine, "xid " + at + "serial=0123 xid=79"},
	{"NVRM: GPU2 RPC history (CPU -> GSP):\nNVRM:      0    76   GSP_RM_CONTROL        0x0000000020800000", ""},
	{"NVRM: Rate limiting GSP RPC error prints for GPU at PCI:0000:4e:00 (printing 1 of every 30).  The GPU likely needs to be reset.", ""},
	{"NVRM: nvAssertOkFailedNoLog: Assertion failed: GPU lost from the bus [NV_ERR_GPU_IS_LOST] (0x0000000F)", "lost_assertion"},
	{"NVRM: GPU1 nvCheckOkFailedNoLog: Check failed: Reset required [NV_ERR_RESET_REQUIRED] (0x00000062)", "reset_assertion"},
	{"NVRM: nvAssertFailedNoLog: Assertion failed: (status == NV_OK) || (status == NV_ERR_GPU_IS_LOST) @ rs_client.c:844", ""},
	{"NVRM: GPU 0000:4e:00.0: request_irq() failed (-22)", "init_failed pci=0000:4e:00"},
	{legacy, "unsupported_gpu"},
	{strings.ReplaceAll(legacy, "\n", `\x0a`), "unsupported_gpu"},
	{legacy + "\n" + loading, "unsupported_gpu; driver_loaded devices=1"},
	{legacy + "\nNVRM: No NVIDIA GPU found.\n" + loading, "unsupported_gpu; driver_loaded"},
	{"NVRM: Attempting to remove device 0000:4e:00.0 with non-zero usage count!", ""},
	{"NVRM: loading NVIDIA UNIX Open Kernel Module for x86_64  580.65.06  Release Build", "driver_loaded"},
	{"NVRM: loading NVIDIA UNIX x86_64 Kernel Module  550.90.07", "driver_loaded"},
	{"NVRM: serverControl_ValidateCookie: Unsupported ROUTE_TO_PHYSICAL control 0x20801347 was called on vGPU guest", ""},
	{"r8169 0000:06:00.0 eth1: RTL8168h/8111h, 02:00:00:00:00:02, XID 541, IRQ 99", ""},
	{head, ""},
}

// prefixes are the ways to write a line, with the host that each names.
var prefixes = []struct{ format, host string }{
	{"%s", ""},
	{"[   91.000120] %s", ""},
	{"[21000000.000120] %s", ""},
	{"[Wed Apr  1 07:08:09 2026] %s", ""},
	{"kern  :warn  : [   91.000120] %s", ""},
	{"<4>[   91.000120] %s", ""},
	{"2026-04-01T07:08:09,000120+00:00 %s", ""},
	{"[Apr 1 07:08] %s", ""},
	{"[  +0.000120] %s", ""},
	{"\x1b[32m[   91.000120] \x1b[0m\x1b[1m%s\x1b[0m", ""},
	{`{"pri": 4, "time": 91.00012, "msg": %q},`, ""},
	{"   {\n      \"pri\": 4,\n      \"time\": 91.000120,\n      \"msg\": %q\n   }", ""},
	{`{"_BOOT_ID":"0a","_TRANSPORT":"kernel","SYSLOG_FACILITY":"0","_HOSTNAME":"n7","MESSAGE":%q}`, "n7"},
	{"Apr 01 07:08:09 n7 kernel: %s", "n7"},
	{"Apr 01 07:08:09.000120 n7 kernel: %s", "n7"},
	{"Wed 2026-04-01 07:08:09 UTC n7 kernel: %s", "n7"},
	{"2026-04-01T07:08:09+00:00 n7 kernel: %s", "n7"},
	{"2026-04-01T07:08:09+0000 n7 kernel: %s", "n7"},
	{"[   91.000120] n7 kernel: %s", "n7"},
	{"1775027289.000120 n7 kernel: %s", "n7"},
	{"Apr  1 07:08:09 n7 kernel: [   91.000120] %s", "n7"},
	{"2026-04-01T07:08:09.000120+00:00 n7 kernel: [   91.000120] %s", "n7"},
	{"n7: [   91.000120] %s", "n7"},
	{"kernel: %s", ""},
	{"4,900,91000120,-;%s", ""},
	{"4,900,91000120,c;%s\n SUBSYSTEM=pci", ""},
	{"4,900,91000120,c,caller=T77;%s", ""},
	{"[   91.000120] eth1: link is downn%s", ""},
}

func TestEveryMessageBehindEveryPrefix(t *testing.T) {
	for _, m := range messages {
		for _, p := range prefixes {
			var text string
			for line := range strings.SplitSeq(strings.TrimSuffix(m.text, "\n"), "\n") {
				text += fmt.Sprintf(p.format+"\n", line)
			}
			log := read(t, text)
			if got := describe(t, log.Events, "host"); got != m.want {
				t.Errorf("%s got  %s\nwant %s", text, got, m.want)
			}
			if i := slices.IndexFunc(log.Events, func(e api.Event) bool { return e.Host != p.host }); i >= 0 {
				t.Errorf("%s host %q, want %q", text, log.Events[i].Host, p.host)
			}
		}
	}
}
