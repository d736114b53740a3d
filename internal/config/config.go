// Package config reads gpud's settings: from a flag, else the environment, else the file.
package config

import (
	"cmp"
	"encoding"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/client"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/host"
)

const defaultFile = "/etc/gpud/gpud.toml"

// Settings holds every setting. Each type checks its own values.
type Settings struct {
	Socket       SocketPath `toml:"socket"`
	PollInterval Interval   `toml:"poll_interval"`
	// AdminGroup may POST to the socket, as root and the daemon's user may.
	AdminGroup Group     `toml:"admin_group"`
	LogLevel   LogLevel  `toml:"log_level"`
	StateDir   Directory `toml:"state_dir"`
	ExpectGPUs Count     `toml:"expect_gpus"`
	// ExpectNVLinks counts the active links of each card.
	ExpectNVLinks Count `toml:"expect_nvlinks"`
	// ExpectNetworkPorts counts the node's active ones.
	ExpectNetworkPorts Count        `toml:"expect_network_ports"`
	IgnoreDevices      host.Ignored `toml:"ignore_devices"`
	// DriverCheckInterval is the time between starts of the driver in a fresh process.
	DriverCheckInterval Interval `toml:"driver_check_interval"`

	// The daemon tests a GPU at each SelftestInterval, once it has been idle for SelftestIdle.
	SelftestInterval Period    `toml:"selftest_interval"`
	SelftestIdle     Wait      `toml:"selftest_idle"`
	SelftestLevel    TestLevel `toml:"selftest_level"`

	// Baseline is a known-good node's saved report, which every self-test and burn is held to.
	Baseline File `toml:"baseline"`

	// MetricsAddress is where /metrics and /healthz are served on TCP. DCGMMetrics adds dcgm-exporter's series.
	MetricsAddress Address `toml:"metrics_address"`
	DCGMMetrics    Switch  `toml:"dcgm_metrics"`

	// OnVerdictChange is a program and its arguments.
	OnVerdictChange []string          `toml:"on_verdict_change"`
	XidSeverity     map[Xid]Severity  `toml:"xid_severity"`
	FindingSeverity map[Code]Severity `toml:"finding_severity"`

	unread error
}

// Unread says why the defaults stand in for the file, or returns nil.
func (s *Settings) Unread() error {
	return s.unread
}

func defaults() Settings {
	return Settings{
		Socket: SocketPath{client.DefaultSocket}, PollInterval: Interval{2 * time.Second}, StateDir: Directory{"/var/lib/gpud"},
		DriverCheckInterval: Interval{5 * time.Minute}, SelftestInterval: Period{time.Hour}, SelftestIdle: Wait{5 * time.Minute}, SelftestLevel: TestLevel{api.Quick},
	}
}

// Flags holds the text given to each flag, by its name.
type Flags map[string]string

// Load reads all the settings.
func Load(flags Flags) (Settings, error) {
	return load(flags, false)
}

// Reload is [Load] for a file that may have changed.
func Reload(flags Flags) (Settings, error) {
	forget(flags.file())
	return Load(flags)
}

func (f Flags) file() string {
	return cmp.Or(f["config"], os.Getenv("GPUD_CONFIG"), defaultFile)
}

func load(flags Flags, mayBeUnreadable bool) (Settings, error) {
	s, err := fromFile(flags.file())
	isExcused := flags["config"] == "" && errors.Is(err, fs.ErrNotExist) || mayBeUnreadable && errors.Is(err, fs.ErrPermission)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s = defaults()
		s.unread = err
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			s.unread = pathErr
		}
	}
	if err != nil && !isExcused {
		return s, err
	}
	return s, cmp.Or(
		override(&s.Socket, flags, "socket", "GPUD_SOCKET"),
		override(&s.PollInterval, flags, "poll-interval", "GPUD_POLL_INTERVAL"),
		override(&s.LogLevel, flags, "log-level", "GPUD_LOG_LEVEL"),
		override(&s.StateDir, flags, "state-dir", "GPUD_STATE_DIR"),
		override(&s.ExpectGPUs, flags, "expect-gpus", "GPUD_EXPECT_GPUS"),
		override(&s.SelftestInterval, flags, "selftest-interval", "GPUD_SELFTEST_INTERVAL"),
		override(&s.MetricsAddress, flags, "metrics-address", "GPUD_METRICS_ADDRESS"),
		override(&s.DCGMMetrics, flags, "dcgm-metrics", "GPUD_DCGM_METRICS"),
	)
}

// Socket finds the socket's path, which is all that most commands need. It reads the file only if it must.
func Socket(flags Flags) (string, error) {
	var socket SocketPath
	if err := override(&socket, flags, "socket", "GPUD_SOCKET"); err != nil || socket.Path != "" {
		return socket.Path, err
	}
	s, err := LoadIfPermitted(flags)
	return s.Socket.Path, err
}

// LoadIfPermitted is Load for a command that any user may run: a file that they may not read counts as empty,
// and [Settings.Unread] says so.
func LoadIfPermitted(flags Flags) (Settings, error) {
	return load(flags, true)
}

func override(setting encoding.TextUnmarshaler, flags Flags, flag, variable string) error {
	source, text := "--"+flag, flags[flag]
	if text == "" {
		source, text = variable, os.Getenv(variable)
	}
	if text == "" {
		return nil
	}
	if err := setting.UnmarshalText([]byte(text)); err != nil {
		return errcode.Usagef("%s: %v.", source, err)
	}
	return nil
}
