package config

import (
	"fmt"
	"strings"

	"github.com/xrash/smetrics"

	"github.com/gpud/gpud/internal/health"
)

// Code is that of a finding.
type Code struct{ Name string }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Code) UnmarshalText(text []byte) error {
	c.Name = strings.ToLower(string(text))
	if health.IsCode(c.Name) {
		return nil
	}
	const longest, mostTypos = 100, 3
	for _, code := range health.Codes() {
		if len(c.Name) < longest && smetrics.WagnerFischer(c.Name, code, 1, 1, 1) <= min(mostTypos, len(code)/4) {
			return fmt.Errorf("no finding has the code %q. The nearest is %s", text, code)
		}
	}
	return fmt.Errorf(`no finding has the code %.200q. Under [finding_severity], write lines such as network_port_down = "critical" `+
		`or xid_63 = "warning", and put other settings above it. docs/findings.md lists the codes`, text)
}

// Overrides returns the site's own severities. An Xid that both tables have goes by [finding_severity].
func (s *Settings) Overrides() health.Overrides {
	if len(s.XidSeverity)+len(s.FindingSeverity) == 0 {
		return nil
	}
	overrides := health.Overrides{}
	for xid, severity := range s.XidSeverity {
		overrides[health.XidCode(xid.Number)] = severity.Severity
	}
	for code, severity := range s.FindingSeverity {
		overrides[code.Name] = severity.Severity
	}
	return overrides
}
