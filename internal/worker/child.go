package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/worker/pause"
	"github.com/gpud/gpud/internal/workload/bench"
	"github.com/gpud/gpud/internal/workload/burn"
	"github.com/gpud/gpud/internal/workload/peer"
	"github.com/gpud/gpud/selftest"
)

// Main is the whole life of a child.
func Main() error {
	// Started through /proc/self/exe, it would show as "exe".
	_ = os.WriteFile("/proc/self/comm", []byte("gpud"), 0)
	var request Request
	if err := json.NewDecoder(os.Stdin).Decode(&request); err != nil {
		return fmt.Errorf("%s is for gpud's own use: %w", Command, err)
	}
	if request.Role != Sensor { // it keeps no limits of its own, and the heartbeat would cost more than its samples
		awake.Start()
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()

	c := &child{encoder: json.NewEncoder(os.NewFile(messageFD, "messages")), sent: lastSamples{}}
	ctx = harness.WithHooks(ctx, harness.Hooks{
		Step:    func(name string, patient bool) { c.send(Message{Step: &Step{Name: name, Patient: patient}}) },
		Failing: func(check api.Check) { c.send(Message{Failing: &check}) },
		TakeBus: func() (func(), bool) { return takeBus(ctx) },
		Xids:    func(xids []api.Event) { c.send(Message{Xids: xids}) },
	})
	var end End
	if err := c.serve(ctx, request); err != nil {
		end.Problem = nvml.Explain(err)
	}
	end.Stays = c.stays && end.Problem == nil
	c.send(Message{End: &end})
	if end.Stays {
		<-ctx.Done()
	}
	return nil
}

type child struct {
	mutex   sync.Mutex
	encoder *json.Encoder
	sent    lastSamples
	stays   bool
}

func (c *child) send(m Message) {
	c.mutex.Lock()
	err := c.sent.pack(&m)
	if err == nil {
		awake.Blocked(func() { err = c.encoder.Encode(m) }) // Ctrl-Z stops only the parent, and the pipe then fills
	}
	c.mutex.Unlock()
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot report:", err)
		os.Exit(1)
	}
}

func (c *child) serve(ctx context.Context, r Request) error {
	if r.Role == Network { // it opens no GPU, so a pause is nothing to it
		c.readNetwork(r)
		return nil
	}
	if problem := pause.Hold(pause.WithSocket(ctx, r.Socket)); problem != nil {
		return problem
	}
	var report api.GPUReport
	switch r.Role {
	case Sensor:
		return c.sense(ctx, r)
	case Devices:
		harness.HooksOf(ctx).Step("starting CUDA", true)
		devices, err := nvml.CUDADevices()
		c.send(Message{Devices: devices})
		return err
	case Topology:
		return c.readTopology(r)
	case Peer:
		return peer.Run(ctx, r.GPUs, r.Plan, r.Peer, func(p peer.Progress) { c.send(Message{Peer: &p}) })
	case Selftest:
		whole, err := selftest.Run(ctx, r.GPUs[0].UUID, selftest.Options{
			Level: r.Plan.Level, Only: r.Plan.Only, Seed: api.Some(r.Plan.Seed), Inject: r.Plan.Injection(), Shared: r.Shared,
			Progress: func(check api.Check) { c.send(Message{Check: &check}) },
		})
		if err != nil {
			return err
		}
		report = whole.GPUs[0]
	case Burn:
		report = burn.Run(ctx, r.GPUs[0].UUID, r.Plan.Seed, r.Burn, func(s api.BurnSample) { c.send(Message{Sample: &s}) })
	case Bench:
		report = bench.Run(ctx, r.GPUs[0].UUID, r.Plan.Seed, r.Plan.Only, func(row bench.Row) { c.send(Message{Row: &row}) })
	default:
		return fmt.Errorf("no such role: %q", r.Role)
	}
	c.send(Message{Report: &report})
	return nil
}

// takeBus locks a file that all of a run's children inherit. It gives up long before
// the wait could look like a hang, since the holder may be hung itself.
func takeBus(ctx context.Context) (release func(), alone bool) {
	set := func(kind int16) error { return unix.FcntlFlock(busFD, unix.F_SETLK, &unix.Flock_t{Type: kind}) }
	// The sleeps grow with the wait, or many waiters would cost the square of their number.
	for started := time.Now(); awake.Since(started) < 5*time.Second && ctx.Err() == nil; time.Sleep(time.Millisecond + awake.Since(started)/50) {
		if set(unix.F_WRLCK) == nil {
			return func() { _ = set(unix.F_UNLCK) }, true // the lock also ends with the process
		}
	}
	return func() {}, false
}
