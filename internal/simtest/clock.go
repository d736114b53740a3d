package simtest

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// SetLimits passes shorter time limits to the node's commands, as in "retry=10ms". Package limits names them.
func (n *Node) SetLimits(limits string) {
	n.Env = append(n.Env, "GPUD_TEST_LIMITS="+limits)
}

// FastForward moves on the clock by which one of gpud's children is supervised, and no other's.
func FastForward(pid int, by time.Duration) error {
	pipe, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/3", pid), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { _ = pipe.Close() }()
	_, err = fmt.Fprintf(pipe, "{\"FastForward\":%d}\n", by)
	return err
}

// FastForwardHangs lets a minute pass at once for each child that hangs in the simulator from
// now on. Unlike a short limit, that cannot make a sound GPU look hung on a loaded machine.
func (n *Node) FastForwardHangs() {
	done := make(chan struct{})
	n.T.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for seen := 0; n.T.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
			for _, line := range n.Calls("hang ")[seen:] {
				var gpu, pid int
				var call string
				if _, err := fmt.Sscanf(line, "hang gpu=%d pid=%d %s", &gpu, &pid, &call); err != nil {
					break // it is still being written
				}
				seen++
				if stopsChild(pid, call) {
					_ = FastForward(pid, time.Minute) // it may have been killed meanwhile
				}
			}
		}
	}()
}

// stopsChild reports whether a hang in this call leaves the child silent. A sensor waits
// for Xids in a thread of its own, and a test calls NVML beside its work.
func stopsChild(pid int, call string) bool {
	commandLine, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	role, isChild := strings.CutPrefix(string(commandLine), "gpud\x00__child\x00")
	if !isChild || !strings.HasPrefix(call, "nvml") {
		return isChild
	}
	return call != "nvmlEventSetWait_v2" && (role == "sensor\x00" || role == "topology\x00")
}
