package nvml

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
)

// Limits returns the maximum clock and the power limits. What cannot be read is zero.
func (c *Card) Limits() (load api.Load) {
	load.MaxSMClockMHz = orZero(c.maxClock(nvml.CLOCK_SM))
	load.PowerLimitWatts = orZero(c.limitWatts())
	load.DefaultPowerLimitWatts = orZero(c.DefaultLimitWatts())
	return load
}

// Temperature returns the GPU's in degrees Celsius, or 0.
func (c *Card) Temperature() int {
	return orZero(c.celsius())
}

// Cores counts the float32 lanes of all SMs, or returns 0.
func (c *Card) Cores() int {
	return orZero(get(c, "nvmlDeviceGetNumGpuCores", c.handle.GetNumGpuCores))
}

func orZero[T int | float64](value T, err error) T {
	if err != nil {
		return 0
	}
	return value
}
