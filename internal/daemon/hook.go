package daemon

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/worker/pause"
)

const (
	hookLimit = 30 * time.Second
	// hookRoom is how many changes may wait for a slow command.
	hookRoom = 64
)

// queueHook queues a run of on_verdict_change. In a full queue the oldest gives way, since the newest is what holds.
func (d *daemon) queueHook(changes api.VerdictChanges) {
	for len(d.settings.Load().OnVerdictChange) > 0 {
		select {
		case d.changes <- changes:
			return
		default:
		}
		select {
		case <-d.changes:
			d.log.Warn("on_verdict_change is too slow, and misses a change")
		default:
		}
	}
}

// runHooks runs one command at a time, in the order of the changes.
func (d *daemon) runHooks(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case changes := <-d.changes:
			if command := d.settings.Load().OnVerdictChange; len(command) > 0 {
				d.runHook(ctx, command, changes)
			}
		}
	}
}

func (d *daemon) runHook(ctx context.Context, command []string, changes api.VerdictChanges) {
	ctx, cancel := awake.WithTimeout(ctx, hookLimit)
	defer cancel()
	status.Complete(&changes.Health)
	var output firstBytes
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdin = bytes.NewReader(encode(changes))
	cmd.Stdout = &output
	cmd.Stderr = &output
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "NOTIFY_SOCKET=") })
	cmd.Env = append(cmd.Env, "GPUD_SOCKET="+pause.Socket(ctx)) // the command may call gpud
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Run(); err != nil && (cmd.ProcessState == nil || !cmd.ProcessState.Success()) {
		d.log.Error("on_verdict_change failed", zap.Error(err), zap.Bool("timed_out", ctx.Err() != nil), zap.String("output", format.Printable(string(output))))
	}
}

// firstBytes keeps as much of what is written as a log entry should hold.
type firstBytes []byte

func (f *firstBytes) Write(data []byte) (int, error) {
	const most = 1000
	*f = append(*f, data[:min(len(data), most-len(*f))]...)
	return len(data), nil
}
