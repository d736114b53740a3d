// What only "gpud query" and the report ask for. Few tests vary it, so most of it is fixed.
#include <cstring>

#include "fields.h"

using namespace sim;

// Defines a getter of two values.
#define PAIR_GETTER(name, Type, first, second)                         \
  nvmlReturn_t name(nvmlDevice_t handle, Type* a, Type* b) {           \
    return on_card(#name, handle, [&]([[maybe_unused]] const Card& card) { return give(a, first), give(b, second); }); \
  }

#define TEXT_GETTER(name, text)                                          \
  nvmlReturn_t name(nvmlDevice_t handle, char* buffer, unsigned length) { \
    return on_card(#name, handle, [&](const Card&) { return give_text(text, buffer, length); }); \
  }

std::optional<uint64_t> sim::power_field(const Card& card, unsigned id, unsigned scope) {
  if (scope != NVML_POWER_SCOPE_GPU) return std::nullopt;
  if (id == NVML_FI_DEV_POWER_AVERAGE) return card.settings.number("power") * 1000;
  if (id == NVML_FI_DEV_POWER_INSTANT) return card.settings.number("power") * 1000 + 250;
  return std::nullopt;
}

TEXT_GETTER(nvmlDeviceGetBoardPartNumber, "900-00000-0001-000")
TEXT_GETTER(nvmlDeviceGetInforomImageVersion, "G000.0001.00.01")
GETTER(nvmlDeviceGetModuleId, unsigned, card.gpu + 1)
GETTER(nvmlDeviceGetDisplayMode, nvmlEnableState_t, card.settings.has("display"))
GETTER(nvmlDeviceGetPowerManagementMode, nvmlEnableState_t, NVML_FEATURE_ENABLED)
PAIR_GETTER(nvmlDeviceGetPowerManagementLimitConstraints, unsigned, 100'000, card.settings.number("default_power_limit") * 1000)
PAIR_GETTER(nvmlDeviceGetEncoderUtilization, unsigned, 3, 167'000)
PAIR_GETTER(nvmlDeviceGetGspFirmwareMode, unsigned, 1, 0)

nvmlReturn_t nvmlDeviceGetInforomVersion(nvmlDevice_t handle, nvmlInforomObject_t object, char* buffer, unsigned length) {
  return on_card(__func__, handle, [&](const Card&) {
    return object == NVML_INFOROM_POWER ? NVML_ERROR_NOT_SUPPORTED : give_text(object == NVML_INFOROM_ECC ? "7.16" : "2.1", buffer, length);
  });
}

// Since Ampere, a card tells only DRAM from SRAM.
nvmlReturn_t nvmlDeviceGetMemoryErrorCounter(nvmlDevice_t handle, nvmlMemoryErrorType_t type, nvmlEccCounterType_t span,
                                             nvmlMemoryLocation_t location, unsigned long long* count) {
  return on_card(__func__, handle, [&](const Card& card) {
    if (location != NVML_MEMORY_LOCATION_DRAM && location != NVML_MEMORY_LOCATION_SRAM) return NVML_ERROR_NOT_SUPPORTED;
    const bool counts = location == NVML_MEMORY_LOCATION_DRAM && type == NVML_MEMORY_ERROR_TYPE_CORRECTED && span == NVML_VOLATILE_ECC;
    return give(count, counts ? card.settings.number("corrected_ecc_errors") : 0);
  });
}

nvmlReturn_t nvmlDeviceGetPlatformInfo(nvmlDevice_t handle, nvmlPlatformInfo_t* info) {
  return on_card(__func__, handle, [&](const Card& card) {
    if (info->version != nvmlPlatformInfo_v1 && info->version != nvmlPlatformInfo_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    memcpy(info->chassisSerialNumber, "1820000000001", 14);
    info->ibGuid[7] = 0xab;
    info->peerType = 1;
    return give(&info->moduleId, card.gpu + 1);
  });
}
