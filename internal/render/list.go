package render

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// List shows a row for each GPU and, for a lone GPU or if verbose, all attributes.
func List(w io.Writer, list api.List, verbose bool) error {
	p := newPage(w)
	rows := [][]string{{"GPU", "NAME", "PCI", "CC", "SMS", "MEMORY", "FEATURES"}}
	for _, g := range list.GPUs {
		rows = append(rows, []string{
			gpuCell(g.Identity), format.Reading(g.Name, "%s"), format.Reading(g.PCI, "%s"), format.Reading(g.ComputeCapability, "%s"),
			format.Reading(g.SMCount, "%d"), size(g.MemoryBytes), features(g),
		})
	}
	p.table(rows)
	for _, g := range list.GPUs {
		switch {
		case g.Problem != nil:
			p.line("")
			p.paragraph(fmt.Sprintf("gpu %d: ", g.Index), g.Problem.Message)
		case verbose || len(list.GPUs) == 1:
			p.line("")
			p.attributes(g)
		}
	}
	p.notes(list.Notes)
	return p.flush()
}

func size[T int | uint64](bytes api.Optional[T]) string {
	return format.Reading(api.Optional[string]{Value: format.Bytes(bytes.Value), Valid: bytes.Valid}, "%s")
}

func features(g api.GPU) string {
	var names []string
	for _, f := range []struct {
		name string
		has  api.Optional[bool]
	}{{"float16", g.Float16}, {"bf16", g.BFloat16}, {"tf32", g.TF32}, {"fp8", g.FP8}, {"tensor-cores", g.TensorCores}, {"ecc", g.ECC}, {"mig", g.MIG}} {
		if f.has.Value {
			names = append(names, f.name)
		}
	}
	return cmp.Or(strings.Join(names, " "), "-")
}

func (p *page) attributes(g api.GPU) {
	p.paragraph("", fmt.Sprintf("gpu %d, %s", g.Index, g.UUID))
	row := func(label, key, value string) {
		if why, missing := g.Unavailable[key]; missing {
			value = string(why)
		}
		p.paragraph("  "+pad(label, 20), value)
	}
	row("Serial", "serial", format.Reading(g.Serial, "%s"))
	row("VBIOS", "vbios", format.Reading(g.VBIOS, "%s"))
	row("Driver", "driver_version", format.Reading(g.DriverVersion, "%s")+format.Reading(g.CUDAVersion, ", CUDA %s"))
	row("Highest SM clock", "max_sm_clock_mhz", format.Reading(g.MaxSMClockMHz, "%d MHz"))
	row("Shared memory", "shared_memory_per_sm_bytes", fmt.Sprintf("%s per SM, %s per block, %s by opting in",
		size(g.SharedMemoryPerSMBytes), size(g.SharedMemoryPerBlockBytes), size(g.SharedMemoryPerBlockOptInBytes)))
	row("Cooperative launch", "cooperative_launch", onOff(g.CooperativeLaunch, g.CooperativeLaunch))
	row("L2 cache", "l2_bytes", size(g.L2Bytes))
	if g.Integrated.Value {
		row("Memory", "", "shared with the host")
	}
	row("Memory bus", "memory_bus_width_bits", format.Reading(g.MemoryBusWidthBits, "%d bits at ")+format.Reading(g.MaxMemoryClockMHz, "%d MHz"))
	row("PCIe at most", "max_pcie_generation", format.Reading(g.MaxPCIeGeneration, "Gen%d")+format.Reading(g.MaxPCIeWidth, " x%d"))
	row("ECC", "ecc", onOff(g.ECC, g.PendingECC))
	row("MIG", "mig", onOff(g.MIG, g.PendingMIG))
	row("Compute mode", "compute_mode", format.Reading(g.ComputeMode, "%s"))
	row("NUMA node", "numa_node", format.Reading(g.NUMANode, "%d"))
	row("Nearest CPUs", "cpu_affinity", format.Reading(g.CPUAffinity, "%s"))
}

func onOff(now, pending api.Optional[bool]) string {
	word := map[bool]string{true: "on", false: "off"}
	if pending.Valid && pending != now {
		return word[now.Value] + ", " + word[pending.Value] + " after a reset"
	}
	return word[now.Value]
}
