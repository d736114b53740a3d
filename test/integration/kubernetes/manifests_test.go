//go:build integration

package kubernetes

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/internal/simtest"
)

const gpuResource = "nvidia.com/gpu"

// detector has the names that node-problem-detector's own DaemonSet has.
const detector = `{"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "node-problem-detector"}, "spec": {
	"selector": {"matchLabels": {"app": "npd"}},
	"template": {"metadata": {"labels": {"app": "npd"}}, "spec": {"containers": [{"name": "node-problem-detector", "image": "localhost/npd"}]}}}}`

func TestManifests(t *testing.T) {
	c := start(t)
	c.must(t, "", "apply", "--validate=strict", "-f", pathOf(t, "daemonset.yaml"))
	c.must(t, "", "apply", "--validate=strict", "-n", "restricted", "-f", pathOf(t, "job.yaml"))
	c.must(t, detector, "create", "-n", "kube-system", "-f-")
	c.must(t, "", "create", "configmap", "gpud-npd-plugin", "-n", "kube-system", "--from-file", pathOf(t, "npd-plugin.json"))
	c.must(t, "", "patch", "daemonset", "node-problem-detector", "-n", "kube-system", "--patch-file", pathOf(t, "npd-patch.yaml"))
	daemon, job := c.specOf(t, "gpud", "daemonset/gpud"), c.specOf(t, "restricted", "job/train")
	npd := c.specOf(t, "kube-system", "daemonset/node-problem-detector")

	t.Run("pods are admitted", func(t *testing.T) {
		for namespace, spec := range map[string]string{"gpud": daemon, "restricted": job, "kube-system": npd} {
			if out, err := c.admit(t, namespace, spec); err != nil {
				t.Errorf("in %s: %s", namespace, out)
			}
		}
		out, _ := c.admit(t, "restricted", daemon)
		simtest.Holds(t, out, "violates PodSecurity")
	})
	t.Run("broken ones are refused", func(t *testing.T) {
		for _, slip := range [][3]string{
			{"livenessProbe", "livenesProbe", "unknown field"},
			{"{name: kmsg, mountPath", "{name: log, mountPath", `Not found: "log"`},
		} {
			out, err := c.kubectl(t, strings.Replace(textOf(t, "daemonset.yaml"), slip[0], slip[1], 1), "apply", "--validate=strict", "--dry-run=server", "-f-")
			simtest.Equal(t, "refused", err != nil, true)
			simtest.Holds(t, out, slip[2])
		}
	})
	t.Run("the daemon lives with a dead GPU", func(t *testing.T) { testDaemon(t, decode[pod](t, daemon)) })
	t.Run("the plugin gives each verdict", func(t *testing.T) { testPlugin(t, decode[pod](t, daemon), decode[pod](t, npd)) })
	t.Run("the init container tests its own GPUs", func(t *testing.T) { testInit(t, decode[pod](t, job)) })
	t.Run("the daemon sees every process", func(t *testing.T) { simtest.Equal(t, "hostPID", decode[pod](t, daemon).HostPID, true) })
	t.Run("the daemon makes way for the operator", func(t *testing.T) { testOperatorLabels(t, c) })
	t.Run("the daemon needs no RuntimeClass with NRI", func(t *testing.T) { testNRI(t, c) })
}

// serve starts the DaemonSet's container on loopback, and returns once its liveness probe passes.
func serve(t *testing.T, n *simtest.Node, p pod) (daemon *exec.Cmd, isAlive func() bool) {
	t.Helper()
	c, address := p.Containers[0], simtest.FreeAddress(t).String()
	simtest.Equal(t, "the probe's port", c.LivenessProbe.HTTPGet.Port, c.Ports[0].Name)
	args, at := slices.Clone(c.Args), slices.Index(c.Args, fmt.Sprint(":", c.Ports[0].ContainerPort))
	if at < 0 {
		t.Fatalf("%q do not name the container's port", args)
	}
	args[at] = address
	n.Boot("first")
	simtest.Check(t, os.MkdirAll(n.Path("host/run/gpud"), 0o755))
	p.enter(t, n, c)
	daemon, isAlive = n.Start(simtest.Binary(), args...), func() bool {
		answer, err := (&http.Client{Timeout: 5 * time.Second}).Get("http://" + address + c.LivenessProbe.HTTPGet.Path)
		return err == nil && answer.Body.Close() == nil && answer.StatusCode == http.StatusOK
	}
	simtest.Eventually(t, "the probe passes", isAlive)
	return daemon, isAlive
}

func testDaemon(t *testing.T, p pod) {
	resources := p.Containers[0].Resources
	simtest.Equal(t, "GPUs taken", resources.Limits[gpuResource]+resources.Requests[gpuResource], "")
	n := simtest.NewNode(t)
	n.Write("gpud.toml", "dcgm_metrics = true")
	daemon, isAlive := serve(t, n, p)
	simtest.Eventually(t, "the node is healthy", func() bool { return strings.Contains(n.Run("status").Stdout, "healthy: 4 GPUs") })
	time.Sleep(3 * time.Second) // a scheduled test would start at the first samples
	answer, err := http.Get("http://" + daemon.Args[slices.Index(daemon.Args, "--metrics-address")+1] + "/metrics")
	simtest.Check(t, err)
	defer func() { _ = answer.Body.Close() }()
	metrics, err := io.ReadAll(answer.Body)
	simtest.Check(t, err)
	simtest.Holds(t, string(metrics), `Hostname="node7"`)

	n.SetScenario("call nvmlDevice* gpu=2 return=15")
	n.Printk(simtest.Xid(2, 79))
	simtest.Eventually(t, "the log's Xid is seen", func() bool { return strings.Contains(n.Run("events").Stdout, "79") })
	n.Expect(1, "gpu 2", "status")
	simtest.Equal(t, "the probe passes", isAlive(), true)
	simtest.Equal(t, "kernels run unasked", len(n.Calls("cuLaunchKernel")), 0)
}

func testPlugin(t *testing.T, daemonPod, npd pod) {
	plugin := decode[struct {
		PluginConfig struct {
			Timeout         string
			MaxOutputLength int `json:"max_output_length"`
		}
		Conditions []struct{ Type string }
		Rules      []struct {
			Condition, Path string
			Args            []string
		}
	}](t, textOf(t, "npd-plugin.json"))
	rule := plugin.Rules[0]
	simtest.Equal(t, "the rule's condition", rule.Condition, plugin.Conditions[0].Type)
	limit, err := time.ParseDuration(plugin.PluginConfig.Timeout)
	simtest.Check(t, err)
	own, err := time.ParseDuration(rule.Args[slices.Index(rule.Args, "--timeout")+1])
	simtest.Check(t, err)
	simtest.Equal(t, "gpud gives up before it is killed", own < limit, true)

	n := simtest.NewNode(t)
	daemon, _ := serve(t, n, daemonPod)
	install := npd.InitContainers[0]
	binary := npd.place(t, n, install, install.Command[2])
	simtest.Check(t, os.MkdirAll(filepath.Dir(binary), 0o755))
	simtest.Check(t, exec.Command(install.Command[0], simtest.Binary(), binary).Run())
	line := append([]string{rule.Path}, rule.Args...)
	for i, word := range line {
		if filepath.IsAbs(word) {
			line[i] = npd.place(t, n, npd.Containers[0], word)
		}
	}

	// The detector's pod has no GPU. It takes 0 for no problem, 1 for a problem, and all else for unknown.
	n.Write("no-driver", "call nvmlInit* return=9\ncall cuInit return=100\n")
	expect := func(exit int, start string) {
		t.Helper()
		var message []byte
		simtest.Eventually(t, fmt.Sprintf("the plugin exits %d with %q", exit, start), func() bool {
			cmd := exec.Command(line[0], line[1:]...)
			cmd.Env = append(simtest.Environment(n.Path("detector")), "GPUD_SIM_SCENARIO="+n.Path("no-driver"))
			message, _ = cmd.Output()
			return cmd.ProcessState.ExitCode() == exit && strings.HasPrefix(string(message), start)
		})
		simtest.Equal(t, "the message fits", len(message) <= plugin.PluginConfig.MaxOutputLength, true)
	}
	expect(0, "gpud healthy: 4 GPUs")
	n.Printk(simtest.Xid(0, 63))
	expect(0, "gpud degraded: gpu 0")
	n.Printk(simtest.Xid(1, 64))
	expect(1, "gpud unhealthy: gpu 1")
	simtest.Freeze(t, daemon.Process)
	expect(3, "gpud unknown")
	simtest.Check(t, daemon.Process.Kill())
	expect(3, "gpud unknown")
}

func testInit(t *testing.T, p pod) {
	c := p.InitContainers[0]
	count := p.Containers[0].Resources.Limits[gpuResource]
	simtest.Equal(t, "GPUs tested", c.Resources.Limits[gpuResource], count)
	simtest.Equal(t, "GPUs expected", c.Args[slices.Index(c.Args, "--expect-gpus")+1], count)
	for _, v := range c.Env {
		simtest.Equal(t, v.Name+" widens the container's view", strings.HasPrefix(v.Name, "NVIDIA_") || v.Name == "GPUD_HOST_ROOT", false)
	}

	// The pod has GPUs 1 and 2. The others are closed to it, and one of them is bad.
	others := []string{"gpu 0 faulty_sms=1", "call nvmlDeviceGetHandleByIndex_v2 gpu=0 return=4", "call nvmlDeviceGetHandleByIndex_v2 gpu=3 return=4"}
	n := simtest.NewNode(t, others...)
	p.enter(t, n, c)
	n.Expect(0, "healthy", c.Args...)
	for gpu, isOwn := range []bool{false, true, true, false} {
		simtest.Equal(t, fmt.Sprint("kernels ran on gpu ", gpu), len(n.Calls(fmt.Sprint("cuLaunchKernel gpu=", gpu))) > 0, isOwn)
	}
	n.SetScenario(append(others, "gpu 2 faulty_sms=3")...)
	n.Expect(1, "SM 3", c.Args...)
	n.SetScenario("gpus 1")
	n.Expect(1, "of the 2 expected", c.Args...)
}
