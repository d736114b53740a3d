package config

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/health"
)

// FuzzSettings: a file is refused by name, or gives only values that are in range.
func FuzzSettings(f *testing.F) {
	for _, seed := range []string{
		"poll_interval = '5s' # often\nexpect_gpus = 8\ndcgm_metrics = true\non_verdict_change = ['/a', 'b']\n[xid_severity]\n63 = 'critical'\n",
		"socket = 'a'\nstate_dir = 'b'\nselftest_interval = 'off'\nselftest_idle = 0\nselftest_level = 'Deep'\nmetrics_address = '[::1]:1'\nlog_level = 'warn'",
		"ignore_devices = ['mlx5_[2-3]', '41:00', 'a/1']\nexpect_network_ports = 8\n[finding_severity]\nslow = 'info'\nsxid_20034 = 'warning'",
		"[poll_interval]\nDuration = 0", "poll_interval.Duration = 0", "[expect_gpus]\nNumber = -1", "xid_severity = {63 = {Severity = 'x'}}",
		"[xid_severity.63]\nSeverity = 'CRITICAL'", "log_level = “warn”", "socket =", "socket", "[", "[[xid_severity]]", "a = [\n", "a = '''\n", "= 1",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, crlf := defaults(), defaults()
		if err := s.parse("FILE", []byte(text)); err != nil {
			if !strings.HasPrefix(err.Error(), "FILE") || len(err.Error()) > 4096 {
				t.Fatalf("the message is %q", err)
			}
			return
		}
		within := func(d, least, most time.Duration) bool { return d >= least && d <= most }
		ok := within(s.PollInterval.Duration, time.Millisecond, time.Hour) && within(s.DriverCheckInterval.Duration, time.Millisecond, time.Hour) &&
			(s.SelftestInterval.Duration == 0 || within(s.SelftestInterval.Duration, time.Second, year)) && within(s.SelftestIdle.Duration, 0, year) &&
			s.ExpectGPUs.Number >= 0 && s.ExpectNVLinks.Number >= 0 && filepath.IsAbs(s.Socket.Path) && filepath.IsAbs(s.StateDir.Path) &&
			slices.Contains([]api.Level{api.Quick, api.Standard, api.Deep}, s.SelftestLevel.Level)
		for code, severity := range s.Overrides() {
			ok = ok && health.IsCode(code) && slices.Contains([]api.Severity{api.SeverityInfo, api.SeverityWarning, api.SeverityCritical}, severity)
		}
		if !ok {
			t.Fatalf("out of range: %+v", s)
		}
		if err := crlf.parse("FILE", []byte(strings.ReplaceAll(text, "\n", "\r\n"))); !strings.Contains(text, "\r") && (err != nil || !reflect.DeepEqual(crlf, s)) {
			t.Fatalf("with CRLF %+v (%v)\nwith LF %+v", crlf, err, s)
		}
	})
}
