package kernlog

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gpud/gpud/api"
)

// PCIPrefix puts an address from the log, NVML or sysfs into the one form in
// which they compare, as in "0000:3b:00". Anything else gives null.
func PCIPrefix(address string) api.Optional[string] {
	address, _, _ = strings.Cut(strings.TrimPrefix(address, "PCI:"), ".")
	domainText, rest, _ := strings.Cut(address, ":")
	busText, deviceText, _ := strings.Cut(rest, ":")
	if len(domainText) < 4 || len(busText) != 2 || len(deviceText) != 2 {
		return api.Optional[string]{}
	}
	domain, domainErr := strconv.ParseUint(domainText, 16, 32)
	bus, busErr := strconv.ParseUint(busText, 16, 8)
	device, deviceErr := strconv.ParseUint(deviceText, 16, 8)
	switch {
	case domainErr != nil || busErr != nil || deviceErr != nil:
		return api.Optional[string]{}
	case len(domainText) == 4: // spares a flood the formatting
		return api.Some(strings.ToLower(address))
	}
	return api.Some(fmt.Sprintf("%04x:%02x:%02x", domain, bus, device))
}
