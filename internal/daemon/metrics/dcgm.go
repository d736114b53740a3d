package metrics

import (
	"math"
	"strconv"
	"strings"

	"github.com/gpud/gpud/api"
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
			p.addDCGMSeries(c, r, l.with("GPU_I_PROFILE", profileOf(r.attributes.Name.Value), "GPU_I_ID", strconv.Itoa(ids.GPUInstanceID)))
			shown = true
		}
	}
	if !shown {
		p.addDCGMSeries(c, c.reading, l.with("GPU_I_PROFILE", "", "GPU_I_ID", ""))
	}
}

func (p *page) addDCGMSeries(c card, memory reading, l labels) {
	s := c.sample
	p.gauge("DCGM_FI_DEV_SM_CLOCK", "The clock of the SMs, in MHz.", plain(s.SMClockMHz), l)
	p.gauge("DCGM_FI_DEV_MEM_CLOCK", "The memory clock, in MHz.", plain(s.MemoryClockMHz), l)
	p.gauge("DCGM_FI_DEV_GPU_TEMP", "The temperature of the GPU, in degrees Celsius.", plain(s.TemperatureCelsius), l)
	p.gauge("DCGM_FI_DEV_MEMORY_TEMP", "The temperature of its memory, in degrees Celsius.", plain(s.MemoryTemperatureCelsius), l)
	p.gauge("DCGM_FI_DEV_POWER_USAGE", "The power drawn, in watts.", plain(s.PowerWatts), l)
	p.gauge("DCGM_FI_DEV_POWER_MGMT_LIMIT", "The power limit that was set, in watts.", plain(s.ConfiguredPowerLimitWatts), l)
	p.counter("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", "Energy used since the driver loaded, in millijoules.",
		onlyIf(s.EnergyJoules.Valid, api.Some(math.Round(s.EnergyJoules.Value*1e3))), l)
	p.counter("DCGM_FI_DEV_PCIE_REPLAY_COUNTER", "Packets that the PCIe link has resent.", plain(s.PCIeReplays), l)
	p.gauge("DCGM_FI_DEV_GPU_UTIL", "The share of time in which a kernel ran, in percent.", plain(s.UtilizationPercent), l)
	p.gauge("DCGM_FI_DEV_MEM_COPY_UTIL", "The share of time in which memory was read or written, in percent.", plain(s.MemoryUtilizationPercent), l)

	p.gauge("DCGM_FI_DEV_FB_TOTAL", "The size of the memory, in MiB.", onlyIf(memory.sample.MemoryFreeBytes.Valid, mebibytes(memory.attributes.MemoryBytes)), l)
	p.gauge("DCGM_FI_DEV_FB_FREE", "Free memory, in MiB.", mebibytes(memory.sample.MemoryFreeBytes), l)
	p.gauge("DCGM_FI_DEV_FB_USED", "Memory in use, in MiB.", mebibytes(memory.sample.MemoryUsedBytes), l)
	p.gauge("DCGM_FI_DEV_FB_RESERVED", "Memory that the driver reserves, in MiB.", mebibytes(memory.sample.MemoryReservedBytes), l)

	p.counter("DCGM_FI_DEV_ECC_SBE_VOL_TOTAL", "Correctable ECC errors since the driver loaded.", plain(s.CorrectedECCErrors), l)
	p.counter("DCGM_FI_DEV_ECC_DBE_VOL_TOTAL", "Uncorrectable ECC errors since the driver loaded.", plain(s.UncorrectedECCErrors), l)
	p.counter("DCGM_FI_DEV_ECC_SBE_AGG_TOTAL", "Correctable ECC errors in the card's life.", plain(s.LifetimeCorrectedECCErrors), l)
	p.counter("DCGM_FI_DEV_ECC_DBE_AGG_TOTAL", "Uncorrectable ECC errors in the card's life.", plain(s.LifetimeUncorrectedECCErrors), l)
	p.counter("DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS", "Rows remapped for correctable errors.", plain(s.CorrectableRemappedRows), l)
	p.counter("DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS", "Rows remapped for uncorrectable errors.", plain(s.UncorrectableRemappedRows), l)
	p.gauge("DCGM_FI_DEV_ROW_REMAP_FAILURE", "1 if a row could not be remapped.", boolean(s.RowRemapFailed), l)

	xid, meaning := c.xids.latest, "No Error"
	if xid != 0 {
		meaning = health.ExplainXid(xid, nil).Summary
	}
	p.gauge("DCGM_FI_DEV_XID_ERRORS", "The number of the last Xid since the daemon started, or 0.",
		onlyIf(c.hearsXids || xid != 0, whole(xid)), l.with("err_code", strconv.Itoa(xid), "err_msg", meaning))
}

func mebibytes(bytes api.Optional[uint64]) value {
	return onlyIf(bytes.Valid, api.Some(float64(bytes.Value>>20)))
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
