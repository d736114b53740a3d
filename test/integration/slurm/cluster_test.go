//go:build integration

package slurm

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/internal/simtest"
)

// A cluster is a controller, with the simulated node n1.
type cluster struct {
	*simtest.Node
	t *testing.T
}

// A layout is how a cluster differs from the plainest. DIR stands for its directory.
type layout struct {
	scenario []string
	// gres is the node's Gres=, and gresConf its gres.conf.
	gres, gresConf string
	// detected stands in for AutoDetect, as Slurm's fake_gpus.conf. It lists the minor numbers in NVML's order.
	detected []int
	// conf is added to slurm.conf.
	conf []string
	// others are further nodes.
	others []string
}

const (
	prolog      = "Prolog=DIR/gpud-prolog\nPrologFlags=Alloc\nPrologEpilogTimeout=180"
	epilog      = "Epilog=DIR/gpud-epilog"
	healthCheck = "HealthCheckProgram=DIR/gpud-healthcheck\nHealthCheckInterval=1"
)

func start(t *testing.T, l layout) *cluster {
	t.Helper()
	c := &cluster{simtest.NewNode(t, l.scenario...), t}
	c.Env = append(c.Env, "SLURM_CONF="+c.Path("slurm.conf"))
	c.Boot("first")
	c.installHooks()
	for minor := range 4 {
		simtest.Check(t, os.Symlink(os.DevNull, c.Path(fmt.Sprint("nvidia", minor)))) // Slurm wants a device
	}
	if l.gres == "" {
		l.gres = "gpu:4"
	}
	if l.detected != nil {
		c.detect(l.detected...)
	} else if l.gresConf == "" {
		l.gresConf = "Name=gpu File=DIR/nvidia[0-3]"
	}
	c.put("gres.conf", l.gresConf)

	l.conf = append(l.conf, "GresTypes="+regexp.MustCompile(`:\d+`).ReplaceAllString(l.gres, ""))
	nodes := append([]string{"n1"}, l.others...)
	for _, name := range nodes {
		l.conf = append(l.conf, fmt.Sprintf("NodeName=%s NodeHostname=localhost NodeAddr=127.0.0.1 Port=%d CPUs=4 Gres=%s", name, simtest.FreeAddress(t).Port, l.gres))
	}
	c.put("slurm.conf", fmt.Sprintf(slurmConf, simtest.FreeAddress(t).Port, strings.Join(l.conf, "\n")))
	c.Start(simtest.Program(t, "slurmctld"), "-D", "-c")
	simtest.Eventually(t, "the controller answers", func() bool { return strings.Contains(c.try("scontrol", "ping"), "UP") })
	for _, name := range nodes {
		c.Start(simtest.Program(t, "slurmd"), "-D", "-N", name)
	}
	simtest.Eventually(t, "the nodes have registered", func() bool {
		return strings.Count(c.try("scontrol", "show", "nodes"), "Version=") == len(nodes)
	})
	t.Cleanup(func() {
		c.try("scancel", "--user=root")
		simtest.Eventually(t, "all jobs have ended", func() bool { return c.try("squeue", "-h") == "" })
		if t.Failed() {
			t.Log("syslog:\n" + c.Read("syslog"))
		}
	})
	return c
}

const slurmConf = `ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=%d
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/none
CredType=cred/none
SlurmUser=root
ProctrackType=proctrack/pgid
MailProg=/bin/true
StateSaveLocation=DIR/controller
SlurmctldPidFile=DIR/slurmctld.pid
SlurmdSpoolDir=DIR/spool-%%n
SlurmdPidFile=DIR/slurmd-%%n.pid
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
%s
PartitionName=all Nodes=ALL Default=YES`

func (c *cluster) put(name, text string) {
	c.Write(name, strings.ReplaceAll(text, "DIR", c.Dir)+"\n")
}

func (c *cluster) script(name, text string) {
	c.put(name, "#!/bin/sh\n"+text)
	simtest.Check(c.t, os.Chmod(c.Path(name), 0o755))
}

// installHooks wraps each hook, to name its settings and to count its runs. The rest of its environment is Slurm's.
func (c *cluster) installHooks() {
	root, err := simtest.Root()
	simtest.Check(c.t, err)
	for _, hook := range []string{"gpud-prolog", "gpud-epilog", "gpud-healthcheck"} {
		c.script(hook, fmt.Sprintf("GPUD_SLURM_CONFIG=DIR/hooks.conf %q\nstatus=$?\necho %s >>DIR/runs\nexit $status", filepath.Join(root, "deploy/slurm", hook), hook))
	}
	c.script("bin/logger", `echo "$*" >>DIR/syslog`)
	c.configure()
}

// configure replaces the hooks' settings.
func (c *cluster) configure(settings ...string) {
	lines := []string{"GPUD=" + simtest.Binary(), "RUN_DIR=" + c.Path("run"), "PATH=" + c.Path("bin"), "EPILOG_LEVEL=quick"}
	for _, entry := range c.Env {
		if key, value, _ := strings.Cut(entry, "="); key == "SLURM_CONF" || key == "LD_LIBRARY_PATH" || strings.HasPrefix(key, "GPUD_") {
			lines = append(lines, fmt.Sprintf("%s=%q", key, value))
		}
	}
	c.Write("hooks.conf", strings.Join(append(lines, settings...), "\n"))
}

func (c *cluster) detect(minors ...int) {
	var lines []string
	for i, minor := range minors {
		links := slices.Repeat([]string{"0"}, len(minors))
		links[i] = "-1"
		lines = append(lines, fmt.Sprintf("sim|4|0-3|%s|DIR/nvidia%d", strings.Join(links, ","), minor))
	}
	c.put("fake_gpus.conf", strings.Join(lines, "\n"))
}

func (c *cluster) command(name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, simtest.Program(c.t, name), args...)
	cmd.Env, cmd.Dir = c.Env, c.Dir
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (c *cluster) try(name string, args ...string) string {
	out, _ := c.command(name, args...)
	return out
}

func (c *cluster) must(name string, args ...string) string {
	c.t.Helper()
	out, err := c.command(name, args...)
	if err != nil {
		c.t.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
	return out
}

// submit queues a job, which leaves a file when it starts, and lasts until it is ended.
func (c *cluster) submit(flags ...string) (id string) {
	c.t.Helper()
	return c.must("sbatch", append(flags, "--parsable", "--output=/dev/null", "--wrap=touch started-$SLURM_JOB_ID; exec sleep 300")...)
}

func (c *cluster) hasStarted(id string) bool {
	_, err := os.Stat(c.Path("started-" + id))
	return err == nil
}

// run returns once a new job has started, and forgets the driver calls made before it was queued.
func (c *cluster) run(flags ...string) (id string) {
	c.t.Helper()
	c.Write("calls", "")
	id = c.submit(flags...)
	simtest.Eventually(c.t, "the job has started", func() bool { return c.hasStarted(id) || c.reason() != "" })
	simtest.Equal(c.t, "the drain reason", c.reason(), "")
	return id
}

// refuse demands that a new job never starts, and returns the reason for which the node was drained.
func (c *cluster) refuse(flags ...string) (reason string) {
	c.t.Helper()
	c.Write("calls", "")
	id := c.submit(flags...)
	simtest.Eventually(c.t, "the job is back in the queue", func() bool {
		return c.hasStarted(id) || c.reason() != "" && c.try("squeue", "-h", "-j", id, "-o", "%T") == "PENDING"
	})
	simtest.Equal(c.t, "the job started", c.hasStarted(id), false)
	simtest.Holds(c.t, c.must("sinfo", "-h", "-o", "%T"), "drain")
	c.end(id)
	return c.reason()
}

func (c *cluster) end(id string) {
	c.t.Helper()
	c.must("scancel", id)
	simtest.Eventually(c.t, "the job has ended", func() bool { return c.try("squeue", "-h", "-j", id) == "" })
}

func (c *cluster) reason() string {
	return strings.TrimSuffix(c.must("sinfo", "-h", "-n", "n1", "-o", "%E"), "none")
}

func (c *cluster) update(settings ...string) {
	c.t.Helper()
	c.must("scontrol", append([]string{"update", "NodeName=n1"}, settings...)...)
}

// checkHealth runs the health check at once, with all the environment that slurmd gives it.
func (c *cluster) checkHealth() (reason string) {
	c.try("env", "-i", "SLURMD_NODENAME=n1", c.Path("gpud-healthcheck"))
	return c.reason()
}

// touched lists the GPUs, by NVML's index, on which a context was made.
func (c *cluster) touched() string {
	var gpus []string
	for _, match := range regexp.MustCompile(`(?m)^cu(?:DevicePrimaryCtxRetain|CtxCreate|LaunchKernel)\S* gpu=(\d+)`).FindAllStringSubmatch(c.Read("calls"), -1) {
		gpus = append(gpus, match[1])
	}
	slices.Sort(gpus)
	return strings.Join(slices.Compact(gpus), ",")
}
