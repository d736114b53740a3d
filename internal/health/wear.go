package health

import (
	"fmt"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
)

const (
	maxCorrectedSRAMPerMinute = 100
	// A hardware slowdown halves the clocks, or worse. Some sound cards count software thermal time at rest, so that is not judged.
	maxSlowedSecondsPerMinute = 3
	// No card's highest working temperature is under this. Some sound H100s give a margin of 0 or less while they are cool.
	lowestLimitCelsius = 75
)

// checkWear reads what the card says of its spare parts, its records and its heat.
func (e *evaluator) checkWear(c card) {
	s := &c.sample
	if valid := s.InfoROMValid; valid.Valid {
		e.observe(c.reading("inforom_valid", codeInfoROM, !valid.Value, "inforom_valid is false"))
	}
	if flag := s.UnrepairableMemory; flag.Valid {
		e.observe(c.reading("unrepairable_memory", codeUnrepairable, flag.Value, "unrepairable_memory is true"))
	}
	if channel := s.ChannelRepairPending; channel.Valid {
		evidence := "tpc_repair_pending is true"
		if channel.Value {
			evidence = "channel_repair_pending is true"
		}
		e.observe(c.reading("channel_repair_pending", codeRepairPending, channel.Value || s.TPCRepairPending.Value, evidence))
	}
	if banks := s.BanksWithNoSpareRow; banks.Valid {
		e.observe(c.reading("banks_with_no_spare_row", codeSpareRows, banks.Value > 0, fmt.Sprint("banks_with_no_spare_row is ", banks.Value)))
	}
	if s.LifetimeUncorrectedSRAMErrors.Valid {
		e.observeRisesSince(e.state.Restarted, c.reading("lifetime_uncorrected_sram_errors", codeSRAMErrors, false, ""),
			counter{"lifetime_uncorrected_sram_errors", s.LifetimeUncorrectedSRAMErrors.Value, 0},
			counter{"lifetime_corrected_sram_errors", s.LifetimeCorrectedSRAMErrors.Value, maxCorrectedSRAMPerMinute})
	}
	e.checkMargins(c)
	e.checkSlowedTime(c)
}

// checkSlowedTime sees slowdowns that come and go between the samples.
func (e *evaluator) checkSlowedTime(c card) {
	s := &c.sample
	// Taken for 0, a count that failed would seem to rise when it is next read.
	if s.HardwareThermalSeconds.Valid && s.Unavailable["power_brake_seconds"] != api.Failed {
		e.observeRisesSince(time.Time{}, c.reading("hardware_thermal_seconds", codeFrequentSlowdown, false, ""),
			counter{"hardware_thermal_seconds", uint64(s.HardwareThermalSeconds.Value), maxSlowedSecondsPerMinute},
			counter{"power_brake_seconds", uint64(s.PowerBrakeSeconds.Value), maxSlowedSecondsPerMinute})
	}
}

// checkMargins believes a margin only beside a temperature that is high.
func (e *evaluator) checkMargins(c card) {
	s := &c.sample
	if !s.TemperatureMarginCelsius.Valid && !s.MemoryTemperatureMarginCelsius.Valid {
		return
	}
	var over []string
	check := func(key string, margin, celsius api.Optional[int]) {
		if margin.Value < 0 && celsius.Value >= lowestLimitCelsius {
			over = append(over, fmt.Sprintf("%s is %d at %d C", key, margin.Value, celsius.Value))
		}
	}
	check("temperature_margin_celsius", s.TemperatureMarginCelsius, s.TemperatureCelsius)
	check("memory_temperature_margin_celsius", s.MemoryTemperatureMarginCelsius, s.MemoryTemperatureCelsius)
	o := c.reading("temperature_margin_celsius", codeTemperatureLimit, over != nil, strings.Join(over, ". "))
	o.mustLast = true
	e.observe(o)
}
