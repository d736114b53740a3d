// The simulated node, as the file named by GPUD_SIM_SCENARIO describes it.
// docs/development.md gives the format.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace sim {

constexpr int kNoGpu = -1;

// Stops the process: the scenario, or the caller, is at fault.
[[noreturn]] void die(const std::string& why);

std::vector<std::string> split(const std::string& text, char separator);

// Reads a decimal or 0x number, with an optional K, M or G for powers of 1024.
int64_t parse_number(const std::string& text);

class Settings {
 public:
  Settings(std::initializer_list<std::pair<const std::string, std::string>> defaults)
      : values_(std::make_shared<Values>(defaults)) {}

  // Takes KEY=VALUE, or KEY alone for KEY=1. Only keys that have a default exist.
  void set(const std::string& word);

  bool has(const std::string& key) const { return !text(key).empty(); }
  const std::string& text(const std::string& key) const { return values_->at(key); }
  int64_t number(const std::string& key) const { return has(key) ? parse_number(text(key)) : 0; }
  std::vector<int64_t> numbers(const std::string& key) const;

 private:
  using Values = std::map<std::string, std::string>;
  // Copies share them until one is set, since most calls take a copy.
  std::shared_ptr<Values> values_;
};

struct Scenario {
  Settings node;
  std::vector<Settings> gpus;  // in bus order, which is NVML's
  std::vector<std::pair<std::string, Settings>> calls;

  // The 32 hex digits of a GPU's UUID, or of its MIG instance's in `slot`.
  std::string uuid(int gpu, int slot = -1) const;
};

// The file is read again whenever it changes.
std::shared_ptr<const Scenario> scenario();

// What the scenario makes of one driver call.
struct Staged {
  std::optional<int> code;  // return this, and do nothing
  bool corrupt = false;     // do it, and flip one bit of what is copied, or spoil one element of a product
  uint64_t ordinal = 0;     // how many such calls there have been, this one included
};

// Never returns, and says so in the log.
[[noreturn]] void hang(const char* call, int gpu);

// Logs the call, and delays, hangs or crashes if the scenario says so.
Staged stage(const char* call, int gpu, const std::string& detail = "");

}  // namespace sim
