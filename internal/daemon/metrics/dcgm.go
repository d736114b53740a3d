package metrics

import (
	"math"
	"strconv"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/health"
)

// addDCGM follows dcgm-exporter, which shows a card in MIG mode once for each GPU instance,
// with the instance's memory and the card's other values.
func (p *page) addDCGM(c card, host string) {
	l := labels{
		"gpu", strconv.Itoa(c.Index), "UUID", string(c.UUID), "pci_bus_id", busID(c.PCI.Value), "device", "nvidia" + strconv.Itoa(c.Index),
		"modelName", c.Name.Value, "Hostname", host, "hostname", host, "DCGM_FI_DRIVER_VERSION", c.DriverVersion.Value,
	}
	shown := false
	for _, r := range c.instances {
		if ids := r.attributes.MIGInstance; ids != nil {
			pod := podLabels(c.inGPUInstance(ids.GPUInstanceID)...)
			p.addDCGMSeries(c, r, l.with(pod...).with("GPU_I_PROFILE", profileOf(r.attributes.Name.Value), "GPU_I_ID", strconv.Itoa(ids.GPUInstanceID)))
			shown = true
		}
	}
	if !shown {
		p.addDCGMSeries(c, c.gpuState, l.with(podLabels(c.gpuState)...).with("GPU_I_PROFILE", "", "GPU_I_ID", ""))
	}
}

func (p *page) addDCGMSeries(c card, instance gpuState, l labels) {
	readings := nvml.Readings()
	for i := range readings {
		switch r := &readings[i]; {
		case r.DCGM == "":
		case r.PerInstance:
			p.addDCGMReading(r, &instance.sample, l)
		default:
			p.addDCGMReading(r, &c.sample, l)
		}
	}
	size, _ := inDCGMUnit(plain(instance.attributes.MemoryBytes), nvml.Bytes)
	p.gauge("DCGM_FI_DEV_FB_TOTAL", "The size of the memory, in MiB.", onlyIf(instance.sample.MemoryFreeBytes.Valid, size), l)

	xid := c.xids.latest
	meaning := "No Error"
	if xid != 0 {
		meaning = health.ExplainXid(xid, nil).Summary
	}
	p.gauge("DCGM_FI_DEV_XID_ERRORS", "The number of the last Xid since the daemon started, or 0.",
		onlyIf(c.getsXids || xid != 0, whole(xid)), l.with("err_code", strconv.Itoa(xid), "err_msg", meaning))
}

func (p *page) addDCGMReading(r *nvml.Reading, s *api.Sample, l labels) {
	v, unit := inDCGMUnit(r.Number(s), r.Unit)
	help := strings.TrimSuffix(r.Help, ".")
	if r.Kind != "" {
		help += ": " + r.Kind
	}
	if unit != "" {
		help += ", in " + unit
	}
	// To dcgm-exporter, remapped rows are counters too.
	if r.IsCounter() || r.Kind != "" {
		p.counter(r.DCGM, help+".", v, l)
	} else {
		p.gauge(r.DCGM, help+".", v, l)
	}
}

// inDCGMUnit converts a value to dcgm-exporter's unit, and names that.
func inDCGMUnit(v value, unit nvml.Unit) (value, string) {
	switch unit {
	case nvml.Bytes:
		v.Value = math.Floor(v.Value / (1 << 20))
		return v, "MiB"
	case nvml.Joules:
		v.Value = math.Round(v.Value * 1e3)
		return v, "millijoules"
	case nvml.Percent:
		return v, "percent"
	case nvml.Activity:
		return inBaseUnit(v, unit), ""
	case nvml.BytesPerSecond:
		return v, "bytes a second"
	case nvml.Celsius:
		return v, "degrees Celsius"
	case nvml.Watts:
		return v, "watts"
	case nvml.Megahertz:
		return v, "MHz"
	default:
		return v, ""
	}
}

// busID writes "0000:3b:00.0" as NVML does: "00000000:3B:00.0".
func busID(address string) string {
	domain, _, ok := strings.Cut(address, ":")
	if !ok {
		return ""
	}
	return strings.Repeat("0", max(0, 8-len(domain))) + strings.ToUpper(address)
}

// profileOf finds the GPU instance's "3g.20gb" in "NVIDIA A100 MIG 3g.20gb", or in a compute instance's "… MIG 1c.3g.20gb".
func profileOf(name string) string {
	_, profile, _ := strings.Cut(name, " MIG ")
	if _, rest, isPart := strings.Cut(profile, "c."); isPart {
		return rest
	}
	return profile
}
