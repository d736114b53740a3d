package kernlog

import (
	"fmt"
	"strings"
	"testing"
)

const (
	oops     = "Oops: 0000 [#1] SMP NOPTI\nCPU: 3 PID: 77 Comm: fit Tainted: P\n"
	inDriver = "RIP: 0010:_nv012345rm+0x48/0x3a0 [nvidia]"
)

func TestOopses(t *testing.T) {
	const crashed = "driver_crashed"
	for text, want := range map[string]string{
		oops + inDriver + "\n---[ end trace 0 ]---\n" + inDriver:                                       crashed,
		"kernel BUG at uvm_mmu.c:10!\n" + inDriver:                                                     crashed,
		"general protection fault, probably for address 0xdead: 0000 [#2] SMP\n" + inDriver:            crashed,
		oops + "RIP: 0010:[<ffffffffa0012345>]  [<ffffffffa0012345>] _nv01rm+0x1/0x2 [nvidia]":         crashed,
		"Internal error: Oops: 0000000096000004 [#1] SMP\npc : uvm_free+0x10/0x40 [nvidia_uvm 0a1b2c]": crashed,
		inDriver: "doubtful_line",

		oops + "RIP: 0010:0x0\nModules linked in: nvidia(POE)\n" + inDriver:                   "",
		oops + "RIP: 0010:read+0x1/0x2 [nvidia_wmi_ec_backlight]":                             "",
		oops + "RIP: [41]: segfault at 0 ip 401000 sp 7ffc0 error 4 in a [nvidia]":            "",
		"WARNING: CPU: 3 PID: 77 at nv.c:10 nv_open+0x1/0x2 [nvidia]\n" + inDriver:            "",
		"watchdog: BUG: soft lockup - CPU#3 stuck for 22s! [fit:77]\n" + inDriver:             "",
		"NMI backtrace for cpu 3\nCPU: 3 PID: 77 Comm: fit Tainted: P 6.8.0 #51\n" + inDriver: "",
	} {
		for _, p := range prefixes[:len(prefixes)-1] { // an oops begins a line of its own
			var log strings.Builder
			for line := range strings.SplitSeq(text, "\n") {
				fmt.Fprintf(&log, p.format+"\n", line)
			}
			if got := describe(t, read(t, log.String()).Events, "host"); got != want {
				t.Errorf("%s got %q, want %q", &log, got, want)
			}
		}
	}
}

func TestAProgramsOopsIsNone(t *testing.T) {
	for _, start := range []string{"Apr  1 07:08:09 n7 me[12]: ", "    "} {
		text := "Apr  1 07:08:09 n7 me[12]: hello\n" + start + strings.ReplaceAll(oops+inDriver, "\n", "\n"+start)
		if got := describe(t, read(t, text).Events); got != "" {
			t.Errorf("%s\n got %s", text, got)
		}
	}
}

func TestAnOopsMaySpanTheCursor(t *testing.T) {
	stage(t, "4,0,1,-;Oops: 0000 [#1] SMP\n4,1,1,-;"+inDriver+"\n")
	if batch, err := ReadOnce(Cursor{"b", 1}); err != nil || describe(t, batch.Events) != "driver_crashed" {
		t.Errorf("%+v, %v", batch, err)
	}
}
