package nvml

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// engineExtras are about the video engines, and the clocks.
func engineExtras() []Extra {
	utilization := func(name, symbol string, method func(nvml.Device) (uint32, uint32, nvml.Return)) Extra {
		percent, _ := callForTwo(symbol, method)
		return extra("utilization."+name, "%", "%d", percent)
	}
	encoder := call("nvmlDeviceGetEncoderStats", func(d nvml.Device) ([3]int, nvml.Return) {
		sessions, fps, latency, code := d.GetEncoderStats()
		return [3]int{sessions, int(fps), int(latency)}, code
	})
	encoderStat := func(name string, place int) Extra {
		return plainExtra("encoder.stats."+name, derive(encoder, func(stats [3]int) int { return stats[place] }))
	}
	heldDown := func(reason string, id uint32) Extra {
		microseconds := derive(scopedField(id, 0), func(nanoseconds uint64) uint64 { return nanoseconds / 1000 })
		return extra("clocks_event_reasons_counters."+reason, "us", "%d", microseconds)
	}
	return []Extra{
		utilization("encoder", "nvmlDeviceGetEncoderUtilization", nvml.Device.GetEncoderUtilization),
		utilization("decoder", "nvmlDeviceGetDecoderUtilization", nvml.Device.GetDecoderUtilization),
		utilization("jpeg", "nvmlDeviceGetJpgUtilization", nvml.Device.GetJpgUtilization),
		utilization("ofa", "nvmlDeviceGetOfaUtilization", nvml.Device.GetOfaUtilization),
		encoderStat("sessionCount", 0),
		encoderStat("averageFps", 1),
		encoderStat("averageLatency", 2),
		extra("clocks.current.video clocks.video", "MHz", "%d", clock(nvml.CLOCK_VIDEO)),
		extra("clocks.max.graphics clocks.max.gr", "MHz", "%d", callWith("nvmlDeviceGetMaxClockInfo", nvml.Device.GetMaxClockInfo, nvml.CLOCK_GRAPHICS)),
		// Drivers have had the older name all along.
		extra("clocks_event_reasons.supported clocks_throttle_reasons.supported", "", "0x%016X",
			call("nvmlDeviceGetSupportedClocksThrottleReasons", nvml.Device.GetSupportedClocksThrottleReasons)),
		heldDown("sw_power_cap", nvml.FI_DEV_CLOCKS_EVENT_REASON_SW_POWER_CAP),
		heldDown("sync_boost", nvml.FI_DEV_CLOCKS_EVENT_REASON_SYNC_BOOST),
		heldDown("sw_thermal_slowdown", nvml.FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN),
		heldDown("hw_thermal_slowdown", nvml.FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN),
		heldDown("hw_power_brake_slowdown", nvml.FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN),
		plainExtra("temperature.gpu.tlimit", derive(call("nvmlDeviceGetMarginTemperature", nvml.Device.GetMarginTemperature),
			func(m nvml.MarginTemperature) int32 { return m.MarginTemperature })),
	}
}

func powerExtras() []Extra {
	watts := func(names string, id, scope uint32) Extra {
		return extra(names, "W", "%.2f", derive(scopedField(id, scope), fromMilli))
	}
	least, most := callForTwo("nvmlDeviceGetPowerManagementLimitConstraints", nvml.Device.GetPowerManagementLimitConstraints)
	const gpu, module = nvml.POWER_SCOPE_GPU, nvml.POWER_SCOPE_MODULE
	return []Extra{
		enabledExtra("power.management", call("nvmlDeviceGetPowerManagementMode", nvml.Device.GetPowerManagementMode)),
		watts("power.draw.average gpu.power.draw.average", nvml.FI_DEV_POWER_AVERAGE, gpu),
		watts("power.draw.instant gpu.power.draw.instant", nvml.FI_DEV_POWER_INSTANT, gpu),
		extra("power.min_limit gpu.power.min_limit", "W", "%.2f", derive(least, fromMilli)),
		extra("power.max_limit gpu.power.max_limit", "W", "%.2f", derive(most, fromMilli)),
		watts("module.power.draw.average", nvml.FI_DEV_POWER_AVERAGE, module),
		watts("module.power.draw.instant", nvml.FI_DEV_POWER_INSTANT, module),
		watts("module.power.limit module.power.requested_limit", nvml.FI_DEV_POWER_REQUESTED_LIMIT, module),
		watts("module.enforced.power.limit module.power.current_limit", nvml.FI_DEV_POWER_CURRENT_LIMIT, module),
		watts("module.power.default_limit", nvml.FI_DEV_POWER_DEFAULT_LIMIT, module),
		watts("module.power.min_limit", nvml.FI_DEV_POWER_MIN_LIMIT, module),
		watts("module.power.max_limit", nvml.FI_DEV_POWER_MAX_LIMIT, module),
	}
}

// smoothingExtras are Blackwell's settings for evening out swings of power.
func smoothingExtras() []Extra {
	setting := func(name, unit string, id uint32) Extra {
		return extra("power_smoothing."+name, unit, "%d", scopedField(id, 0))
	}
	return []Extra{
		wordExtra("power_smoothing.delayed_power_smoothing_supported", recentField(nvml.FI_PWR_SMOOTHING_DELAYED_PWR_SMOOTHING_SUPPORTED), "No", "Yes"),
		setting("primary_power_floor", "W", nvml.FI_PWR_SMOOTHING_PRIMARY_POWER_FLOOR),
		setting("secondary_power_floor", "W", nvml.FI_PWR_SMOOTHING_SECONDARY_POWER_FLOOR),
		setting("min_primary_floor_activation_offset", "W", nvml.FI_PWR_SMOOTHING_MIN_PRIMARY_FLOOR_ACT_OFFSET),
		setting("min_primary_floor_activation_point", "W", nvml.FI_PWR_SMOOTHING_MIN_PRIMARY_FLOOR_ACT_POINT),
		setting("window_multiplier", "ms", nvml.FI_PWR_SMOOTHING_WINDOW_MULTIPLIER),
		setting("curr_profile.secondary_power_floor", "W", nvml.FI_PWR_SMOOTHING_PROFILE_SECONDARY_POWER_FLOOR),
		setting("curr_profile.primary_floor_act_window_multiplier", "", nvml.FI_PWR_SMOOTHING_PROFILE_PRIMARY_FLOOR_ACT_WIN_MULT),
		setting("curr_profile.primary_floor_tar_window_multiplier", "", nvml.FI_PWR_SMOOTHING_PROFILE_PRIMARY_FLOOR_TAR_WIN_MULT),
		setting("curr_profile.primary_floor_act_offset", "W", nvml.FI_PWR_SMOOTHING_PROFILE_PRIMARY_FLOOR_ACT_OFFSET),
		setting("admin_override.secondary_power_floor", "W", nvml.FI_PWR_SMOOTHING_ADMIN_OVERRIDE_SECONDARY_POWER_FLOOR),
		setting("admin_override.primary_floor_act_window_multiplier", "", nvml.FI_PWR_SMOOTHING_ADMIN_OVERRIDE_PRIMARY_FLOOR_ACT_WIN_MULT),
		setting("admin_override.primary_floor_tar_window_multiplier", "", nvml.FI_PWR_SMOOTHING_ADMIN_OVERRIDE_PRIMARY_FLOOR_TAR_WIN_MULT),
		setting("admin_override.primary_floor_act_offset", "W", nvml.FI_PWR_SMOOTHING_ADMIN_OVERRIDE_PRIMARY_FLOOR_ACT_OFFSET),
	}
}
