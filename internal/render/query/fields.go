package query

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gpud/gpud/internal/driver/nvml"
)

// Field is one column.
type Field struct {
	// Names holds the name in the heading, and then its aliases.
	Names []string
	Unit  string
	// Own marks a field that nvidia-smi does not have.
	Own bool
	// key is the JSON key of the value that it shows.
	key  string
	live bool
	text func(*Row) string
	// bare is set where nvidia-smi writes N/A without brackets.
	bare bool
	// isExtra is set if the daemon does not keep it.
	isExtra bool
	// isHeld, if set, says whether a row has a value for it.
	isHeld func(*Row) bool
}

// Fields lists them all. It is a function so that other commands do not pay to build it.
func Fields() []Field {
	return append(keptFields(), extraFields()...)
}

// keptFields are those that the daemon keeps.
func keptFields() []Field {
	return slices.Concat(attributeFields(), sampleFields(), clockReasonFields())
}

func extraFields() (fields []Field) {
	for _, e := range nvml.Extras() {
		f := live(e.Names, e.Unit, e.Key(), func(r *Row) string { return r.Sample.Extras[e.Key()] })
		f.bare = e.Bare
		f.isExtra = true
		fields = append(fields, f)
	}
	return fields
}

func attribute(names, unit, key string, text func(*Row) string) Field {
	return Field{Names: strings.Fields(names), Unit: unit, key: key, text: text}
}

func live(names, unit, key string, text func(*Row) string) Field {
	return Field{Names: strings.Fields(names), Unit: unit, key: key, text: text, live: true}
}

func own(f Field) Field {
	f.Own = true
	return f
}

func attributeFields() []Field {
	return []Field{
		attribute("index", "", "index", func(r *Row) string { return strconv.Itoa(r.GPU.Index) }),
		attribute("count", "", "count", func(r *Row) string { return strconv.Itoa(r.count) }),
		attribute("name gpu_name", "", "name", func(r *Row) string { return r.GPU.Name.Value }),
		attribute("uuid gpu_uuid", "", "uuid", func(r *Row) string { return string(r.GPU.UUID) }),
		attribute("serial gpu_serial", "", "serial", func(r *Row) string { return r.GPU.Serial.Value }),
		attribute("driver_version", "", "driver_version", func(r *Row) string { return r.GPU.DriverVersion.Value }),
		attribute("vbios_version", "", "vbios", func(r *Row) string { return r.GPU.VBIOS.Value }),
		attribute("inforom.img inforom.image", "", "inforom_version", func(r *Row) string { return r.GPU.InfoROMVersion.Value }),
		attribute("compute_cap", "", "compute_capability", func(r *Row) string { return r.GPU.ComputeCapability.Value }),
		attribute("compute_mode", "", "compute_mode", func(r *Row) string { return titled(string(r.GPU.ComputeMode.Value), "_") }),
		attribute("pci.bus_id gpu_bus_id", "", "pci", func(r *Row) string { return pci(r, "%08[1]X:%02[2]X:%02[3]X.0") }),
		attribute("pci.domain", "", "pci", func(r *Row) string { return pci(r, "0x%04[1]X") }),
		attribute("pci.bus", "", "pci", func(r *Row) string { return pci(r, "0x%02[2]X") }),
		attribute("pci.device", "", "pci", func(r *Row) string { return pci(r, "0x%02[3]X") }),
		attribute("pcie.link.gen.max", "", "max_pcie_generation", func(r *Row) string { return number(r.GPU.MaxPCIeGeneration) }),
		attribute("pcie.link.gen.gpumax", "", "card_max_pcie_generation", func(r *Row) string { return number(r.GPU.CardMaxPCIeGeneration) }),
		attribute("pcie.link.width.max", "", "max_pcie_width", func(r *Row) string { return number(r.GPU.MaxPCIeWidth) }),
		attribute("memory.total", "MiB", "memory_bytes", func(r *Row) string { return mebibytes(r.GPU.MemoryBytes.Value) }),
		attribute("clocks.max.sm", "MHz", "max_sm_clock_mhz", func(r *Row) string { return number(r.GPU.MaxSMClockMHz) }),
		attribute("clocks.max.memory clocks.max.mem", "MHz", "max_memory_clock_mhz", func(r *Row) string { return number(r.GPU.MaxMemoryClockMHz) }),
		attribute("ecc.mode.current", "", "ecc", func(r *Row) string { return enabled(r.GPU.ECC.Value) }),
		attribute("ecc.mode.pending", "", "pending_ecc", func(r *Row) string { return enabled(r.GPU.PendingECC.Value) }),
		attribute("mig.mode.current", "", "mig", func(r *Row) string { return enabled(r.GPU.MIG.Value) }),
		attribute("mig.mode.pending", "", "pending_mig", func(r *Row) string { return enabled(r.GPU.PendingMIG.Value) }),

		own(attribute("minor_number", "", "minor_number", func(r *Row) string { return number(r.GPU.MinorNumber) })),
	}
}

func timestampField() Field {
	return live("timestamp", "", "time", func(r *Row) string { return r.Sample.Time.Local().Format("2006/01/02 15:04:05.000") })
}

func sampleFields() []Field {
	fields := []Field{
		timestampField(),
		own(live("sample.age", "s", "age_seconds", func(r *Row) string { return hundredths(r.Sample.AgeSeconds) })),
	}
	readings := nvml.Readings()
	for i := range readings {
		reading := &readings[i]
		if reading.Query == "" {
			continue
		}
		for names := range strings.SplitSeq(reading.Query, ",") {
			f := live(names, symbolOf(reading.Unit), reading.Key, nil)
			f.text = textOf(reading, f.Names[0])
			f.Own = reading.Own
			f.bare = reading.Bare
			fields = append(fields, f)
		}
	}
	return fields
}

func clockReasonFields() (fields []Field) {
	for _, reason := range nvml.ClockReasons {
		if reason.Query != "" {
			fields = append(fields, live("clocks_event_reasons."+reason.Query+" clocks_throttle_reasons."+reason.Query, "", "throttling_mask",
				func(r *Row) string {
					return either(r.Sample.ThrottlingMask.Value&reason.Bit != 0, "Active", "Not Active")
				}))
		}
	}
	return fields
}
