package webpage

import (
	"fmt"
	"strings"

	"github.com/gpud/gpud/api"
)

// readingFacts shows a card's settings, wear and links, as far as it has such readings.
func readingFacts(s *api.Sample) (facts []fact) {
	if s == nil {
		return nil
	}
	add := func(label string, has bool, format string, args ...any) {
		if has {
			facts = append(facts, fact{Label: label, Value: fmt.Sprintf(format, args...)})
		}
	}
	add("Power limit", s.PowerLimitWatts.Valid && s.DefaultPowerLimitWatts.Valid,
		"%.0f W, and %.0f W by default", s.PowerLimitWatts.Value, s.DefaultPowerLimitWatts.Value)
	add("Application clocks", s.ApplicationClockMHz.Valid && s.ApplicationMemoryClockMHz.Valid,
		"%d MHz, memory %d MHz", s.ApplicationClockMHz.Value, s.ApplicationMemoryClockMHz.Value)
	add("Persistence", s.PersistenceMode.Valid, "%s", map[bool]string{true: "on", false: "off"}[s.PersistenceMode.Value])
	add("Heat margin", s.TemperatureMarginCelsius.Valid, "%d °C", s.TemperatureMarginCelsius.Value)
	add("Memory's heat margin", s.MemoryTemperatureMarginCelsius.Valid, "%d °C", s.MemoryTemperatureMarginCelsius.Value)
	throttled := throttledText(s)
	add("Time throttled", throttled != "", "%s", throttled)
	add("InfoROM", s.InfoROMValid.Valid, "%s", map[bool]string{true: "intact", false: "corrupt"}[s.InfoROMValid.Value])
	add("ECC errors", s.UncorrectedECCErrors.Valid, "%v correctable, %v uncorrectable since the driver loaded",
		s.CorrectedECCErrors, s.UncorrectedECCErrors)
	add("Lifetime ECC errors", s.LifetimeUncorrectedECCErrors.Valid, "%v correctable, %v uncorrectable",
		s.LifetimeCorrectedECCErrors, s.LifetimeUncorrectedECCErrors)
	add("Retired pages", s.RetiredPages.Valid, "%d", s.RetiredPages.Value)
	add("Row remapping failed", s.RowRemapFailed.Valid, "%s", map[bool]string{true: "yes", false: "no"}[s.RowRemapFailed.Value])
	add("PCIe replays", s.PCIeReplays.Valid, "%d", s.PCIeReplays.Value)
	add("Remapped rows", s.CorrectableRemappedRows.Valid, "%v correctable, %v uncorrectable",
		s.CorrectableRemappedRows, s.UncorrectableRemappedRows)
	add("Spare rows", s.BanksWithNoSpareRow.Valid, "%v banks with one left, %v with none", s.BanksWithOneSpareRow, s.BanksWithNoSpareRow)
	add("SRAM errors", s.LifetimeCorrectedSRAMErrors.Valid, "%v correctable, %v uncorrectable",
		s.LifetimeCorrectedSRAMErrors, s.LifetimeUncorrectedSRAMErrors)
	add("PCIe errors", len(s.PCIeErrors.Value) > 0, "%s", errorsText(s.PCIeErrors.Value))
	add("NVLink errors", len(s.NVLinkErrors.Value) > 0, "%s", errorsText(s.NVLinkErrors.Value))
	add("C2C errors", len(s.C2CErrors.Value) > 0, "%s", errorsText(s.C2CErrors.Value))
	return facts
}

func errorsText(counts []api.ErrorCount) string {
	var parts []string
	for _, c := range counts {
		if c.Count > 0 {
			parts = append(parts, fmt.Sprint(c.Count, " ", c.Kind))
		}
	}
	if parts == nil {
		return "none"
	}
	return strings.Join(parts, ", ") + " since the driver loaded"
}

// throttledText leaves out a cause for which the card keeps no count.
func throttledText(s *api.Sample) string {
	heat := s.HardwareThermalSeconds
	if software := s.SoftwareThermalSeconds; software.Valid && software.Value >= heat.Value {
		heat = software
	}
	var parts []string
	for _, cause := range []struct {
		name    string
		seconds api.Optional[float64]
	}{{"the power cap", s.PowerCapSeconds}, {"heat", heat}, {"the power brake", s.PowerBrakeSeconds}} {
		if cause.seconds.Valid {
			parts = append(parts, fmt.Sprintf("%.0f s by %s", cause.seconds.Value, cause.name))
		}
	}
	return strings.Join(parts, ", ")
}
