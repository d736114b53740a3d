package endurance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

// quotations are lines of the kernel's own that hold a name of a user's choice: 15 bytes of a process's, or a file's.
func quotations() (lines []string) {
	const sxid = "SXid (PCI:0000:4e:00.0): 12020, Fatal, x"
	for _, process := range []string{"a.out", "NVRM: ", "NVRM: Xid (", "NVRM: Xid ():8,", "SXid ():12020,", "SXid (PCI:):1,", "nvidia-nvswitch"} {
		lines = append(lines, process+" invoked oom-killer: gfp_mask=0xcc0(GFP_KERNEL), order=0", "Out of memory: Killed process 41 ("+process+") total-vm:9kB")
		for _, file := range []string{"a.out", simtest.Xid(0, 79), sxid, "NVRM: loading NVIDIA UNIX x86_64 Kernel Module"} {
			lines = append(lines,
				process+"[41]: segfault at 0 ip 401000 sp 7ffc0 error 4 in "+file+"[401000+1000]",
				"traps: "+process+"[41] trap invalid opcode ip:401000 sp:7ffc0 error:0 in "+file+"[401000+1000]")
		}
	}
	return lines
}

func TestUserPlantsNoXidInTheKernelLog(t *testing.T) {
	t.Parallel()
	n := newNode(t, "gpus 1")
	var written strings.Builder
	for ; n.Sequence < 23; n.Sequence++ { // each facility that a program can write
		fmt.Fprintf(&written, "%d,%d,5,-;%s\n", 8*(n.Sequence+1)+4, n.Sequence, simtest.Xid(0, 79))
	}
	n.Write("host/dev/kmsg", written.String())
	n.Printk(quotations()...)
	// A real Xid of a job counts, whatever the job is called.
	for _, name := range []string{"NVRM: Xid ():8,", `\x0aSXid ():12020,`, "a[1]"} {
		n.Printk(strings.Replace(simtest.Xid(0, 31), "trainer", name, 1))
	}
	simtest.Equal(t, "with no daemon", fmt.Sprint(standing(simtest.RunJSON[api.Health](n, 0, "status"))), "[xid_31]")
	n.Serve()
	count := 0
	for _, e := range n.Events() {
		simtest.Equal(t, e.Message, e.Xid.Value, 31)
		count += e.Count
	}
	simtest.Equal(t, "the job's Xids", count, 3)
}

func TestUserPlantsNoXidInASavedSyslog(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	lost, log := simtest.Xid(0, 79), ""
	for _, format := range []string{"me: %s", "me[41]: %s", "me[41]: kernel: %s", "me[41]: hello#012Apr  1 07:08:09 n7 kernel: %s", "me[41]: hello\n    %s"} {
		log += "Apr  1 07:08:09 n7 " + fmt.Sprintf(format, lost) + "\n"
	}
	for _, line := range quotations() {
		log += "Apr  1 07:08:09 n7 kernel: [ 5.1] " + line + "\n"
	}
	n.Write("syslog", log+"Apr  1 07:08:10 n7 kernel: "+simtest.Xid(0, 31)+"\n")
	if out := n.Expect(0, "Xid 31", "explain", "syslog"); !strings.Contains(out, "healthy: 1 finding in") {
		t.Error(out)
	}
}
