// Package pause keeps all of gpud's processes off the GPUs for a time.
//
// A pause is a file beside the socket. So it needs no daemon, outlasts one, and
// ends with the boot that it names. Each child takes a lock and then looks for the file, while
// a pause writes the file and then looks for locks: neither can miss the other.
package pause

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/client"
	"github.com/gpud/gpud/internal/host"
)

type socketKey struct{}

// WithSocket returns a context that says where the daemon's socket is, and so where a pause is recorded.
func WithSocket(ctx context.Context, path string) context.Context {
	return context.WithValue(ctx, socketKey{}, path)
}

// Socket returns the path that ctx carries, or else the default one.
func Socket(ctx context.Context) string {
	path, _ := ctx.Value(socketKey{}).(string)
	return cmp.Or(path, client.DefaultSocket)
}

func markerPath(ctx context.Context) string {
	return Socket(ctx) + ".paused"
}

// A marker is the file's content. Within its boot it ends by the uptime, which no setting of the clock moves.
type marker struct {
	api.Pause
	BootID      string        `json:"boot_id,omitempty"`
	UntilUptime time.Duration `json:"until_uptime_ns,omitempty"`
}

func bootID() string {
	if id := host.BootID(); id != "" {
		return id
	}
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // a container's own is the host's
	return strings.TrimSpace(string(id))
}

func uptime() (boot string, sinceBoot time.Duration) {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // this clock always exists
	return bootID(), time.Duration(now.Nano())
}

// Current returns the pause in force, if there is one.
func Current(ctx context.Context) api.Pause {
	// This takes no descriptor, so a process that has none left still sees the pause.
	if _, err := os.Stat(markerPath(ctx)); err != nil {
		return api.Pause{}
	}
	data, err := os.ReadFile(markerPath(ctx))
	if errors.Is(err, fs.ErrNotExist) {
		return api.Pause{}
	}
	var m marker
	_ = json.Unmarshal(data, &m) // a file that is damaged or cannot be read is a pause without an end
	id, now := uptime()
	if id != "" && m.BootID != "" && id != m.BootID {
		return api.Pause{}
	}
	if m.Until.IsZero() {
		return api.Pause{Paused: true}
	}
	left := time.Until(m.Until)
	if id != "" && id == m.BootID {
		jump := m.UntilUptime - now - left
		m.Until, left = m.Until.Add(jump.Round(time.Second)), left+jump
	}
	if left <= 0 {
		return api.Pause{}
	}
	return api.Pause{Paused: true, Until: m.Until}
}

// Problem returns nil unless gpud is paused.
func Problem(ctx context.Context) *api.Problem {
	switch p := Current(ctx); {
	case !p.Paused:
		return nil
	case p.Until.IsZero():
		return &api.Problem{Code: api.ReasonPaused, Message: "gpud is paused, and leaves the GPUs alone. Run 'gpud resume' when they are ready."}
	default:
		return &api.Problem{Code: api.ReasonPaused, Message: fmt.Sprintf(
			"gpud is paused until %s, and leaves the GPUs alone. Wait, or run 'gpud resume'.", p.Until.Format(time.RFC3339))}
	}
}

// Begin starts a pause, or prolongs the one in force, but never shortens it: it may be
// someone else's. A duration of zero is no end.
// It returns the processes that may still hold a GPU.
func Begin(ctx context.Context, duration time.Duration) (Holders, error) {
	p := api.Pause{Paused: true}
	if duration > 0 {
		p.Until = time.Now().Add(duration).UTC()
	}
	if now := Current(ctx); now.Paused && !p.Until.IsZero() && (now.Until.IsZero() || now.Until.After(p.Until)) {
		p = now
	}
	// A dying process drops its lock before its devices, so look before any is told to end.
	before, _ := lockers(ctx) // Wait looks again
	if err := writeMarker(ctx, p); err != nil {
		return nil, explain("record the pause", err)
	}
	after, _ := lockers(ctx)
	return append(before, after...), nil
}

func writeMarker(ctx context.Context, p api.Pause) error {
	id, now := uptime()
	m := marker{Pause: p, BootID: id}
	if !p.Until.IsZero() {
		m.UntilUptime = now + time.Until(p.Until)
	}
	path := markerPath(ctx)
	if err := MakeDirectory(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path))
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err := errors.Join(json.NewEncoder(file).Encode(m), file.Chmod(0o644), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// MakeDirectory makes the socket's directory if it is missing, open to all whatever the umask.
func MakeDirectory(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}

// End ends the pause, if there is one.
func End(ctx context.Context) error {
	if err := os.Remove(markerPath(ctx)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return explain("end the pause", err)
	}
	return nil
}

func explain(what string, err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return &api.Problem{Code: api.ReasonDenied, Message: fmt.Sprintf("cannot %s (%v). Run it as root, or name your own daemon's socket with --socket.", what, err)}
	}
	return &api.Problem{Code: api.ReasonFailed, Message: fmt.Sprintf("cannot %s (%v). The socket's directory must be writable.", what, err)}
}
