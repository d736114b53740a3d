package nvml

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
)

// ReadLoad fills in the temperature, power and clocks.
func (c *Card) ReadLoad(s *api.BurnSample) {
	s.TemperatureCelsius = reading[int](s.Unavailable, "temperature_celsius")(c.celsius())
	s.PowerWatts = reading[float64](s.Unavailable, "power_watts")(c.watts())
	s.PowerLimitWatts = reading[float64](s.Unavailable, "power_limit_watts")(c.limitWatts())
	s.SMClockMHz = reading[int](s.Unavailable, "sm_clock_mhz")(c.megahertz(nvml.CLOCK_SM))
	reasons, err := c.clockReasons()
	s.Throttling = reading[[]string](s.Unavailable, "throttling")(clockReasonNames(reasons), err)
}

// The methods below serve the table of readings too. For a MIG instance they read the whole card.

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

// DefaultLimitWatts returns the power limit that the card starts with.
func (c *Card) DefaultLimitWatts() (float64, error) {
	milliwatts, err := get(c, "nvmlDeviceGetPowerManagementDefaultLimit", c.whole().handle.GetPowerManagementDefaultLimit)
	return fromMilli(milliwatts), err
}
