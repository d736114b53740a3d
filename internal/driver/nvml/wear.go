package nvml

import (
	"cmp"
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// isInfoROMValid takes 70 ms.
func (c *Card) isInfoROMValid() (bool, error) {
	err := do(c, "nvmlDeviceValidateInforom", func() nvml.Return { return c.handle.ValidateInforom() })
	if isAny(err, nvml.ERROR_CORRUPTED_INFOROM) {
		return false, nil
	}
	return true, err
}

// throttledSeconds gets the time for which one reason has held the clocks down. All of them cost one call.
func throttledSeconds(id uint32) getter[float64] {
	all := pacedAt(minutely, "time throttled", func(c *Card) (map[fieldKey]uint64, error) {
		return c.fields([]fieldKey{
			{id: nvml.FI_DEV_PERF_POLICY_POWER},
			{id: nvml.FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN},
			{id: nvml.FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN},
			{id: nvml.FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN},
		})
	})
	isHeld := func(nanoseconds map[fieldKey]uint64) bool {
		_, has := nanoseconds[fieldKey{id: id}]
		return has
	}
	return derive(all.onlyIf(isHeld), func(nanoseconds map[fieldKey]uint64) float64 { return float64(nanoseconds[fieldKey{id: id}]) / 1e9 })
}

// gpuMargin is the driver's own from Ada on. An older card has a threshold in degrees.
func gpuMargin(celsius getter[int]) getter[int] {
	own := derive(callAt(halfMinutely, "nvmlDeviceGetMarginTemperature", nvml.Device.GetMarginTemperature),
		func(m nvml.MarginTemperature) int { return int(m.MarginTemperature) })
	fromThreshold := marginTo(nvml.TEMPERATURE_THRESHOLD_GPU_MAX, celsius)
	return func(s *Sampler) result[int] {
		if r := own(s); !isUnsupported(r.err) {
			return r
		}
		return fromThreshold(s)
	}
}

// marginTo gets how far a temperature is below a threshold.
func marginTo[T int | int64](kind nvml.TemperatureThresholds, celsius getter[T]) getter[int] {
	threshold := pacedAt(hourly, fmt.Sprint("threshold ", kind), func(c *Card) (uint32, error) {
		return get(c, "nvmlDeviceGetTemperatureThreshold", func() (uint32, nvml.Return) { return c.handle.GetTemperatureThreshold(kind) })
	})
	// Newer cards may give a margin here, such as 0 or -2, in place of degrees.
	threshold = threshold.onlyIf(func(degrees uint32) bool { return degrees >= 50 && degrees <= 150 })
	return func(s *Sampler) result[int] {
		limit, now := threshold(s), celsius(s)
		return result[int]{value: int(limit.value) - int(now.value), err: cmp.Or(limit.err, now.err), age: now.age}
	}
}
