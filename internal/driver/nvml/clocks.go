package nvml

import (
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
)

// The bits of [api.Sample.ThrottlingMask] that health's rules tell apart.
const (
	ClocksIdle             = 0x1
	ClocksSetting          = 0x2 // application clocks, or locked ones
	ClocksHardwareSlowdown = 0x8
	ClocksSoftwareThermal  = 0x20
	ClocksHardwareThermal  = 0x40
	ClocksPowerBrake       = 0x80
)

// A ClockReason is one thing that can hold a GPU's clocks down.
type ClockReason struct {
	Bit uint64
	// Name is as in [api.Sample.Throttling], and Query as in nvidia-smi, if that has one.
	Name, Query string
	// IsFault is set if a sound, well-cooled GPU under load does not show it. The power cap is no fault.
	IsFault bool
}

// ClockReasons lists them all.
var ClockReasons = []ClockReason{
	{ClocksIdle, "idle", "gpu_idle", false},
	{ClocksSetting, "application_clocks", "applications_clocks_setting", false},
	{0x4, "power_cap", "sw_power_cap", false},
	{ClocksHardwareSlowdown, "hardware_slowdown", "hw_slowdown", true},
	{0x10, "sync_boost", "sync_boost", false},
	{ClocksSoftwareThermal, "software_thermal", "sw_thermal_slowdown", true},
	{ClocksHardwareThermal, "hardware_thermal", "hw_thermal_slowdown", true},
	{ClocksPowerBrake, "power_brake", "hw_power_brake_slowdown", true},
	{0x100, "display_clocks", "", false},
	{0x200, "board_limit", "", false},
	{0x400, "reliability", "", false},
}

// Slowdowns names the clock reasons that are faults.
func Slowdowns() (names []string) {
	for _, reason := range ClockReasons {
		if reason.IsFault {
			names = append(names, reason.Name)
		}
	}
	return names
}

func clockReasonNames(mask uint64) []string {
	names := []string{}
	for _, reason := range ClockReasons {
		if mask&reason.Bit != 0 {
			names = append(names, reason.Name)
		}
	}
	return names
}

func (c *Card) clockReasons() (uint64, error) {
	reasons, err := get(c, "nvmlDeviceGetCurrentClocksEventReasons", c.whole().handle.GetCurrentClocksEventReasons)
	if err != nil && absenceOf(err) == api.Unsupported {
		return get(c, "nvmlDeviceGetCurrentClocksThrottleReasons", c.whole().handle.GetCurrentClocksThrottleReasons)
	}
	return reasons, err
}

func (c *Card) megahertz(kind nvml.ClockType) (int, error) {
	megahertz, err := get(c, "nvmlDeviceGetClockInfo", func() (uint32, nvml.Return) { return c.whole().handle.GetClockInfo(kind) })
	return int(megahertz), err
}

func clock(kind nvml.ClockType) getter[int] {
	return paced(fmt.Sprint("clock ", kind), func(c *Card) (int, error) { return c.megahertz(kind) })
}

func applicationClock(kind nvml.ClockType) getter[uint32] {
	return pacedAt(minutely, fmt.Sprint("application clock ", kind), func(c *Card) (uint32, error) {
		return get(c, "nvmlDeviceGetApplicationsClock", func() (uint32, nvml.Return) { return c.handle.GetApplicationsClock(kind) })
	})
}

func defaultApplicationClock(kind nvml.ClockType) getter[uint32] {
	return pacedAt(hourly, fmt.Sprint("default application clock ", kind), func(c *Card) (uint32, error) {
		return get(c, "nvmlDeviceGetDefaultApplicationsClock", func() (uint32, nvml.Return) { return c.handle.GetDefaultApplicationsClock(kind) })
	})
}
