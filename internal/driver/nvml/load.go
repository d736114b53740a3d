package nvml

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
)

// UncorrectedECC counts the uncorrectable memory errors since the driver loaded.
func (c *Card) UncorrectedECC() (uint64, error) {
	return c.eccErrors(nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.VOLATILE_ECC)
}

// ReadLoad fills in how the card bears its load: heat, power and clocks.
func (c *Card) ReadLoad(s *api.BurnSample) {
	s.TemperatureCelsius = reading[int](s.Unavailable, "temperature_celsius")(c.celsius())
	s.PowerWatts = reading[float64](s.Unavailable, "power_watts")(c.watts())
	s.PowerLimitWatts = reading[float64](s.Unavailable, "power_limit_watts")(c.limitWatts())
	s.SMClockMHz = reading[int](s.Unavailable, "sm_clock_mhz")(c.megahertz(nvml.CLOCK_SM))
	reasons, err := c.clockReasons()
	s.Throttling = reading[[]string](s.Unavailable, "throttling")(clockReasonNames(reasons), err)
}

// The getters below serve a Sampler too. For a MIG instance they read the whole card.

func (c *Card) eccErrors(kind nvml.MemoryErrorType, span nvml.EccCounterType) (uint64, error) {
	return get(c, "nvmlDeviceGetTotalEccErrors", func() (uint64, nvml.Return) { return c.whole().handle.GetTotalEccErrors(kind, span) })
}

func (c *Card) celsius() (int, error) {
	celsius, err := get(c, "nvmlDeviceGetTemperature", func() (uint32, nvml.Return) { return c.whole().handle.GetTemperature(nvml.TEMPERATURE_GPU) })
	return int(celsius), err
}

func (c *Card) watts() (float64, error) {
	milliwatts, err := get(c, "nvmlDeviceGetPowerUsage", c.whole().handle.GetPowerUsage)
	return float64(milliwatts) / 1e3, err
}

func (c *Card) limitWatts() (float64, error) {
	milliwatts, err := get(c, "nvmlDeviceGetEnforcedPowerLimit", c.whole().handle.GetEnforcedPowerLimit)
	return float64(milliwatts) / 1e3, err
}

func (c *Card) megahertz(kind nvml.ClockType) (int, error) {
	megahertz, err := get(c, "nvmlDeviceGetClockInfo", func() (uint32, nvml.Return) { return c.whole().handle.GetClockInfo(kind) })
	return int(megahertz), err
}

func (c *Card) clockReasons() (uint64, error) {
	reasons, err := get(c, "nvmlDeviceGetCurrentClocksEventReasons", c.whole().handle.GetCurrentClocksEventReasons)
	if err != nil && absenceOf(err) == api.Unsupported {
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
