package format

import (
	"strings"

	"github.com/gpud/gpud/api"
)

// Component names one, as in "network port mlx5_0/1". The zero value gives nothing.
func Component(c api.Component) string {
	kind := strings.ReplaceAll(string(c.Kind), "_", " ")
	switch c.Kind {
	case api.ComponentDIMM:
		kind = "DIMM"
	case api.ComponentPCIDevice:
		kind = "PCI device"
	}
	return strings.TrimSpace(kind + " " + c.Name)
}

// Link gives a port's speed, or says that it is down.
func Link(port api.NetworkPort) string {
	switch {
	case !port.Active:
		return "down"
	case port.BitsPerSecond == 0:
		return "up"
	}
	return Gigabits(port.BitsPerSecond)
}
