package owners

import (
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

const (
	alices = "trainer (pid 4101, user alice, job 777001)"
	bobs   = "inferer (pid 5230, user bobby, pod vision/serve-0, container triton)"
)

var secrets = []string{"trainer", "alice", "777001", "inferer", "bobby", "serve-0", "vision", "triton"}

func checkStatus(t *testing.T, n *simtest.Node) {
	t.Helper()
	text := n.Expect(0, "", "status")
	simtest.Holds(t, text, "gpu 0: "+alices+", 8 MiB, started 3 h ago", "gpu 1: "+bobs, "gpu 2: by a process that cannot be seen")
	var users []string
	for line := range strings.Lines(text) {
		if strings.Contains(line, "Simulated GPU") {
			words := strings.Fields(line)
			users = append(users, words[len(words)-1])
		}
	}
	simtest.Equal(t, "used by", strings.Join(users, " "), "alice bobby someone -")
}

func TestCommandsNameOwners(t *testing.T) {
	t.Parallel()
	n := sharedNode(t)
	n.Expect(3, "in use by "+alices, "selftest", "--gpu", "0")
	n.Expect(3, "in use by "+bobs, "select", "--count", "4")
	n.Expect(125, "in use by "+alices, "run", "--count", "4", "--", "true")
	checkStatus(t, n)

	n.Serve("--dcgm-metrics")
	checkStatus(t, n)
	simtest.Holds(t, n.Get("/metrics"),
		`gpud_gpu_owner_info{gpu="0",slurm_job="777001",user="alice",uuid=`,
		`gpud_gpu_owner_info{container="triton",gpu="1",namespace="vision",pod="serve-0",user="bobby",uuid=`,
		`modelName="Simulated GPU",namespace="vision",pci_bus_id="00000000:2B:00.0",pod="serve-0"} 41`)

	whole := n.Run("report", "--json", "--test", "--gpu", "0,1", "--duration", "1s").Stdout
	simtest.Holds(t, whole, secrets...)
	n.Write("whole.json", whole)
	redacted := n.Run("report", "--json", "--redact", "whole.json").Stdout
	simtest.Holds(t, redacted, "in use by [redacted] (pid 4101, user [redacted], job [redacted])")
	lacks(t, "the redacted report", redacted, secrets...)

	n.StageProcess(simtest.Process{PID: 4101, Name: "trainer", UID: bob})
	n.AwaitSample(0, "has the reused pid's new owner", func(s api.Sample) bool { return s.Processes.Value[0].Owner == api.Owner{User: "bobby"} })
}

func TestOthersSeeNoMoreThanTheHostShows(t *testing.T) {
	t.Parallel()
	const procGroup = 300
	n := sharedNode(t)
	asAlice := n.As(alice)
	address := simtest.FreeAddress(t).String()
	n.Serve("--dcgm-metrics", "--metrics-address", address)
	port := func() string {
		_, text := simtest.Ask(simtest.HTTPClient(func() (net.Conn, error) { return net.Dial("tcp", address) }), http.MethodGet, "/metrics", "")
		simtest.Holds(t, text, "gpud_gpu_info")
		return text
	}
	simtest.Holds(t, asAlice.Expect(0, "", "status"), alices, bobs)
	simtest.Holds(t, port(), "serve-0")

	for _, dir := range []string{"pods", "containers"} {
		simtest.Check(t, os.Chmod(n.Path("host/var/log/"+dir), 0o750))
	}
	simtest.Eventually(t, "the port hides pods", func() bool { return !strings.Contains(port(), "serve-0") })
	lacks(t, "the port", port(), "vision", "triton")
	simtest.Holds(t, asAlice.Expect(0, "", "status"), alices, "inferer (pid 5230, user bobby)")

	n.MountProc("gid=300,hidepid=invisible")
	simtest.Eventually(t, "the port hides users", func() bool { return !strings.Contains(port(), "bobby") })
	lacks(t, "the port", port(), secrets...)
	n.Printk(simtest.Xid(0, 31), "NVRM: Xid (PCI:"+simtest.Slot(1)+"): 31, pid=5230, name=inferer, Ch 00000008")
	n.AwaitFindings(api.Healthy, "0:xid_31 1:xid_31")
	for _, command := range []string{"status", "events"} {
		text := asAlice.Expect(0, "", command, "--json")
		simtest.Holds(t, text, "pid=5230, name=")
		lacks(t, "alice's "+command, text, secrets[3:]...)
	}
	simtest.Holds(t, n.Read("state/findings.json"), "pid=5230, name=")
	lacks(t, "findings.json", n.Read("state/findings.json"), secrets...)
	simtest.Holds(t, asAlice.Expect(0, "", "status"), alices)
	simtest.Holds(t, n.As(alice, procGroup).Expect(0, "", "status"), "inferer (pid 5230, user bobby)")
	simtest.Holds(t, n.Expect(0, "", "status"), bobs)
}

func TestANameThatHangsStallsNoSample(t *testing.T) {
	t.Parallel()
	n := sharedNode(t)
	passwd := n.Path("host/etc/passwd")
	simtest.Check(t, os.Remove(passwd))
	simtest.Check(t, syscall.Mkfifo(passwd, 0o644))
	n.Expect(3, "trainer (pid 4101, user 4000, job 777001)", "selftest", "--gpu", "0")
	n.Serve()
	h := n.AwaitPolls(2)
	simtest.Equal(t, "verdict", h.Verdict, api.Healthy)
	simtest.Equal(t, "owner", h.GPUs[0].Processes[0].Owner, api.Owner{User: "4000", SlurmJob: "777001"})

	simtest.Check(t, os.WriteFile(passwd, []byte("alice:x:4000:4000::/:/bin/sh\n"), 0))
	n.AwaitSample(0, "has the name", func(s api.Sample) bool { return s.Processes.Value[0].User == "alice" })
}
