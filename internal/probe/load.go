package probe

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
)

// UncorrectedECC counts the uncorrectable memory errors since the driver loaded.
func (c *Card) UncorrectedECC() (uint64, error) {
	return get(c, "nvmlDeviceGetTotalEccErrors", func() (uint64, nvml.Return) {
		return c.whole().handle.GetTotalEccErrors(nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.VOLATILE_ECC)
	})
}

// ReadLoad fills in how the card bears its load: heat, power and clocks.
func (c *Card) ReadLoad(s *api.BurnSample) {
	handle := c.whole().handle
	celsius, err := get(c, "nvmlDeviceGetTemperature", func() (uint32, nvml.Return) { return handle.GetTemperature(nvml.TEMPERATURE_GPU) })
	s.TemperatureCelsius = reading[int](s.Unavailable, "temperature_celsius")(int(celsius), err)
	milliwatts, err := get(c, "nvmlDeviceGetPowerUsage", handle.GetPowerUsage)
	s.PowerWatts = reading[float64](s.Unavailable, "power_watts")(float64(milliwatts)/1e3, err)
	milliwatts, err = get(c, "nvmlDeviceGetEnforcedPowerLimit", handle.GetEnforcedPowerLimit)
	s.PowerLimitWatts = reading[float64](s.Unavailable, "power_limit_watts")(float64(milliwatts)/1e3, err)
	megahertz, err := get(c, "nvmlDeviceGetClockInfo", func() (uint32, nvml.Return) { return handle.GetClockInfo(nvml.CLOCK_SM) })
	s.SMClockMHz = reading[int](s.Unavailable, "sm_clock_mhz")(int(megahertz), err)
	reasons, err := c.clockReasons()
	s.Throttling = reading[[]string](s.Unavailable, "throttling")(clockReasonNames(reasons), err)
}

func (c *Card) clockReasons() (uint64, error) {
	reasons, err := get(c, "nvmlDeviceGetCurrentClocksEventReasons", c.whole().handle.GetCurrentClocksEventReasons)
	if err != nil && AbsenceOf(err) == api.Unsupported {
		return get(c, "nvmlDeviceGetCurrentClocksThrottleReasons", c.whole().handle.GetCurrentClocksThrottleReasons)
	}
	return reasons, err
}

func clockReasonNames(reasons uint64) []string {
	names := []string{}
	for bit, name := range []string{
		"idle", "application_clocks", "power_cap", "hardware_slowdown", "sync_boost", "software_thermal",
		"hardware_thermal", "power_brake", "display_clocks", "board_limit", "reliability",
	} {
		if reasons>>bit&1 != 0 {
			names = append(names, name)
		}
	}
	return names
}
