// What a card is.
#include <algorithm>

#include "session.h"

using namespace sim;

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t handle, char* uuid, unsigned length) {
  return on_card(__func__, handle, [&](const Card& card) {
    std::string text = scenario()->uuid(card.gpu, card.mig_slot);
    for (const int dash : {20, 16, 12, 8}) text.insert(dash, "-");
    return give_text((card.mig_slot < 0 ? "GPU-" : "MIG-") + text, uuid, length);
  });
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t handle, char* name, unsigned length) {
  return on_card(__func__, handle, [&](const Card& card) {
    std::string text = card.settings.text("name");
    std::replace(text.begin(), text.end(), '_', ' ');
    if (text.rfind("Simulated", 0) != 0) text = "Simulated " + text;
    return give_text(card.mig_slot < 0 ? text : text + " MIG 1g", name, length);
  });
}

nvmlReturn_t nvmlDeviceGetSerial(nvmlDevice_t handle, char* serial, unsigned length) {
  return on_card(__func__, handle, [&](const Card& card) { return give_text(std::to_string(1650000000000 + card.gpu), serial, length); });
}

nvmlReturn_t nvmlDeviceGetVbiosVersion(nvmlDevice_t handle, char* version, unsigned length) {
  return on_card(__func__, handle, [&](const Card& card) { return give_text(card.settings.text("vbios"), version, length); });
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t handle, nvmlPciInfo_t* pci) {
  return on_card(__func__, handle, [&](const Card& card) {
    *pci = {};
    sscanf(card.settings.text("pci").c_str(), "%x:%x:%x", &pci->domain, &pci->bus, &pci->device);
    return give_text(card.settings.text("pci"), pci->busId, sizeof(pci->busId));
  });
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t handle, int* major, int* minor) {
  return on_card(__func__, handle, [&](const Card& card) {
    *major = card.settings.number("arch") / 10;
    return give(minor, card.settings.number("arch") % 10);
  });
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t handle, nvmlClockType_t type, unsigned* megahertz) {
  return on_card(__func__, handle, [&](const Card& card) {
    return give(megahertz, type == NVML_CLOCK_MEM ? 2000 : card.settings.number("max_sm_clock"));
  });
}

nvmlReturn_t nvmlDeviceGetNumGpuCores(nvmlDevice_t handle, unsigned* cores) {
  return on_card(__func__, handle, [&](const Card& card) {
    return card.settings.has("cores") ? give(cores, card.settings.number("cores")) : NVML_ERROR_NOT_SUPPORTED;
  });
}

nvmlReturn_t nvmlDeviceGetEccMode(nvmlDevice_t handle, nvmlEnableState_t* current, nvmlEnableState_t* pending) {
  return on_card(__func__, handle, [&](const Card& card) {
    const nvmlEnableState_t mode = card.settings.has("ecc_off") ? NVML_FEATURE_DISABLED : NVML_FEATURE_ENABLED;
    return card.settings.number("ecc") ? give(current, *pending = mode) : NVML_ERROR_NOT_SUPPORTED;
  });
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t handle, unsigned* current, unsigned* pending) {
  return on_card(__func__, handle, [&](const Card& card) { return give(current, *pending = card.settings.has("mig")); });
}

nvmlReturn_t nvmlDeviceGetAttributes_v2(nvmlDevice_t handle, nvmlDeviceAttributes_t* attributes) {
  return on_card(__func__, handle, [&](const Card& card) {
    if (card.mig_slot < 0) return NVML_ERROR_NOT_SUPPORTED;
    *attributes = {};
    return give(&attributes->multiprocessorCount, 2);
  });
}

nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t handle, unsigned* id) {
  return on_card(__func__, handle, [&](const Card& card) {
    return card.mig_slot < 0 ? NVML_ERROR_NOT_SUPPORTED : give(id, card.mig_slot + 1);
  });
}

GETTER(nvmlDeviceGetComputeInstanceId, unsigned, 0)

// Every card is beside all of the machine's first 64 CPUs.
nvmlReturn_t nvmlDeviceGetCpuAffinity(nvmlDevice_t handle, unsigned words, unsigned long* set) {
  return on_card(__func__, handle, [&](const Card&) {
    std::fill_n(set, words, 0);
    return give(set, ~0ul);
  });
}

nvmlReturn_t nvmlDeviceGetC2cModeInfoV(nvmlDevice_t handle, nvmlC2cModeInfo_v1_t* info) {
  return on_card(__func__, handle, [&](const Card& card) {
    return card.settings.has("c2c") ? give(&info->isC2cEnabled, 1) : NVML_ERROR_NOT_SUPPORTED;
  });
}

GETTER(nvmlDeviceGetIndex, unsigned, card.gpu)
GETTER(nvmlDeviceGetMemoryBusWidth, unsigned, card.settings.number("bus_width"))
GETTER(nvmlDeviceGetMaxPcieLinkGeneration, unsigned, card.settings.number("slot_generation"))
GETTER(nvmlDeviceGetGpuMaxPcieLinkGeneration, unsigned, card.settings.number("card_generation"))
GETTER(nvmlDeviceGetMaxPcieLinkWidth, unsigned, 16)
GETTER(nvmlDeviceGetComputeMode, nvmlComputeMode_t, card.settings.number("compute_mode"))
GETTER(nvmlDeviceGetMinorNumber, unsigned, card.settings.number("minor"))
GETTER(nvmlDeviceGetNumaNodeId, unsigned, card.settings.number("numa_node"))
GETTER(nvmlDeviceGetVirtualizationMode, nvmlGpuVirtualizationMode_t,
       card.settings.has("virtual")       ? NVML_GPU_VIRTUALIZATION_MODE_VGPU
       : card.settings.has("passthrough") ? NVML_GPU_VIRTUALIZATION_MODE_PASSTHROUGH
                                          : NVML_GPU_VIRTUALIZATION_MODE_NONE)
