package identity

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gpud/gpud/api"
)

// Address is a device's place on the PCI bus, without its function.
type Address struct {
	Domain, Bus, Device uint64
}

// String gives the one form in which addresses compare, as in "0000:3b:00".
func (a Address) String() string {
	return fmt.Sprintf("%04x:%02x:%02x", a.Domain, a.Bus, a.Device)
}

// ParseAddress reads an address as lspci, sysfs, NVML or the kernel log writes it. The
// domain, the function and leading zeros may be missing.
func ParseAddress(text string) (address Address, ok bool) {
	text = withoutFunction(text)
	if strings.Count(text, ":") == 1 {
		text = "0:" + text
	}
	domain, rest, _ := strings.Cut(text, ":")
	bus, device, _ := strings.Cut(rest, ":")
	var domainErr, busErr, deviceErr error
	address.Domain, domainErr = strconv.ParseUint(domain, 16, 32)
	address.Bus, busErr = strconv.ParseUint(bus, 16, 8)
	address.Device, deviceErr = strconv.ParseUint(device, 16, 8)
	return address, domainErr == nil && busErr == nil && deviceErr == nil
}

// PCIPrefix is [ParseAddress] for what a program wrote. It gives null unless the address is
// written in full, since a log line holds other numbers with colons between them.
func PCIPrefix(text string) api.Optional[string] {
	text = withoutFunction(text)
	domain, rest, _ := strings.Cut(text, ":")
	if len(domain) < len("0000") || len(rest) != len("3b:00") || rest[2] != ':' {
		return api.Optional[string]{}
	}
	address, ok := ParseAddress(text)
	switch {
	case !ok:
		return api.Optional[string]{}
	case len(domain) == len("0000"): // formatting would slow the reading of a flood
		return api.Some(strings.ToLower(text))
	}
	return api.Some(address.String())
}

func withoutFunction(text string) string {
	text, _, _ = strings.Cut(strings.TrimPrefix(text, "PCI:"), ".")
	return text
}
