package nvml

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
)

// linkRows is the part of the table about PCIe, NVLink and the fabric.
func linkRows() []Reading {
	nvlinks := paced("nvlinks", (*Card).nvlinks)
	fabric := paced("fabric", (*Card).fabric)
	slot := getter[Link](slotOfCard).onlyIf(func(l Link) bool { return l.Width > 0 })

	return []Reading{
		{
			Key: "pcie_generation", Unit: Code, Help: "The PCIe generation now. An idle link slows down.",
			Metric: "gpud_gpu_pcie_generation", Query: "pcie.link.gen.current, pcie.link.gen.gpucurrent", Watch: "the PCIe link's speed", MayLack: true, Brief: true,
			get: call("nvmlDeviceGetCurrPcieLinkGeneration", nvml.Device.GetCurrPcieLinkGeneration),
		},
		{
			Key: "pcie_width", Unit: Count, Help: "The PCIe width now.",
			Metric: "gpud_gpu_pcie_lanes", Query: "pcie.link.width.current", Watch: "the PCIe link's width", MayLack: true, Brief: true,
			get: call("nvmlDeviceGetCurrPcieLinkWidth", nvml.Device.GetCurrPcieLinkWidth),
		},
		{
			Key: "pcie_replays", Unit: Count, Help: "Packets that the PCIe link has resent.",
			Metric: "gpud_gpu_pcie_replays_total", DCGM: "DCGM_FI_DEV_PCIE_REPLAY_COUNTER", Query: "pcie.replays", Own: true, Watch: "PCIe replays", Brief: true,
			// In each sample under a job, or an ack or an acceptance would come before replays that it should cover.
			get: unlessVacant(pace{}, "replays", (*Card).replays),
		},
		{
			Key: "pcie_errors", Unit: Custom, Help: "Errors that the GPU has counted on its PCIe link.",
			Metric: "gpud_gpu_pcie_errors_total", Query: "pcie.errors", Own: true, Watch: "PCIe errors",
			get: pacedAt(halfMinutely, "pcie errors", (*Card).pcieErrors),
		},
		{
			Key: "slot_pcie_generation", Unit: Code, Help: "The best PCIe generation of the card's slot, where sysfs shows it.",
			Metric: "gpud_gpu_pcie_slot_generation",
			get:    derive(slot, func(l Link) int { return l.Generation }),
		},
		{
			Key: "slot_pcie_width", Unit: Count, Help: "The PCIe width of the card's slot, where sysfs shows it.",
			Metric: "gpud_gpu_pcie_slot_lanes",
			get:    derive(slot, func(l Link) int { return l.Width }),
		},

		{
			Key: "nvlinks", Unit: Custom, Help: "1 if the NVLink is active. Some are inactive by design.",
			Metric: "gpud_gpu_nvlink_active", Query: "nvlink.count, nvlink.active", Own: true, Watch: "NVLinks", MayLack: true, Brief: true,
			get: nvlinks,
		},
		{
			Key: "nvlink_errors", Unit: Custom, Help: "Errors on all the active NVLinks.",
			Metric: "gpud_gpu_nvlink_errors_total", Query: "nvlink.errors", Own: true, Watch: "NVLink errors",
			get: ofActiveLinks("nvlink errors", nvlinks, (*Card).nvlinkErrors),
		},
		{
			Key: "nvlink_bit_error_rates", Unit: Custom, Help: "The bit-error rate of the worst active NVLink.",
			Metric: "gpud_gpu_nvlink_bit_error_ratio", Watch: "NVLink bit-error rates", MayLack: true,
			get: ofActiveLinks("bit-error rates", nvlinks, (*Card).nvlinkBitErrorRates),
		},
		{
			Key: "c2c_errors", Unit: Custom, Help: "Errors on the NVLink-C2C links to the CPU.",
			Metric: "gpud_gpu_c2c_errors_total", Query: "c2c.errors", Own: true, Watch: "C2C errors",
			get: pacedAt(minutely, "c2c errors", (*Card).c2cErrors),
		},

		{
			Key: "fabric_state", Unit: Custom, Help: "1 once the card has joined the NVSwitch fabric.",
			Metric: "gpud_gpu_fabric_ready", Query: "fabric.state", Bare: true, Brief: true,
			get: derive(fabric, fabricState), number: hasJoinedFabric,
		},
		{
			Key: "fabric_status", Unit: Custom, Help: "The NVML code with which joining the fabric ended.",
			Query: "fabric.status", Bare: true, Brief: true,
			get: derive(fabric.onlyIf(func(f fabricInfo) bool { return f.state == nvml.GPU_FABRIC_STATE_COMPLETED }),
				func(f fabricInfo) uint32 { return f.status }),
		},
		{
			Key: "fabric_health_mask", Unit: Code, Help: "NVML's bits for the fabric's health. A healthy mask is not 0.",
			Metric: "gpud_gpu_fabric_health_mask", Watch: "the fabric's health", MayLack: true, Brief: true,
			get: derive(fabric.onlyIf(func(f fabricInfo) bool { return f.healthMask != 0 }), func(f fabricInfo) uint32 { return f.healthMask }),
		},
	}
}

func hasJoinedFabric(s *api.Sample) float64 {
	return oneIf(s.FabricStatus == api.Some(0))
}
