package config

import (
	"fmt"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap/zapcore"

	"github.com/gpud/gpud/api"
)

// These are structs, since the TOML decoder would fill a plain number or string without asking it.

// SocketPath is the absolute path of a unix socket.
type SocketPath struct{ Path string }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *SocketPath) UnmarshalText(text []byte) error {
	const longest = 107 // sockaddr_un holds no more
	path, err := filepath.Abs(string(text))
	if err != nil || len(text) == 0 || len(path) > longest {
		return fmt.Errorf("cannot use %.200q as a socket. Give a path of at most %d bytes in full", text, longest)
	}
	s.Path = path
	return nil
}

// Interval is the time between samples.
type Interval struct{ time.Duration }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (i *Interval) UnmarshalText(text []byte) error {
	d, err := time.ParseDuration(strings.ReplaceAll(string(text), " ", ""))
	if err != nil || d < time.Millisecond || d > time.Hour {
		return fmt.Errorf("cannot use %.200q as an interval. Give a time with its unit, such as \"2s\", from 1ms to 1h", text)
	}
	i.Duration = d
	return nil
}

// Group is a group of users, or none.
type Group struct{ ID api.Optional[uint32] }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (g *Group) UnmarshalText(text []byte) error {
	name := strings.TrimSpace(string(text))
	if name == "" {
		*g = Group{}
		return nil
	}
	if group, err := user.LookupGroup(name); err == nil {
		name = group.Gid
	}
	id, err := strconv.ParseUint(name, 10, 32)
	if err != nil {
		return fmt.Errorf("there is no group %.200q. Give a name that 'getent group' lists, or a number", text)
	}
	g.ID = api.Some(uint32(id))
	return nil
}

// LogLevel is the least that is logged. Its zero value is info.
type LogLevel struct{ Level zapcore.Level }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (l *LogLevel) UnmarshalText(text []byte) error {
	level, err := zapcore.ParseLevel(strings.TrimSpace(string(text)))
	if err != nil || level > zapcore.ErrorLevel {
		return fmt.Errorf("there is no log level %.200q. Choose debug, info, warn or error", text)
	}
	l.Level = level
	return nil
}
