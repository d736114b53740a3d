// Access between GPUs.
#include "peers.h"

#include "../links.h"
#include "../shim/device.h"

namespace sim {
namespace {

PeerTraffic* traffic;

bool has_enabled(const Device& device, const Device& peer) { return std::count(device.peers.begin(), device.peers.end(), &peer); }

bool can_access(const Device& device, const Device& peer) {
  const auto s = scenario();
  return device.gpu != peer.gpu && s->gpus.at(device.gpu).number("peer_access") && s->gpus.at(peer.gpu).number("peer_access");
}

}  // namespace

double host_link_bytes_per_ns(const Settings& gpu) {
  const double per_lane[] = {0.25, 0.5, 0.985, 1.969, 3.938, 7.563};
  return per_lane[gpu.number("link_generation") - 1] * gpu.number("link_width") * gpu.number("pcie_percent") / 100;
}

PeerLink::PeerLink(const Device& from, const Device& to)
    : scenario_(scenario()),
      from_gpu_(from.gpu),
      to_gpu_(to.gpu),
      from_(scenario_->gpus.at(from.gpu)),
      to_(scenario_->gpus.at(to.gpu)),
      direct_(has_enabled(from, to) || has_enabled(to, from)),
      nvlinks_(direct_ ? nvlinks_between(*scenario_, from.gpu, to.gpu) : 0) {}

double PeerLink::bytes_per_ns() const {
  const auto nvlink = [&](const Settings& gpu) { return nvlinks_ * gpu.number("nvlink_speed") / 1e3 * gpu.number("nvlink_percent") / 100; };
  const double pcie = std::min(host_link_bytes_per_ns(from_), host_link_bytes_per_ns(to_));
  const double rate = nvlinks_ ? std::min(nvlink(from_), nvlink(to_)) : direct_ ? pcie : pcie * 0.7;
  return either_lists("slow_peers") ? rate / 2 : rate;
}

bool PeerLink::corrupts(const std::string& kernel) const {
  const auto applies = [&](const Settings& gpu) { return kernel.rfind(gpu.text("faulty_kernel"), 0) == 0; };
  return direct_pcie_is("wrong") || (either_lists("faulty_peers") && applies(from_) && applies(to_));
}

void PeerLink::hang_if_staged(const char* call) const {
  if (direct_pcie_is("hang")) hang(call, from_gpu_);
}

bool PeerLink::either_lists(const char* key) const {
  const auto lists = [&](const Settings& gpu, int peer) {
    const std::vector<int64_t> peers = gpu.numbers(key);
    return std::count(peers.begin(), peers.end(), peer) > 0;
  };
  return lists(from_, to_gpu_) || lists(to_, from_gpu_);
}

bool PeerLink::direct_pcie_is(const char* fault) const {
  return direct_ && !nvlinks_ && (from_.text("direct_pcie") == fault || to_.text("direct_pcie") == fault);
}

PeerTraffic::PeerTraffic(Device& device, const std::string& kernel) : device_(device), kernel_(kernel) { traffic = this; }

PeerTraffic::~PeerTraffic() {
  if (!peer_) return;
  count_bytes();
  device_.clock_ns += peer_bytes_ / PeerLink(device_, *peer_).bytes_per_ns();
  // A word that was only loaded is put right. One that was written arrives wrong.
  if (spoiled_word_) *spoiled_word_ ^= *spoiled_word_ == spoiled_value_ ? 0x2 : 0x100;
  peer_->settle_memory();
}

// Every access since the last look-up was to the allocation that it found.
void PeerTraffic::count_bytes() {
  if (last_touched_) peer_bytes_ += running.bytes - counted_bytes_;
  counted_bytes_ = running.bytes;
}

std::pair<uintptr_t, size_t> PeerTraffic::allocation_of(uintptr_t address, size_t size) {
  PeerTraffic& t = *traffic;
  t.count_bytes();
  t.last_touched_ = nullptr;
  if (const auto own = t.device_.allocation_of(address, size); own.second) return own;
  for (const Device* peer : t.device_.peers) {
    const auto found = peer->allocation_of(address, size);
    if (!found.second) continue;
    if (!t.peer_) {
      const PeerLink link(t.device_, *peer);
      link.hang_if_staged("cuLaunchKernel");
      if (link.corrupts(t.kernel_)) {
        t.spoiled_word_ = reinterpret_cast<uint64_t*>(address / 8 * 8);
        t.spoiled_value_ = *t.spoiled_word_ ^= 0x2;
      }
    }
    t.peer_ = t.last_touched_ = peer;
    return found;
  }
  return {};
}

}  // namespace sim

using namespace sim;

EXPORT int cuDeviceCanAccessPeer(int* can, int ordinal, int peer) {
  return on_device(__func__, ordinal, [&](Device& device) {
    if (!device_at(peer)) return kInvalidDevice;
    return *can = can_access(device, *device_at(peer)), kSuccess;
  });
}

EXPORT int cuDeviceGetP2PAttribute(int* value, int id, int ordinal, int peer) {
  return on_device(__func__, ordinal, [&](Device& device) {
    constexpr int kRank = 1, kNativeAtomics = 3;
    if (!device_at(peer) || peer == ordinal) return kInvalidDevice;
    if (id != kRank && id != kNativeAtomics) return kInvalidValue;
    return *value = id == kNativeAtomics && nvlinks_between(*scenario(), device.gpu, device_at(peer)->gpu) > 0, kSuccess;
  });
}

EXPORT int cuCtxEnablePeerAccess(Device* peer, unsigned flags) {
  return in_context(__func__, [&](Device& device, const Staged&) {
    if (flags || !peer) return kInvalidValue;
    if (peer == &device) return kInvalidContext;
    if (!can_access(device, *peer)) return kPeerAccessUnsupported;
    if (has_enabled(device, *peer)) return kPeerAccessAlreadyEnabled;
    if (device.peers.size() == 8) return kTooManyPeers;
    device.peers.push_back(peer);
    return kSuccess;
  });
}

EXPORT int cuCtxDisablePeerAccess(Device* peer) {
  return in_context(__func__, [&](Device& device, const Staged&) {
    const auto found = std::find(device.peers.begin(), device.peers.end(), peer);
    return found == device.peers.end() ? kPeerAccessNotEnabled : (device.peers.erase(found), kSuccess);
  });
}
