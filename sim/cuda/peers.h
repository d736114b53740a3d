// The way from one GPU's memory to another's, with its speed and its faults.
#pragma once

#include "driver.h"

namespace sim {

double host_link_bytes_per_ns(const Settings& gpu);

class PeerLink {
 public:
  PeerLink(const Device& from, const Device& to);

  double bytes_per_ns() const;
  // Whether data is spoiled in this kernel or, with no name, in a copy.
  bool corrupts(const std::string& kernel = "") const;
  // Never returns if the scenario has this link hang.
  void hang_if_staged(const char* call) const;

 private:
  bool either_lists(const char* key) const;
  bool direct_pcie_is(const char* fault) const;

  std::shared_ptr<const Scenario> scenario_;
  int from_gpu_, to_gpu_;
  const Settings &from_, &to_;
  bool direct_;
  int nvlinks_;
};

// Follows one launch's loads and stores in other GPUs' memory. It is built before the first, and then charges their time to the GPU.
class PeerTraffic {
 public:
  PeerTraffic(Device& device, const std::string& kernel);
  ~PeerTraffic();

  // The allocation, on this GPU or a peer, that holds the bytes of an access, or a size of zero.
  static std::pair<uintptr_t, size_t> allocation_of(uintptr_t address, size_t size);

 private:
  void count_bytes();

  Device& device_;
  const std::string& kernel_;
  const Device *peer_ = nullptr, *last_touched_ = nullptr;
  uint64_t peer_bytes_ = 0, counted_bytes_ = 0;
  uint64_t *spoiled_word_ = nullptr, spoiled_value_ = 0;
};

}  // namespace sim
