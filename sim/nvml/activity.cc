// GPM. A sample holds what the scenario said when it was taken, and an interval has its later sample's values.
#include <chrono>
#include <cmath>

#include "session.h"

using namespace sim;

struct nvmlGpmSample_st {
  int index = kNoGpu;
  std::optional<Settings> gpu;
  std::chrono::steady_clock::time_point taken;
};

static const char* key_of(unsigned metric) {
  switch (metric) {
    case NVML_GPM_METRIC_GRAPHICS_UTIL: return "utilization";
    case NVML_GPM_METRIC_SM_UTIL: return "sm_activity";
    case NVML_GPM_METRIC_SM_OCCUPANCY: return "sm_occupancy";
    case NVML_GPM_METRIC_ANY_TENSOR_UTIL: return "tensor_activity";
    case NVML_GPM_METRIC_DRAM_BW_UTIL: return "dram_activity";
    case NVML_GPM_METRIC_PCIE_TX_PER_SEC: return "pcie_transmit";
    case NVML_GPM_METRIC_PCIE_RX_PER_SEC: return "pcie_receive";
    case NVML_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC: return "nvlink_transmit";
    case NVML_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC: return "nvlink_receive";
    default: return nullptr;
  }
}

static bool has_gpm(const Card& card) { return card.settings.number("arch") >= 90 && !card.settings.has("virtual"); }

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t handle, nvmlGpmSupport_t* support) {
  return on_card(__func__, handle, [&](const Card& card) {
    return support->version == NVML_GPM_SUPPORT_VERSION ? give(&support->isSupportedDevice, has_gpm(card)) : NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  });
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t* sample) {
  return on_node(__func__, [&](const Scenario&) { return give(&sample->handle, new nvmlGpmSample_st); });
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t handle, nvmlGpmSample_t sample) {
  return on_card(__func__, handle, [&](const Card& card) {
    if (!sample.handle) return NVML_ERROR_INVALID_ARGUMENT;
    if (!has_gpm(card)) return NVML_ERROR_NOT_SUPPORTED;
    *sample.handle = {card.gpu, card.settings, std::chrono::steady_clock::now()};
    return NVML_SUCCESS;
  });
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t* request) {
  const nvmlGpmSample_st *earlier = request->sample1.handle, *later = request->sample2.handle;
  const auto compare = [&](const Scenario&) {
    if (request->version != NVML_GPM_METRICS_GET_VERSION) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    if (!earlier || !later || !earlier->gpu || !later->gpu) return NVML_ERROR_INVALID_ARGUMENT;
    if (later->taken - earlier->taken <= std::chrono::milliseconds(100)) return NVML_ERROR_INVALID_ARGUMENT;
    for (unsigned i = 0; i < request->numMetrics; i++) {
      nvmlGpmMetric_t& metric = request->metrics[i];
      const char* key = key_of(metric.metricId);
      const bool is_known = key && later->gpu->has(key);
      metric.nvmlReturn = is_known ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
      metric.value = !is_known || later->gpu->text(key) == "nan" ? NAN : later->gpu->number(key);
    }
    return NVML_SUCCESS;
  };
  return on_node(__func__, compare, later ? later->index : kNoGpu);
}
