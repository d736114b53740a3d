package explain_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

func TestTestsAndJobsSayThatTheLogWasNotRead(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1")
	expect := func(when string, isSaid bool) {
		t.Helper()
		for _, args := range [][]string{{"selftest", "--only", "kldiv"}, {"run", "--", "true"}, {"select"}} {
			r := n.Run(args...)
			simtest.Equal(t, fmt.Sprint(args, " exits ", when), r.Exit, 0)
			simtest.Equal(t, fmt.Sprint(args, " says so ", when), strings.Contains(r.Stdout+r.Stderr, "faults in the kernel log (cannot open"), isSaid)
		}
	}
	n.Serve()
	simtest.Check(t, os.Remove(n.Path("host/dev/kmsg")))
	expect("beside a daemon that has the log open", false)
	n.StopDaemon(syscall.SIGTERM)
	expect("with no daemon", true)
	n.Serve()
	expect("beside a daemon that cannot open it", true)
}
