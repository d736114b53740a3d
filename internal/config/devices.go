package config

import (
	"fmt"
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/identity"
)

func setIgnored(ignored *host.Ignored, key string, value *unstable.Node) error {
	names, ok := textsOf(value)
	if !ok {
		return fmt.Errorf(`%s takes a list of strings. Write %[1]s as ["mlx5_2", "0000:41:00.0"]`, key)
	}
	for _, name := range names {
		pattern, ok := devicePattern(strings.TrimSpace(name))
		if !ok {
			return fmt.Errorf(`cannot use %.200q as a device. Give an adapter, a port or a PCI address, as in "mlx5_2", "mlx5_2/1" or "0000:41:00.0", with * for any text`, name)
		}
		*ignored = append(*ignored, pattern)
	}
	return nil
}

// devicePattern writes an address as sysfs does. One without a function stands for them all.
func devicePattern(name string) (pattern string, ok bool) {
	if address, isAddress := identity.ParseAddress(name); isAddress {
		_, function, hasFunction := strings.Cut(name, ".")
		if !hasFunction {
			function = "*"
		}
		return address.String() + "." + function, len(function) == 1 && strings.ContainsAny(function, "01234567*?")
	}
	_, err := path.Match(name, "")
	isBadAddress := strings.Contains(name, ":") && !strings.ContainsAny(name, "*?[")
	if strings.Contains(name, ":") {
		name = strings.ToLower(name)
	}
	return name, err == nil && name != "" && !isBadAddress && !strings.ContainsAny(name, ", ")
}
