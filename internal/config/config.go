// Package config reads gpud's settings: from a flag, else the environment, else the file.
package config

import (
	"cmp"
	"encoding"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/gpud/gpud/client"
	"github.com/gpud/gpud/internal/suite"
)

const defaultFile = "/etc/gpud/gpud.toml"

// Settings holds every setting. Each type checks its own values.
type Settings struct {
	Socket       SocketPath `toml:"socket"`
	PollInterval Interval   `toml:"poll_interval"`
	// AdminGroup may POST to the socket, as root and the daemon's user may.
	AdminGroup Group    `toml:"admin_group"`
	LogLevel   LogLevel `toml:"log_level"`
}

// Flags holds the text given to each flag, by its name.
type Flags map[string]string

// Load reads all the settings.
func Load(flags Flags) (Settings, error) {
	s := Settings{Socket: SocketPath{client.DefaultSocket}, PollInterval: Interval{2 * time.Second}}
	err := s.readFile(cmp.Or(flags["config"], os.Getenv("GPUD_CONFIG"), defaultFile))
	if err != nil && (flags["config"] != "" || !errors.Is(err, fs.ErrNotExist)) {
		return s, err
	}
	return s, cmp.Or(
		override(&s.Socket, flags, "socket", "GPUD_SOCKET"),
		override(&s.PollInterval, flags, "poll-interval", "GPUD_POLL_INTERVAL"),
		override(&s.LogLevel, flags, "log-level", "GPUD_LOG_LEVEL"),
	)
}

// Socket finds the socket's path, which is all that most commands need. It reads the file only if it must.
func Socket(flags Flags) (string, error) {
	var socket SocketPath
	if err := override(&socket, flags, "socket", "GPUD_SOCKET"); err != nil || socket.Path != "" {
		return socket.Path, err
	}
	s, err := Load(flags)
	if errors.Is(err, fs.ErrPermission) {
		err = nil // the file is not for this user
	}
	return s.Socket.Path, err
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
		return suite.Usagef("%s: %v.", source, err)
	}
	return nil
}
