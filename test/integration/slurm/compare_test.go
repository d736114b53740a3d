//go:build integration

package slurm

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

func TestCompareReadsSrun(t *testing.T) {
	t.Parallel()
	c := start(t, layout{others: []string{"n2", "n3"}})
	// Each node has one card of its own, which a task finds by the node's name.
	for i, fault := range []string{"", "", "faulty_sms=2"} {
		c.Write(fmt.Sprintf("n%d.scenario", i+1), fmt.Sprintf("gpus 1\ngpu 0 memory=48M uuid=%s %s\n", strings.Repeat(fmt.Sprint(i+1), 32), fault))
	}
	c.script("task-prolog", `echo "export GPUD_SIM_SCENARIO=DIR/$SLURMD_NODENAME.scenario"`)
	c.Env = append(c.Env, "SLURM_TASK_PROLOG="+c.Path("task-prolog"))
	simtest.Check(t, os.Mkdir(c.Path("reports"), 0o755))

	const selftest = " --ntasks-per-node=1 gpud selftest --seed 1 --json"
	for _, test := range []struct {
		line string
		want []string
	}{
		// Without labels, nodes that print at once cannot be told apart, so these take turns.
		{"for node in n1 n2; do srun -w $node" + selftest + "; done | gpud compare -", []string{"healthy: 2 GPUs on 2 nodes", "exit 0"}},
		{"srun -N3 --label" + selftest + " | gpud compare -", []string{"unhealthy: 3 GPUs on 3 nodes", "GPU-33333333", "SM 2", "exit 1"}},
		{"srun -w n1,n2 --output=reports/%N.json" + selftest + " --level quick; gpud compare reports/*.json", []string{"healthy: 2 GPUs on 2 nodes", "exit 0"}},
	} {
		simtest.Holds(t, c.must("sh", "-c", test.line+"; echo exit $?"), test.want...)
	}
}
