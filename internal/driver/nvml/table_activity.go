package nvml

import "github.com/NVIDIA/go-nvml/pkg/nvml"

// activityRows are means over the time between two samples of the counters.
func activityRows() []Reading {
	all := allActivity()
	traffic := func(id nvml.GpmMetricId) getter[float64] { return derive(activity(all, id), fromMebi) }

	return []Reading{
		{
			Key: "engine_activity_percent", Unit: Activity, Help: "The share of time in which the graphics and compute engine had work.",
			Metric: "gpud_gpu_engine_activity_ratio", DCGM: "DCGM_FI_PROF_GR_ENGINE_ACTIVE",
			get: activity(all, nvml.GPM_METRIC_GRAPHICS_UTIL),
		},
		{
			Key: "sm_activity_percent", Unit: Activity, Help: "The share of the SMs' time in which they had a warp.",
			Metric: "gpud_gpu_sm_activity_ratio", DCGM: "DCGM_FI_PROF_SM_ACTIVE",
			get: activity(all, nvml.GPM_METRIC_SM_UTIL),
		},
		{
			Key: "sm_occupancy_percent", Unit: Activity, Help: "The warps on the SMs, as a share of the most that they hold.",
			Metric: "gpud_gpu_sm_occupancy_ratio", DCGM: "DCGM_FI_PROF_SM_OCCUPANCY",
			get: activity(all, nvml.GPM_METRIC_SM_OCCUPANCY),
		},
		{
			Key: "tensor_activity_percent", Unit: Activity, Help: "The share of time in which the tensor cores worked.",
			Metric: "gpud_gpu_tensor_activity_ratio", DCGM: "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE",
			get: activity(all, nvml.GPM_METRIC_ANY_TENSOR_UTIL),
		},
		{
			Key: "dram_activity_percent", Unit: Activity, Help: "The share of the memory's bandwidth that was used.",
			Metric: "gpud_gpu_dram_activity_ratio", DCGM: "DCGM_FI_PROF_DRAM_ACTIVE",
			get: activity(all, nvml.GPM_METRIC_DRAM_BW_UTIL),
		},
		{
			Key: "pcie_transmit_bytes_per_second", Unit: BytesPerSecond, Help: "PCIe traffic from the card.",
			Metric: "gpud_gpu_pcie_transmit_bytes_per_second", DCGM: "DCGM_FI_PROF_PCIE_TX_BYTES",
			get: traffic(nvml.GPM_METRIC_PCIE_TX_PER_SEC),
		},
		{
			Key: "pcie_receive_bytes_per_second", Unit: BytesPerSecond, Help: "PCIe traffic to the card.",
			Metric: "gpud_gpu_pcie_receive_bytes_per_second", DCGM: "DCGM_FI_PROF_PCIE_RX_BYTES",
			get: traffic(nvml.GPM_METRIC_PCIE_RX_PER_SEC),
		},
		{
			Key: "nvlink_transmit_bytes_per_second", Unit: BytesPerSecond, Help: "NVLink traffic from the card, over all links.",
			Metric: "gpud_gpu_nvlink_transmit_bytes_per_second", DCGM: "DCGM_FI_PROF_NVLINK_TX_BYTES",
			get: traffic(nvml.GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC),
		},
		{
			Key: "nvlink_receive_bytes_per_second", Unit: BytesPerSecond, Help: "NVLink traffic to the card, over all links.",
			Metric: "gpud_gpu_nvlink_receive_bytes_per_second", DCGM: "DCGM_FI_PROF_NVLINK_RX_BYTES",
			get: traffic(nvml.GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC),
		},
	}
}
