package config

import (
	"fmt"
	"net"
	"net/netip"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap/zapcore"

	"github.com/gpud/gpud/api"
)

// Each of these reads and checks its own text, whether that comes from a flag, the environment or the file.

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

// Address is a TCP address to listen on, or empty for none.
type Address struct{ Address string }

// UnmarshalText implements [encoding.TextUnmarshaler]. It takes no host's name, which may not resolve at boot.
func (a *Address) UnmarshalText(text []byte) error {
	address := strings.TrimSpace(string(text))
	if address == "" || strings.EqualFold(address, "off") {
		*a = Address{}
		return nil
	}
	host, port, _ := net.SplitHostPort(address) // both are empty if it fails
	number, portErr := strconv.ParseUint(port, 10, 16)
	_, hostErr := netip.ParseAddr(host)
	if portErr != nil || number == 0 || hostErr != nil && host != "" && host != "localhost" {
		return fmt.Errorf(`cannot use %.200q as an address. Give an IP address and a port, as in "127.0.0.1:9835", or ":9835" for every interface, or "off"`, text)
	}
	a.Address = address
	return nil
}

// Switch is on or off.
type Switch struct{ On bool }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Switch) UnmarshalText(text []byte) error {
	switch strings.ToLower(strings.TrimSpace(string(text))) {
	case "true", "on", "yes", "1":
		s.On = true
	case "false", "off", "no", "0":
		s.On = false
	default:
		return fmt.Errorf("%.200q is neither on nor off. Give true or false", text)
	}
	return nil
}

const year = 365 * 24 * time.Hour

func durationWithin(text []byte, least, most time.Duration) (_ time.Duration, ok bool) {
	d, err := time.ParseDuration(strings.ReplaceAll(string(text), " ", ""))
	return d, err == nil && d >= least && d <= most
}

// Interval is the time between samples.
type Interval struct{ time.Duration }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (i *Interval) UnmarshalText(text []byte) error {
	d, ok := durationWithin(text, time.Millisecond, time.Hour)
	if !ok {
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

// Directory is an absolute path.
type Directory struct{ Path string }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Directory) UnmarshalText(text []byte) error {
	path, err := filepath.Abs(string(text))
	if err != nil || len(text) == 0 {
		return fmt.Errorf("cannot use %.200q as a directory. Give its full path", text)
	}
	d.Path = path
	return nil
}

// File is an absolute path, or empty for none.
type File struct{ Path string }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (f *File) UnmarshalText(text []byte) error {
	switch path := string(text); {
	case path == "", path == "off":
		f.Path = ""
	case filepath.IsAbs(path):
		f.Path = path
	default:
		return fmt.Errorf("cannot use %.200q as a file. Give its full path, or \"off\"", text)
	}
	return nil
}

// Count is a number of GPUs or links.
type Count struct{ Number int }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Count) UnmarshalText(text []byte) error {
	number, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 16)
	if err != nil {
		return fmt.Errorf("cannot use %.200q as a count. Give a whole number from 0, and below 2^16", text)
	}
	c.Number = int(number)
	return nil
}

// Period is the time between scheduled tests, or zero if there are none.
type Period struct{ time.Duration }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Period) UnmarshalText(text []byte) error {
	if strings.EqualFold(strings.TrimSpace(string(text)), "off") {
		p.Duration = 0
		return nil
	}
	d, ok := durationWithin(text, time.Second, year)
	if !ok {
		return fmt.Errorf("cannot use %.200q as the time between tests. Give a time with its unit, such as \"1h\", from 1s to a year, or \"off\"", text)
	}
	p.Duration = d
	return nil
}

// Wait is a time that may be zero.
type Wait struct{ time.Duration }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (w *Wait) UnmarshalText(text []byte) error {
	d, ok := durationWithin(text, 0, year)
	if !ok {
		return fmt.Errorf("cannot use %.200q as a wait. Give a time with its unit, such as \"5m\", from 0s to a year", text)
	}
	w.Duration = d
	return nil
}

// TestLevel is the level of a self-test.
type TestLevel struct{ Level api.Level }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (l *TestLevel) UnmarshalText(text []byte) error {
	switch l.Level = api.Level(strings.ToLower(strings.TrimSpace(string(text)))); l.Level {
	case api.Quick, api.Standard, api.Deep:
		return nil
	}
	return fmt.Errorf("there is no level %.200q. Choose quick, standard or deep", text)
}

// Xid is the number of one.
type Xid struct{ Number int }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (x *Xid) UnmarshalText(text []byte) error {
	number, err := strconv.ParseUint(string(text), 10, 16)
	if err != nil || number == 0 {
		return fmt.Errorf("%.200q is not an Xid. Under [xid_severity], write lines such as 63 = \"warning\", and put other settings above it", text)
	}
	x.Number = int(number)
	return nil
}

// Severity is that of a finding.
type Severity struct{ Severity api.Severity }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Severity) UnmarshalText(text []byte) error {
	switch s.Severity = api.Severity(strings.ToLower(strings.TrimSpace(string(text)))); s.Severity {
	case api.SeverityInfo, api.SeverityWarning, api.SeverityCritical:
		return nil
	}
	return fmt.Errorf("there is no severity %.200q. Choose \"info\", \"warning\" or \"critical\"", text)
}
