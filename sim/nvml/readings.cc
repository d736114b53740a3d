// What a card is doing.
#include <optional>

#include "fields.h"

using namespace sim;

namespace {

constexpr uint64_t kReservedBytes = 1 << 20;

uint64_t total_bytes(const Card& card) { return card.settings.number("memory") / (card.mig_slot < 0 ? 1 : 2) + kReservedBytes; }

// Another process loads a card by the scenario's utilization.
bool is_loaded(const Card& card) { return in_use(card.gpu) || card.settings.number("utilization") >= 50; }

// The scenario lists processes as PID:BYTES,PID:BYTES.
nvmlReturn_t list_processes(const char* call, const char* key, nvmlDevice_t handle, unsigned* count, nvmlProcessInfo_v2_t* out) {
  return on_card(call, handle, [&](const Card& card) {
    const std::vector<std::string> entries = split(card.settings.text(key), ',');
    const unsigned room = *count;
    *count = entries.size();
    if (room < entries.size()) return NVML_ERROR_INSUFFICIENT_SIZE;
    for (const std::string& entry : entries) {
      const std::vector<std::string> fields = split(entry, ':');
      const unsigned long long bytes = fields.size() > 1 ? parse_number(fields[1]) : NVML_VALUE_NOT_AVAILABLE;
      *out++ = {static_cast<unsigned>(parse_number(fields.at(0))), bytes, ~0u, ~0u};
    }
    return NVML_SUCCESS;
  });
}

// The scenario gives retired pages as SINGLE_BIT,DOUBLE_BIT,PENDING.
std::optional<int64_t> field_value(const Card& card, unsigned id) {
  const auto setting = [&](const char* key, size_t place) -> std::optional<int64_t> {
    const std::vector<int64_t> values = card.settings.numbers(key);
    return place < values.size() ? std::optional(values[place]) : std::nullopt;
  };
  switch (id) {
    case NVML_FI_DEV_MEMORY_TEMP: return setting("memory_temperature", 0);
    case NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON: return card.settings.has("nvlinks") ? setting("nvlink_speed", 0) : std::nullopt;
    case NVML_FI_DEV_RETIRED_SBE: return setting("retired_pages", 0);
    case NVML_FI_DEV_RETIRED_DBE: return setting("retired_pages", 1);
    case NVML_FI_DEV_RETIRED_PENDING: return setting("retired_pages", 2);
    case NVML_FI_DEV_GET_GPU_RECOVERY_ACTION: return setting("recovery_action", 0);
    default: return std::nullopt;
  }
}

}  // namespace

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t handle, nvmlMemory_v2_t* memory) {
  return on_card(__func__, handle, [&](const Card& card) {
    if (memory->version != nvmlMemory_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    const uint64_t total = total_bytes(card), used = card.settings.number("used");
    return give(memory, nvmlMemory_v2_t{nvmlMemory_v2, total, kReservedBytes, total - kReservedBytes - used, used});
  });
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t handle, nvmlMemory_t* memory) {
  return on_card(__func__, handle, [&](const Card& card) {
    const uint64_t total = total_bytes(card), used = card.settings.number("used") + kReservedBytes;
    return give(memory, nvmlMemory_t{total, total - used, used});
  });
}

#define PROCESS_LIST(name, key)                                                       \
  nvmlReturn_t name(nvmlDevice_t handle, unsigned* count, nvmlProcessInfo_v2_t* out) { \
    return list_processes(#name, key, handle, count, out);                            \
  }

PROCESS_LIST(nvmlDeviceGetComputeRunningProcesses_v2, "processes")
PROCESS_LIST(nvmlDeviceGetComputeRunningProcesses_v3, "processes")
PROCESS_LIST(nvmlDeviceGetMPSComputeRunningProcesses_v2, "mps_processes")
PROCESS_LIST(nvmlDeviceGetMPSComputeRunningProcesses_v3, "mps_processes")
PROCESS_LIST(nvmlDeviceGetGraphicsRunningProcesses_v2, "graphics_processes")
PROCESS_LIST(nvmlDeviceGetGraphicsRunningProcesses_v3, "graphics_processes")

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t handle, nvmlMemoryErrorType_t type, nvmlEccCounterType_t span,
                                         unsigned long long* count) {
  return on_card(__func__, handle, [&](const Card& card) {
    if (!card.settings.number("ecc") || card.settings.has("ecc_off")) return NVML_ERROR_NOT_SUPPORTED;
    if (type == NVML_MEMORY_ERROR_TYPE_CORRECTED) return give(count, card.settings.number("corrected_ecc_errors"));
    const int64_t earlier = span == NVML_AGGREGATE_ECC ? card.settings.number("earlier_ecc_errors") : 0;
    return give(count, earlier + card.settings.number("ecc_errors") + (in_use(card.gpu) ? card.settings.number("ecc_errors_in_test") : 0));
  });
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t handle, nvmlTemperatureSensors_t, unsigned* celsius) {
  return on_card(__func__, handle, [&](const Card& card) { return give(celsius, card.settings.number("temperature")); });
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t handle, nvmlClockType_t type, unsigned* megahertz) {
  return on_card(__func__, handle, [&](const Card& card) {
    const int64_t loaded = card.settings.has("slow_clock") ? card.settings.number("slow_clock") : 1755;
    return give(megahertz, type == NVML_CLOCK_MEM ? 2000 : is_loaded(card) ? loaded : 345);
  });
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t handle, nvmlUtilization_t* rates) {
  return on_card(__func__, handle, [&](const Card& card) {
    const unsigned percent = card.settings.number("utilization");
    return card.settings.has("mig") ? NVML_ERROR_NOT_SUPPORTED : give(rates, nvmlUtilization_t{percent, percent / 2});
  });
}

nvmlReturn_t nvmlDeviceGetFanSpeed(nvmlDevice_t handle, unsigned* percent) {
  return on_card(__func__, handle, [&](const Card& card) {
    return card.settings.has("fan") ? give(percent, card.settings.number("fan")) : NVML_ERROR_NOT_SUPPORTED;
  });
}

// The call succeeds even where a field does not, and that field then holds junk.
nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t handle, int count, nvmlFieldValue_t* fields) {
  return on_card(__func__, handle, [&](const Card& card) {
    for (nvmlFieldValue_t* field = fields; field < fields + count; field++) {
      const std::optional<int64_t> value = field_value(card, field->fieldId);
      std::optional<uint64_t> wide = wear_field(card, field->fieldId);
      if (!wide) wide = power_field(card, field->fieldId, field->scopeId);
      if (!wide) wide = link_field(card, field->fieldId, field->scopeId);
      field->nvmlReturn = value || wide ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
      field->valueType = wide ? NVML_VALUE_TYPE_UNSIGNED_LONG_LONG : NVML_VALUE_TYPE_UNSIGNED_INT;
      field->value.ullVal = wide.value_or(0x7ffffffffffffff0);
      if (value) field->value.uiVal = *value;
    }
    return NVML_SUCCESS;
  }, "fields=" + std::to_string(count));
}

// The scenario gives CORRECTABLE,UNCORRECTABLE,PENDING,FAILED.
nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t handle, unsigned* correctable, unsigned* uncorrectable, unsigned* pending,
                                       unsigned* failed) {
  return on_card(__func__, handle, [&](const Card& card) {
    if (card.settings.has("mig")) return NVML_ERROR_NOT_SUPPORTED;
    const std::vector<int64_t> rows = card.settings.numbers("remapped_rows");
    *correctable = rows.at(0), *uncorrectable = rows.at(1), *pending = rows.at(2);
    return give(failed, rows.at(3));
  });
}

GETTER(nvmlDeviceGetTotalEnergyConsumption, unsigned long long, card.settings.number("energy") * 1000)
GETTER(nvmlDeviceGetPowerManagementLimit, unsigned, card.settings.number("power_limit") * 1000)
GETTER(nvmlDeviceGetPowerManagementDefaultLimit, unsigned, card.settings.number("default_power_limit") * 1000)
GETTER(nvmlDeviceGetPerformanceState, nvmlPstates_t, NVML_PSTATE_0)
GETTER(nvmlDeviceGetPersistenceMode, nvmlEnableState_t, card.settings.number("persistence"))
GETTER(nvmlDeviceGetPcieReplayCounter, unsigned, card.settings.number("pcie_replays"))
GETTER(nvmlDeviceGetDisplayActive, nvmlEnableState_t, card.settings.has("display"))
GETTER(nvmlDeviceGetPowerUsage, unsigned, card.settings.number("power") * 1000)
GETTER(nvmlDeviceGetEnforcedPowerLimit, unsigned, card.settings.number("power_limit") * 1000)
GETTER(nvmlDeviceGetCurrentClocksEventReasons, unsigned long long, card.settings.number("clock_reasons"))
GETTER(nvmlDeviceGetCurrentClocksThrottleReasons, unsigned long long, card.settings.number("clock_reasons"))

// An idle link rests at the first generation.
GETTER(nvmlDeviceGetCurrPcieLinkGeneration, unsigned, is_loaded(card) ? card.settings.number("link_generation") : 1)
GETTER(nvmlDeviceGetCurrPcieLinkWidth, unsigned, card.settings.number("link_width"))
