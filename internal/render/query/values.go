package query

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/identity"
)

// symbolOf returns the unit as nvidia-smi writes it.
func symbolOf(unit nvml.Unit) string {
	switch unit {
	case nvml.Bytes:
		return "MiB"
	case nvml.Percent:
		return "%"
	case nvml.Watts:
		return "W"
	case nvml.Joules:
		return "J"
	case nvml.Megahertz:
		return "MHz"
	case nvml.Seconds:
		return "s"
	default:
		return ""
	}
}

// textOf returns what writes a reading's value in the named field.
func textOf(reading *nvml.Reading, name string) func(*Row) string {
	if reading.Unit == nvml.Custom {
		return customText(name)
	}
	return func(r *Row) string {
		value := reading.Number(&r.Sample).Value
		switch reading.Unit {
		case nvml.Bytes:
			return mebibytes(uint64(value))
		case nvml.Watts, nvml.Joules, nvml.Seconds:
			return hundredths(value)
		case nvml.PState:
			return fmt.Sprint("P", value)
		case nvml.Enabled:
			return enabled(value != 0)
		case nvml.YesNo:
			return either(value != 0, "Yes", "No")
		}
		if count, isWide := reading.Value(&r.Sample).(uint64); isWide { // a float64 could round it
			return strconv.FormatUint(count, 10)
		}
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
}

func customText(name string) func(*Row) string {
	switch name {
	case "clocks_event_reasons.active":
		return func(r *Row) string { return fmt.Sprintf("0x%016X", r.Sample.ThrottlingMask.Value) }
	case "nvlink.count":
		return func(r *Row) string { return strconv.Itoa(len(r.Sample.NVLinks.Value)) }
	case "nvlink.active":
		return activeLinks
	case "pcie.errors":
		return func(r *Row) string { return total(r.Sample.PCIeErrors.Value) }
	case "nvlink.errors":
		return func(r *Row) string { return total(r.Sample.NVLinkErrors.Value) }
	case "c2c.errors":
		return func(r *Row) string { return total(r.Sample.C2CErrors.Value) }
	case "fabric.state":
		return func(r *Row) string { return titled(r.Sample.FabricState.Value, " ") }
	case "fabric.status":
		return func(r *Row) string {
			return either(r.Sample.FabricStatus.Value == 0, "Success", "NVML error "+number(r.Sample.FabricStatus))
		}
	default:
		panic("nothing writes the field " + name)
	}
}

func number(o api.Optional[int]) string {
	return strconv.Itoa(o.Value)
}

func hundredths(value float64) string {
	return strconv.FormatFloat(value, 'f', 2, 64)
}

func mebibytes(bytes uint64) string {
	return strconv.FormatUint(nvml.Mebibytes(bytes), 10)
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func enabled(isOn bool) string {
	return either(isOn, "Enabled", "Disabled")
}

// titled gives each word of a snake_case name a capital.
func titled(name, separator string) string {
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '_' })
	for i, part := range parts {
		parts[i] = strings.ToUpper(part[:1]) + part[1:]
	}
	return strings.Join(parts, separator)
}

// pci formats the domain, the bus and the device.
func pci(r *Row, format string) string {
	address, _ := identity.ParseAddress(r.GPU.PCI.Value) // gpud wrote it
	return fmt.Sprintf(format, address.Domain, address.Bus, address.Device)
}

func activeLinks(r *Row) string {
	return strconv.Itoa(len(nvml.ActiveLinks(r.Sample.NVLinks.Value)))
}

func total(counts []api.ErrorCount) string {
	var sum uint64
	for _, c := range counts {
		sum += c.Count
	}
	return strconv.FormatUint(sum, 10)
}
