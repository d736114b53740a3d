// What a card reports of its links: PCIe, NVLink, C2C and the fabric.
#include <chrono>

#include "fields.h"

using namespace sim;

namespace {

constexpr unsigned kAllLinks = 0xffffffff;
constexpr unsigned kC2cLinks = 5;
// How the driver writes a bit-error rate of zero, for one link and for the sum of the symbol rates.
constexpr uint64_t kZeroRate = 0xfff, kZeroRateOfAll = 0xfee;

using Kinds = std::map<unsigned, std::string>;

// The scenario lists counts as KIND:LINK:COUNT, or as KIND:COUNT where there is one link.
std::optional<uint64_t> staged_count(const Card& card, const char* key, const std::string& kind, unsigned link) {
  std::optional<uint64_t> sum;
  for (const std::string& entry : split(card.settings.text(key), ',')) {
    const std::vector<std::string> parts = split(entry, ':');
    const bool is_on_link = parts.size() < 3 || link == kAllLinks || parse_number(parts[1]) == link;
    if (parts.at(0) == kind && is_on_link) sum = sum.value_or(0) + parse_count(parts.back());
  }
  return sum;
}

std::optional<uint64_t> count_of(const Card& card, const char* key, const Kinds& kinds, unsigned id, unsigned link) {
  const auto kind = kinds.find(id);
  if (kind == kinds.end()) return std::nullopt;
  return staged_count(card, key, kind->second, link).value_or(0);
}

// A link that is down has no counters.
bool is_up(const Card& card, unsigned link) {
  const std::vector<int64_t> states = card.settings.numbers("nvlinks");
  return link < states.size() && states[link] != NVML_NVLINK_STATE_INACTIVE;
}

std::optional<uint64_t> pcie_field(const Card& card, unsigned id) {
  static const Kinds kinds = {
      {NVML_FI_DEV_PCIE_COUNT_CORRECTABLE_ERRORS, "correctable"}, {NVML_FI_DEV_PCIE_COUNT_RECEIVER_ERROR, "receiver"},
      {NVML_FI_DEV_PCIE_COUNT_BAD_TLP, "bad_tlp"},                {NVML_FI_DEV_PCIE_COUNT_BAD_DLLP, "bad_dllp"},
      {NVML_FI_DEV_PCIE_COUNT_LCRC_ERROR, "lcrc"},                {NVML_FI_DEV_PCIE_REPLAY_ROLLOVER_COUNTER, "replay_rollover"},
      {NVML_FI_DEV_PCIE_COUNT_NON_FATAL_ERROR, "non_fatal"},      {NVML_FI_DEV_PCIE_COUNT_FATAL_ERROR, "fatal"},
  };
  return count_of(card, "pcie_errors", kinds, id, 0);
}

std::optional<uint64_t> c2c_field(const Card& card, unsigned id, unsigned link) {
  static const Kinds kinds = {
      {NVML_FI_DEV_C2C_LINK_ERROR_INTR, "crc"},
      {NVML_FI_DEV_C2C_LINK_ERROR_REPLAY, "replay"},
      {NVML_FI_DEV_C2C_LINK_ERROR_REPLAY_B2B, "repeated_replay"},
  };
  if (!card.settings.has("c2c") || link >= kC2cLinks) return std::nullopt;
  return id == NVML_FI_DEV_C2C_LINK_COUNT ? kC2cLinks : count_of(card, "c2c_errors", kinds, id, link);
}

std::optional<uint64_t> hopper_field(const Card& card, unsigned id, unsigned link) {
  static const Kinds kinds = {
      {NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY, "replay"},
      {NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY, "recovery"},
      {NVML_FI_DEV_NVLINK_ERROR_DL_CRC, "crc"},
  };
  return is_up(card, link) ? count_of(card, "nvlink_errors", kinds, id, link) : std::nullopt;
}

std::optional<uint64_t> blackwell_field(const Card& card, unsigned id, unsigned link) {
  static const Kinds kinds = {
      {NVML_FI_DEV_NVLINK_COUNT_MALFORMED_PACKET_ERRORS, "malformed"},
      {NVML_FI_DEV_NVLINK_COUNT_BUFFER_OVERRUN_ERRORS, "overrun"},
      {NVML_FI_DEV_NVLINK_COUNT_RCV_ERRORS, "receive"},
      {NVML_FI_DEV_NVLINK_COUNT_RCV_REMOTE_ERRORS, "remote"},
      {NVML_FI_DEV_NVLINK_COUNT_RCV_GENERAL_ERRORS, "general"},
      {NVML_FI_DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS, "integrity"},
      {NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS, "recovery"},
      {NVML_FI_DEV_NVLINK_COUNT_EFFECTIVE_ERRORS, "effective"},
      {NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS, "symbol"},
  };
  if (link == kAllLinks ? !card.settings.has("nvlinks") : !is_up(card, link)) return std::nullopt;
  switch (id) {
    case NVML_FI_DEV_NVLINK_COUNT_EFFECTIVE_BER: return staged_count(card, "nvlink_ber", "effective", link).value_or(kZeroRate);
    case NVML_FI_DEV_NVLINK_COUNT_SYMBOL_BER:
      return staged_count(card, "nvlink_ber", "symbol", link).value_or(link == kAllLinks ? kZeroRateOfAll : kZeroRate);
    default: return count_of(card, "nvlink_errors", kinds, id, link);
  }
}

}  // namespace

uint64_t sim::parse_count(const std::string& text) {
  const size_t slash = text.find("/s");
  if (slash == std::string::npos) return parse_number(text);
  const std::chrono::duration<double> uptime = std::chrono::steady_clock::now().time_since_epoch();
  return parse_number(text.substr(0, slash)) * uptime.count();
}

std::optional<uint64_t> sim::link_field(const Card& card, unsigned id, unsigned scope) {
  if (const auto value = pcie_field(card, id)) return value;
  if (const auto value = c2c_field(card, id, scope)) return value;
  const int64_t arch = card.settings.number("arch");
  if (arch < 90) return std::nullopt;
  if (id == NVML_FI_DEV_NVLINK_GET_STATE) {
    const std::vector<int64_t> states = card.settings.numbers("nvlinks");
    return scope < states.size() ? std::optional<uint64_t>(states[scope]) : std::nullopt;
  }
  return arch == 90 ? hopper_field(card, id, scope) : blackwell_field(card, id, scope);
}

// The scenario gives each link's state: 0 for down, 1 for up and 2 for asleep. This call cannot tell the last from the first.
nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t handle, unsigned link, nvmlEnableState_t* active) {
  return on_card(__func__, handle, [&](const Card& card) {
    const std::vector<int64_t> links = card.settings.numbers("nvlinks");
    if (links.empty()) return NVML_ERROR_NOT_SUPPORTED;
    return link < links.size() ? give(active, links[link] == NVML_NVLINK_STATE_ACTIVE) : NVML_ERROR_INVALID_ARGUMENT;
  });
}

// Cards before Hopper have this in the place of fields.
nvmlReturn_t nvmlDeviceGetNvLinkErrorCounter(nvmlDevice_t handle, unsigned link, nvmlNvLinkErrorCounter_t counter, unsigned long long* count) {
  static const Kinds kinds = {
      {NVML_NVLINK_ERROR_DL_REPLAY, "replay"},     {NVML_NVLINK_ERROR_DL_RECOVERY, "recovery"}, {NVML_NVLINK_ERROR_DL_CRC_FLIT, "crc"},
      {NVML_NVLINK_ERROR_DL_CRC_DATA, "data_crc"}, {NVML_NVLINK_ERROR_DL_ECC_DATA, "ecc"},
  };
  return on_card(__func__, handle, [&](const Card& card) {
    const int64_t arch = card.settings.number("arch");
    if (arch >= 90 || !is_up(card, link) || (arch < 80 && counter == NVML_NVLINK_ERROR_DL_ECC_DATA)) return NVML_ERROR_NOT_SUPPORTED;
    const std::optional<uint64_t> value = count_of(card, "nvlink_errors", kinds, counter, link);
    return value ? give(count, *value) : NVML_ERROR_INVALID_ARGUMENT;
  });
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfo(nvmlDevice_t handle, nvmlGpuFabricInfo_t* fabric) {
  return on_card(__func__, handle, [&](const Card& card) {
    *fabric = {};
    fabric->state = card.settings.number("fabric_state");
    return give(&fabric->status, card.settings.number("fabric_status"));
  });
}

// Only the second version is simulated, whose struct is shorter than the header's latest.
nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t handle, nvmlGpuFabricInfoV_t* latest) {
  return on_card(__func__, handle, [&](const Card& card) {
    auto* fabric = reinterpret_cast<nvmlGpuFabricInfo_v2_t*>(latest);
    if (fabric->version != nvmlGpuFabricInfo_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    fabric->state = card.settings.number("fabric_state");
    fabric->healthMask = card.settings.number("fabric_health");
    return give(&fabric->status, card.settings.number("fabric_status"));
  });
}
