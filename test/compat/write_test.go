package compat

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/status/history"
)

var newFolder = flag.String("write", "", "have this build write its stored files to new folders of this name under testdata")

// /proc/self/cwd is the test node's directory, wherever that is.
const everySetting = `socket = "/proc/self/cwd/gpud.sock"
state_dir = "/proc/self/cwd/state"
baseline = "/proc/self/cwd/state/baseline.json"
poll_interval = "100ms"
admin_group = "4000"
log_level = "warn"
expect_gpus = 3
expect_nvlinks = 0
expect_network_ports = 2
ignore_devices = ["mlx5_[2-3]", "a4:00"]
driver_check_interval = "10m"
selftest_interval = "off"
selftest_idle = "1m"
selftest_level = "standard"
on_verdict_change = ["/bin/true", "gpus"]
metrics_address = "off"
dcgm_metrics = true
[xid_severity]
63 = "critical"
[finding_severity]
network_ports_missing = "info"
`

var soundNode = []string{"gpus 3", "gpu * memory=16M nvlinks=1,1 nvlink_group=0"}

// A fixtureWriter takes one node through a life that leaves something in as many stored fields as it can.
type fixtureWriter struct {
	*simtest.Node
	scenario []string
}

// TestWriteFixtures takes three minutes. Reports hold the host's name, so run it under another:
//
//	unshare --map-root-user --uts sh -c 'hostname node1 && go test ./test/compat -run WriteFixtures -write NAME'
func TestWriteFixtures(t *testing.T) {
	if *newFolder == "" {
		t.Skip("it runs only with -write")
	}
	for field := range reflect.TypeFor[config.Settings]().Fields() {
		simtest.Holds(t, everySetting, field.Tag.Get("toml"))
	}
	w := &fixtureWriter{Node: simtest.Booted(t, soundNode...), scenario: soundNode}
	for i := range 3 {
		w.PlugBehind(simtest.Slot(i)+".0", simtest.Port{Speed: 32, Width: 16})
		w.PlugAdapter(simtest.Adapter{Name: fmt.Sprint("mlx5_", i), PCI: fmt.Sprintf("0000:a%d:00.0", i)})
	}
	w.Write(simtest.PortDir("mlx5_0")+"/counters/symbol_error", "0")
	w.Write(simtest.PortDir("mlx5_1")+"/counters/link_downed", "0")
	w.SetAER("0000:a0:00.0", 0, 0, 0)
	w.SetDIMM(0, "A1", 0, 0)
	w.save("stored/baseline.json", 0, "selftest", "--seed", "1")
	w.Write("state/baseline.json", w.Read("stored/baseline.json"))
	w.Write("gpud.toml", everySetting)

	w.runJobs()
	time.Sleep(2 * time.Minute) // why looks this far past a job's end, and its answers must not change later
	w.runTests()
	w.takeLeases()
	w.stageFaults()
	w.StopDaemon(syscall.SIGTERM)
	w.keepDaemonsFiles()
	w.keepSharedFiles()

	for _, kind := range []string{"stored", "shared", "recorder", "leases"} {
		simtest.Check(t, os.CopyFS(filepath.Join("testdata", kind, *newFolder), os.DirFS(w.Path(kind)))) // it overwrites nothing
	}
}

func (w *fixtureWriter) change(lines ...string) {
	w.SetScenario(slices.Concat(w.scenario, lines)...)
}

func (w *fixtureWriter) save(name string, exit int, args ...string) {
	w.T.Helper()
	w.Write(name, w.Expect(exit, "{", append(args, "--json")...))
}

func (w *fixtureWriter) saveValue(name string, value any) {
	text, err := json.Marshal(value)
	simtest.Check(w.T, err)
	w.Write(name, string(text)+"\n")
}

func (w *fixtureWriter) keep(folder string, patterns ...string) {
	for _, pattern := range patterns {
		paths, err := filepath.Glob(w.Path(pattern))
		if err != nil || paths == nil {
			w.T.Fatalf("there is no %s (%v)", pattern, err)
		}
		for _, path := range paths {
			w.Write(filepath.Join(folder, filepath.Base(path)), read(w.T, path))
		}
	}
}

func (w *fixtureWriter) awaitFindings(codes ...string) {
	w.T.Helper()
	w.AwaitHealth(fmt.Sprint(codes, " stand"), func(h api.Health) bool {
		return !slices.ContainsFunc(codes, func(code string) bool { return !strings.Contains(simtest.Findings(h), code) })
	})
}

// runJobs has job 4410 run while the host hides processes, and job 4411 die of a fault beside a pod.
func (w *fixtureWriter) runJobs() {
	run := func(scenario []string, lastWords ...string) {
		w.Serve()
		recorded := len(recordIn(w.Path("state")).Intervals)
		w.change(scenario...)
		simtest.Eventually(w.T, "an interval is recorded", func() bool { return len(recordIn(w.Path("state")).Intervals) > recorded })
		w.Printk(lastWords...)
		w.AwaitPolls(2)
		w.change()
		w.AwaitPolls(2)
	}
	w.StageProcess(simtest.Process{PID: 4100, Name: "solver", UID: 4001, User: "user1", SlurmJob: "4410"})
	w.StageProcess(simtest.Process{PID: 4101, Name: "trainer", UID: 4002, User: "user2", SlurmJob: "4411"})
	w.StageProcess(simtest.Process{PID: 4102, Name: "server", UID: 4003, Pod: "serve-0", Namespace: "models"})
	w.MountProc("hidepid=invisible")
	run([]string{"gpu 0 processes=4100:1M utilization=90"})
	w.StopDaemon(syscall.SIGTERM)
	w.MountProc("hidepid=off")
	run([]string{"gpu 1 processes=4101:1M utilization=90 sm_activity=80 clock_reasons=4", "gpu 2 processes=4102:1M"},
		"NVRM: Xid (PCI:"+simtest.Slot(1)+"): 13, pid='<unknown>', name=<unknown>, Graphics SM Warp Exception on (GPC 2, TPC 3, SM 1): Illegal Instruction Encoding",
		simtest.Xid(1, 43))
}

// runTests runs enough of them to give each card a usual speed.
func (w *fixtureWriter) runTests() {
	w.save("stored/peers.json", 0, "selftest", "--seed", "1")
	for range 2 {
		w.Expect(0, "", "selftest", "--only", "memory")
	}
	w.save("stored/burn.json", 0, "burn", "--gpu", "1", "--duration", "3s", "--pulse")
	w.save("stored/bench.json", 0, "bench", "--gpu", "1", "--only", "kldiv")
}

// takeLeases has a run hold gpu 0 and 1, a run inside it hold gpu 0, and a third wait for gpu 1.
func (w *fixtureWriter) takeLeases() {
	holder := w.Job("run", "--gpu", "0,1", "--", "gpud", "run", "--count", "1", "--", "sh", "-c", "echo held; cat")
	holder.FirstLine()
	waiter := w.Job("run", "--gpu", "1", "--wait", "1m", "--", "true")
	h := w.AwaitHealth("a run waits", func(h api.Health) bool { return len(h.Leases) == 3 })
	w.keep("leases", "lock/*.lease")
	for i := range h.Leases {
		h.Leases[i].PID = api.Optional[int]{} // the process will be gone
	}
	w.saveValue("leases/leases.json", h.Leases)
	holder.Exits(0)
	waiter.Exits(0)
}

// stageFaults leaves gpu 0 healthy, gpu 1 with a wrong result and gpu 2 with an Xid 48, as every stored folder has them.
func (w *fixtureWriter) stageFaults() {
	w.Printk(simtest.Xid(0, 74))
	w.awaitFindings("0:xid_74")
	w.Expect(0, "", "ack", "--gpu", "0", "--verify", "--note", "reseated")

	w.change("gpu 2 nvlinks=1,0")
	w.awaitFindings("2:nvlink_down")
	w.scenario = append(slices.Clone(soundNode), "gpu 1 faulty_sms=2", "gpu 2 nvlink_errors=crc:0:5000/s corrected_ecc_errors=3")
	w.change()
	w.SetPort("mlx5_1", false)
	w.Write(simtest.PortDir("mlx5_1")+"/counters/link_downed", "1")
	w.Printk(simtest.Xid(2, 48), "nvidia-nvswitch0: SXid (PCI:0000:c5:00.0): 11012, Non-fatal, Link 3 corrected",
		"EDAC MC0: 700 CE memory read error on A1 (channel:0 slot:1 page:0x4c1 offset:0x40 grain:32 syndrome:0x0)",
		"pcieport 0000:a0:00.0: PCIe Bus Error: severity=Uncorrectable (Non-Fatal), type=Transaction Layer, (Requester ID)")
	w.awaitFindings("2:xid_48", "node:network_port_down", "node:network_ports_missing", "node:host_memory_correctable")
	w.save("stored/selftest.json", 1, "selftest", "--only", "sm,model", "--seed", "1")
	w.save("stored/report.json", 1, "report", "--test", "--duration", "1s", "--gpu", "0,1", "--seed", "1", "--output", w.Path("page.html"))

	w.StageProcess(simtest.Process{PID: 4103, Name: "trainer", UID: 4002, User: "user2", SlurmJob: "4412"})
	w.change("gpu 2 processes=4103:1M,4102:1M")
	holder := w.Job("run", "--gpu", "0", "--", "sh", "-c", "echo held; cat")
	holder.FirstLine()
	w.AwaitPolls(1)
	w.save("stored/status.json", 1, "status")
	holder.Exits(0)
	w.change()
	w.AwaitPolls(2) // a process that is not recorded as ended counts as running for a while
}

func (w *fixtureWriter) keepDaemonsFiles() {
	w.keep("stored", "gpud.toml", "state/history.db")
	w.keep("shared", "state/findings.json")
	store := history.Open(w.Path("state"))
	w.saveValue("stored/history.json", contentOf(store))
	simtest.Check(w.T, store.Close())

	w.keep("recorder/recorder", "state/recorder/*.jsonl.gz")
	w.saveValue("recorder/record.json", recordIn(w.Path("state")))
	bare := simtest.NewNode(w.T).With("TZ=UTC", "GPUD_STATE_DIR="+w.Path("recorder"))
	for _, job := range []string{"4410", "4411"} {
		var answer map[string]any
		simtest.Check(w.T, json.Unmarshal([]byte(bare.Run("why", "--job", job, "--json").Stdout), &answer))
		for _, key := range []string{"host", "time", "gpud_version"} { // they are the reader's
			delete(answer, key)
		}
		w.saveValue("recorder/"+job+".json", answer)
	}
}

// keepSharedFiles has commands acknowledge the Xid and find a wrong result on gpu 0, with no daemon.
func (w *fixtureWriter) keepSharedFiles() {
	w.Expect(0, "", "ack", "--gpu", "2", "--note", "reseated")
	w.change("gpu 0 faulty_sms=1")
	w.Expect(1, "", "selftest", "--gpu", "0", "--only", "sm")
	w.Expect(0, "", "pause")
	w.keep("shared", "state/pending.json", "gpud.sock.paused")
	w.Write("shared/standing.txt", standingAfter(w.T, w.Path("shared"))+"\n")
}
