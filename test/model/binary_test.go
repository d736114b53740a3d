package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/status/history"
)

// binary is the real gpud over the simulated driver.
type binary struct {
	*simtest.Node
	world *world
	// logged is the place in the kernel log after the driver's last line, unless a wrap has taken that.
	logged uint64
}

func playBinary(n *simtest.Node, q sequence) error {
	w := newWorld()
	return play(n, w, &binary{Node: n, world: w}, q)
}

func (b *binary) stage() {
	lines := []string{"gpus 2", "gpu * arch=61 sms=1 memory=16M"}
	for slot, c := range b.world.slots {
		set := func(format string, args ...any) {
			lines = append(lines, fmt.Sprint("gpu ", slot, " ")+fmt.Sprintf(format, args...))
		}
		set("uuid=%s energy=%d", strings.NewReplacer("GPU-", "", "-", "").Replace(string(c.uuid())), c.energy)
		set("ecc_errors=%d earlier_ecc_errors=%d", c.eccErrors, c.earlierECCErrors)
		if c.xids != nil {
			set("xids=%s", strings.ReplaceAll(strings.Trim(fmt.Sprint(c.xids), "[]"), " ", ","))
		}
		if c.remapFailed {
			set("remapped_rows=0,0,0,1")
		}
		if c.miscomputes {
			set("faulty_sms=0")
		}
		if c.isLost {
			lines = append(lines, fmt.Sprintf("call nvmlDevice* gpu=%d return=15", slot))
		}
	}
	b.SetScenario(lines...)
}

func (b *binary) printk(lines ...string) {
	b.Printk(lines...)
	b.logged = 0
	if strings.HasPrefix(lines[0], "NVRM") {
		b.logged = uint64(b.Sequence)
	}
}

func (b *binary) control(kind string) {
	switch kind {
	case "start":
		b.StartDaemon()
		b.AwaitHealth("the daemon has started", func(h api.Health) bool { return h.Node.Reason != api.ReasonStarting })
		b.Client().Close()
	case "stop":
		b.StopDaemon(syscall.SIGTERM)
	case "kill":
		b.StopDaemon(syscall.SIGKILL)
	case "freeze":
		simtest.Freeze(b.T, b.Daemon.Process)
		simtest.Eventually(b.T, "the daemon is stopped", func() bool { return host.IsStopped(b.Daemon.Process.Pid) })
	case "thaw":
		simtest.Check(b.T, b.Daemon.Process.Signal(syscall.SIGCONT))
	}
}

func (b *binary) settle() {
	if b.world.daemon != running {
		return
	}
	simtest.Eventually(b.T, "the daemon has read the log", func() bool {
		stored, _ := history.Load(b.Path("state"))
		return stored.Cursor.Next >= b.logged || b.Read("host/dev/kmsg") == ""
	})
	if b.world.isPaused {
		return
	}
	// A rise in the count of errors takes two samples, and a third shows that those have been judged.
	for range 3 {
		for slot, c := range b.world.slots {
			if c.isLost {
				b.AwaitProblem(slot, api.ReasonGPULost)
			} else {
				b.AwaitFresh(slot)
			}
		}
	}
}

func (b *binary) decode(value any, args ...string) {
	r := b.Run(append(args, "--json")...)
	if err := json.Unmarshal([]byte(r.Stdout), value); err != nil {
		b.T.Fatalf("gpud %v: %v\n%s", args, err, r.Stderr)
	}
}

func (b *binary) status() (h api.Health) {
	b.decode(&h, "status")
	return h
}

func (b *binary) isSelected(slot int) bool {
	var answer struct{ Error *api.Problem }
	b.decode(&answer, "select", "--gpu", fmt.Sprint(slot))
	if answer.Error != nil && answer.Error.Code != api.ReasonNoFit {
		b.T.Fatal(answer.Error)
	}
	return answer.Error == nil
}

func (b *binary) selftest(slot int) (report api.Report) {
	b.decode(&report, "selftest", "--only", check, "--seed", "1", "--gpu", fmt.Sprint(slot))
	return report
}

func (b *binary) ack(request api.AckRequest) error {
	args := []string{"ack", "--all"}
	if !request.All {
		args = []string{"ack", "--gpu", request.GPUs[0]}
	}
	if r := b.Run(args...); r.Exit > 1 { // 1 says that a finding still stands
		return errors.New(r.Stderr)
	}
	return nil
}

func (b *binary) setPause(isPaused bool) error {
	command := "resume"
	if isPaused {
		command = "pause"
	}
	if r := b.Run(command); r.Exit != 0 {
		return errors.New(r.Stderr)
	}
	return nil
}
