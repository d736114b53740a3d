// What changes slowly: the clocks that are set, heat and spare parts.
#include "fields.h"

using namespace sim;

namespace {

// From Ada on, a card gives margins in the place of thresholds.
bool has_margins(const Card& card) { return card.settings.number("arch") >= 89; }

// Reads one of a list of counters.
uint64_t count_at(const Card& card, const char* key, size_t place) { return parse_count(split(card.settings.text(key), ',').at(place)); }

// The scenario gives GRAPHICS,MEMORY. With none, the card's highest clocks serve.
unsigned clock_of(const Card& card, const char* key, nvmlClockType_t type) {
  if (card.settings.has(key)) return card.settings.numbers(key).at(type == NVML_CLOCK_MEM);
  return type == NVML_CLOCK_MEM ? 2000 : card.settings.number("max_sm_clock");
}

}  // namespace

// The scenario gives the seconds as POWER_CAP,SOFTWARE_THERMAL,HARDWARE_THERMAL,POWER_BRAKE. An older driver has only the first.
std::optional<uint64_t> sim::wear_field(const Card& card, unsigned id) {
  const auto nanoseconds = [&](size_t place) -> std::optional<uint64_t> {
    if (place >= split(card.settings.text("throttled"), ',').size()) return std::nullopt;
    return count_at(card, "throttled", place) * 1'000'000'000;
  };
  switch (id) {
    case NVML_FI_DEV_PERF_POLICY_POWER: return nanoseconds(0);
    case NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN: return nanoseconds(1);
    case NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN: return nanoseconds(2);
    case NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN: return nanoseconds(3);
    default: return std::nullopt;
  }
}

nvmlReturn_t nvmlDeviceGetApplicationsClock(nvmlDevice_t handle, nvmlClockType_t type, unsigned* megahertz) {
  return on_card(__func__, handle, [&](const Card& card) {
    return give(megahertz, clock_of(card, card.settings.has("application_clocks") ? "application_clocks" : "default_application_clocks", type));
  });
}

nvmlReturn_t nvmlDeviceGetDefaultApplicationsClock(nvmlDevice_t handle, nvmlClockType_t type, unsigned* megahertz) {
  return on_card(__func__, handle, [&](const Card& card) { return give(megahertz, clock_of(card, "default_application_clocks", type)); });
}

nvmlReturn_t nvmlDeviceGetMarginTemperature(nvmlDevice_t handle, nvmlMarginTemperature_t* margin) {
  return on_card(__func__, handle, [&](const Card& card) {
    if (margin->version != nvmlMarginTemperature_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    if (!has_margins(card)) return NVML_ERROR_NOT_SUPPORTED;
    return give(&margin->marginTemperature, card.settings.number("max_temperature") - card.settings.number("temperature"));
  });
}

nvmlReturn_t nvmlDeviceGetTemperatureThreshold(nvmlDevice_t handle, nvmlTemperatureThresholds_t type, unsigned* celsius) {
  return on_card(__func__, handle, [&](const Card& card) {
    if (has_margins(card)) return give(celsius, 0);
    return give(celsius, type == NVML_TEMPERATURE_THRESHOLD_MEM_MAX ? 95 : card.settings.number("max_temperature"));
  });
}

nvmlReturn_t nvmlDeviceValidateInforom(nvmlDevice_t handle) {
  return on_card(__func__, handle, [&](const Card& card) { return card.settings.has("corrupt_inforom") ? NVML_ERROR_CORRUPTED_INFOROM : NVML_SUCCESS; });
}

// The scenario gives CHANNEL,TPC.
nvmlReturn_t nvmlDeviceGetRepairStatus(nvmlDevice_t handle, nvmlRepairStatus_t* status) {
  return on_card(__func__, handle, [&](const Card& card) {
    if (status->version != nvmlRepairStatus_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    status->bChannelRepairPending = count_at(card, "pending_repairs", 0);
    return give(&status->bTpcRepairPending, count_at(card, "pending_repairs", 1));
  });
}

nvmlReturn_t nvmlDeviceGetUnrepairableMemoryFlag_v1(nvmlDevice_t handle, nvmlUnrepairableMemoryStatus_v1_t* status) {
  return on_card(__func__, handle, [&](const Card& card) { return give(&status->bUnrepairableMemory, card.settings.has("unrepairable")); });
}

// The scenario gives the banks that have ONE,NO spare row.
nvmlReturn_t nvmlDeviceGetRowRemapperHistogram(nvmlDevice_t handle, nvmlRowRemapperHistogramValues_t* banks) {
  return on_card(__func__, handle, [&](const Card& card) {
    const unsigned low = count_at(card, "worn_banks", 0), none = count_at(card, "worn_banks", 1);
    return give(banks, nvmlRowRemapperHistogramValues_t{2560 - low - none, 0, 0, low, none});
  });
}

// The scenario gives CORRECTABLE,UNCORRECTABLE.
nvmlReturn_t nvmlDeviceGetSramEccErrorStatus(nvmlDevice_t handle, nvmlEccSramErrorStatus_t* status) {
  return on_card(__func__, handle, [&](const Card& card) {
    if (status->version != nvmlEccSramErrorStatus_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    status->aggregateCor = count_at(card, "sram_errors", 0);
    status->aggregateUncParity = count_at(card, "sram_errors", 1);
    return give(&status->bThresholdExceeded, card.settings.number("sram_threshold"));
  });
}
