package worker

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/host"
)

// A process is a running child.
type process struct {
	cmd   *exec.Cmd
	input io.WriteCloser
	// messages is closed when the child's end of the pipe is.
	messages  <-chan Message
	pipe      *os.File
	abandoned chan struct{}
	// stays is set if the child has ended its task, and keeps the driver open.
	stays bool

	// status and stderr may be read once exited is closed.
	exited chan struct{}
	status string
	stderr head
}

func start(task Task) (*process, error) {
	pipe, childEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = childEnd.Close() }()

	// /proc/self/exe is still this binary after an upgrade has replaced the file.
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{"gpud", Command, string(task.Role)}, Env: environment(task.Env),
		ExtraFiles: []*os.File{childEnd, task.Bus}, WaitDelay: time.Second,
		// In a group of its own, a child is stopped by its parent and not by Ctrl-C.
		SysProcAttr: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true},
	}
	p := &process{cmd: cmd, pipe: pipe, abandoned: make(chan struct{}), exited: make(chan struct{})}
	cmd.Stderr = &p.stderr
	p.input, err = cmd.StdinPipe()
	if err == nil {
		started := make(chan error)
		go p.run(timerSlackOf(task.Request), started)
		err = <-started
	}
	if err != nil {
		_ = pipe.Close()
		return nil, err
	}

	messages := make(chan Message)
	p.messages = messages
	go p.decode(messages)
	_ = json.NewEncoder(p.input).Encode(task.Request) // a child that has died is noticed by its silence
	return p, nil
}

// timerSlackOf is how late the child's timers may fire. Go's runtime wakes every 20 µs for as
// long as a sensor takes a sample, unless it has more slack. A test must not inherit the daemon's.
func timerSlackOf(r Request) time.Duration {
	const kernelsDefault = 50 * time.Microsecond
	return min(max(r.Interval/500, kernelsDefault), 5*time.Millisecond)
}

// run keeps its thread for the child's life, since Pdeathsig fires when that thread ends.
func (p *process) run(timerSlack time.Duration, started chan<- error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	setTimerSlack(timerSlack) // the child inherits the thread's
	defer setTimerSlack(0)
	unreaped.Add(1)
	defer unreaped.Add(-1)
	err := p.cmd.Start()
	started <- err
	if err == nil {
		_ = p.cmd.Wait()
		p.status = p.cmd.ProcessState.String()
		close(p.exited)
	}
}

func setTimerSlack(slack time.Duration) {
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0) // it only saves time
}

func (p *process) decode(messages chan<- Message) {
	defer close(messages)
	decoder := json.NewDecoder(p.pipe)
	received := lastSamples{}
	for {
		var m Message
		if decoder.Decode(&m) != nil || received.unpack(&m) != nil {
			return
		}
		select {
		case messages <- m:
		case <-p.abandoned:
			return
		}
	}
}

func (p *process) isStopped() bool {
	return p.cmd != nil && host.IsStopped(p.cmd.Process.Pid)
}

func (p *process) askToStop() {
	_ = p.input.Close()
}

// abandon kills the child if it still lives, and does not wait: stuck in the driver, it may never die.
func (p *process) abandon() {
	_ = p.cmd.Process.Kill()
	close(p.abandoned)
	_ = p.pipe.Close()
}

// OnlyGPUs returns the [Task.Env] of a child to which CUDA shows these GPUs alone.
func OnlyGPUs(gpus []api.Identity) []string {
	uuids := make([]string, len(gpus))
	for i, gpu := range gpus {
		uuids[i] = string(gpu.UUID)
	}
	// One connection halves the time that making a context takes.
	return []string{"CUDA_VISIBLE_DEVICES=" + strings.Join(uuids, ","), "CUDA_DEVICE_ORDER", "CUDA_DEVICE_MAX_CONNECTIONS=1"}
}

func environment(changes []string) []string {
	env := os.Environ()
	// CUDA goes through MPS if it finds the pipes. A test would then get only a share of the card, and its faults would end others' jobs.
	changes = append(slices.Clip(changes), "CUDA_MPS_PIPE_DIRECTORY="+os.DevNull)
	for _, change := range changes {
		name, _, set := strings.Cut(change, "=")
		env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		if set {
			env = append(env, change)
		}
	}
	return env
}

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(data []byte) (int, error) {
	*h = append(*h, data[:min(len(data), 256-len(*h))]...)
	return len(data), nil
}

func (h *head) firstLine() string {
	line, _, _ := strings.Cut(strings.TrimSpace(string(*h)), "\n")
	return format.Printable(line)
}
