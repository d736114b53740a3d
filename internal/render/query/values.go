package query

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

func number[T int | uint64](o api.Optional[T]) string {
	return fmt.Sprint(o.Value)
}

func hundredths(o api.Optional[float64]) string {
	return strconv.FormatFloat(o.Value, 'f', 2, 64)
}

// mebibytes rounds up, as nvidia-smi does.
func mebibytes(bytes api.Optional[uint64]) string {
	return strconv.FormatUint((bytes.Value+1<<20-1)>>20, 10)
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func enabled(o api.Optional[bool]) string {
	return either(o.Value, "Enabled", "Disabled")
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
	active := 0
	for _, link := range r.Sample.NVLinks.Value {
		if link.Active {
			active++
		}
	}
	return strconv.Itoa(active)
}

func processCount(r *Row) string {
	pids := map[int]bool{}
	for _, p := range r.Sample.Processes.Value {
		pids[p.PID] = true
	}
	return strconv.Itoa(len(pids))
}
