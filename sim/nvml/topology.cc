// How cards are connected. Those with the same nvlink_group, pcie_switch or numa_node share one.
#include "../links.h"
#include "session.h"

using namespace sim;

namespace {

bool share(const char* key, const Card& card, nvmlDevice_t other) {
  return card.settings.has(key) && card.settings.text(key) == scenario()->gpus.at(resolve(other).first).text(key);
}

}  // namespace

nvmlReturn_t nvmlDeviceGetTopologyCommonAncestor(nvmlDevice_t handle, nvmlDevice_t other, nvmlGpuTopologyLevel_t* level) {
  return on_card(__func__, handle, [&](const Card& card) {
    if (share("pcie_switch", card, other)) return give(level, NVML_TOPOLOGY_SINGLE);
    return give(level, share("numa_node", card, other) ? NVML_TOPOLOGY_NODE : NVML_TOPOLOGY_SYSTEM);
  });
}

nvmlReturn_t nvmlDeviceGetP2PStatus(nvmlDevice_t handle, nvmlDevice_t other, nvmlGpuP2PCapsIndex_t what, nvmlGpuP2PStatus_t* status) {
  return on_card(__func__, handle, [&](const Card& card) {
    const bool able = what == NVML_P2P_CAPS_INDEX_NVLINK ? nvlinks_between(*scenario(), card.gpu, resolve(other).first) > 0
                                                         : card.settings.number("peer_access");
    return give(status, able ? NVML_P2P_STATUS_OK : NVML_P2P_STATUS_NOT_SUPPORTED);
  });
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t handle, unsigned link, nvmlIntNvLinkDeviceType_t* type) {
  return on_card(__func__, handle, [&](const Card& card) {
    if (link >= card.settings.numbers("nvlinks").size()) return NVML_ERROR_INVALID_ARGUMENT;
    return give(type, far_end(card.settings, link) == kNvSwitch ? NVML_NVLINK_DEVICE_TYPE_SWITCH : NVML_NVLINK_DEVICE_TYPE_GPU);
  });
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t handle, unsigned link, nvmlPciInfo_t* pci) {
  return on_card(__func__, handle, [&](const Card& card) {
    if (link >= card.settings.numbers("nvlinks").size()) return NVML_ERROR_INVALID_ARGUMENT;
    const int end = far_end(card.settings, link);
    const std::string address = end == kNvSwitch ? "FFFFFFFF:FF:FF.0" : scenario()->gpus.at(end).text("pci");
    *pci = {};
    sscanf(address.c_str(), "%x:%x:%x", &pci->domain, &pci->bus, &pci->device);
    return give_text(address, pci->busId, sizeof(pci->busId));
  });
}
