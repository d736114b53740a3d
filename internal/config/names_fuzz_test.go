package config

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/identity"
)

// FuzzIgnoredDevice: a name that is taken is a sound pattern, and one with no wildcard ignores its own device and no other.
func FuzzIgnoredDevice(f *testing.F) {
	for _, seed := range []string{"mlx5_2", "mlx5_[2-3]/1", "41:00", "00000000:4E:00.1", "0000:41:*", "41:00.8", "*[", "a b", "PCI:0000:41:00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		pattern, ok := devicePattern(name)
		if !ok {
			return
		}
		const other = "fffff:ff:ff.0"
		for _, device := range []string{other, name, "mlx5_0/1"} {
			if _, err := path.Match(pattern, device); err != nil {
				t.Fatalf("%q gave %q: %v", name, pattern, err)
			}
		}
		if again, ok := devicePattern(pattern); !ok || again != pattern {
			t.Errorf("%q gave %q, and that %q", name, pattern, again)
		}
		device := name
		if address, isAddress := identity.ParseAddress(name); isAddress {
			_, function, _ := strings.Cut(name, ".")
			device = address.String() + "." + (function + "3")[:1]
		}
		if ignored := (host.Ignored{pattern}); !strings.ContainsAny(name, `*?[\`) && (!ignored.Has(device) || ignored.Has(other) != (device == other)) {
			t.Errorf("%q gave %q, for %q", name, pattern, device)
		}
	})
}

// FuzzFindingSeverity: a code that is taken is one that a finding can have, just as the finding spells it.
func FuzzFindingSeverity(f *testing.F) {
	for _, seed := range []string{"slow", "Network_Port_Down", "xid_63", "sxid_20034", "xid_063", "xid_+1", "xid_0", "slwo", "\x1b[2J"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var code Code
		if err := code.UnmarshalText([]byte(text)); err != nil {
			if len(err.Error()) > 2500 || strings.ContainsAny(err.Error(), "\n\x1b") {
				t.Fatalf("the message is %q", err)
			}
			return
		}
		var number int
		_, _ = fmt.Sscanf(strings.TrimPrefix(code.Name, "s"), "xid_%d", &number)
		isXid := number > 0 && strings.TrimPrefix(code.Name, "s") == health.XidCode(number)
		if !isXid && !slices.Contains(health.Codes(), code.Name) {
			t.Fatalf("%q gave %q", text, code.Name)
		}
		s := defaults()
		if err := s.parse("FILE", fmt.Appendf(nil, "[finding_severity]\n'%s' = 'info'", text)); err != nil || s.Overrides()[code.Name] != "info" {
			t.Errorf("%q gave %v (%v)", text, s.Overrides(), err)
		}
	})
}
