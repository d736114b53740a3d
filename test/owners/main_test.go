// Package owners tests who gpud says is on each GPU, who it tells, and what it makes of their faults.
package owners

import (
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/internal/simtest"
)

func TestMain(m *testing.M) { simtest.Main(m) }

const alice, bob = 4000, 4001

// sharedNode has alice's Slurm job on gpu 0, bob's pod on gpu 1, unseen work on gpu 2, and nothing on gpu 3.
func sharedNode(t *testing.T) *simtest.Node {
	n := simtest.Booted(t, "gpu 0 processes=4101:8M", "gpu 1 processes=5230:4M", "gpu 2 utilization=98")
	n.StageProcess(simtest.Process{PID: 4101, Name: "trainer", UID: alice, User: "alice", Age: 3 * time.Hour, SlurmJob: "777001"})
	n.StageProcess(simtest.Process{PID: 5230, Name: "inferer", UID: bob, User: "bobby", Age: time.Hour, Pod: "serve-0", Namespace: "vision", Container: "triton"})
	return n
}

func lacks(t *testing.T, where, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%s holds %q:\n%s", where, part, text)
		}
	}
}
