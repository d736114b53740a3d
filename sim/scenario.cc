#include "scenario.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <mutex>
#include <sstream>
#include <thread>

namespace sim {
namespace {

Settings default_node() {
  return {{"driver", "580.95.05"}, {"cuda", "13000"}, {"cuda_order", ""}, {"log", ""}, {"device_file", ""}};
}

Settings default_gpu(int index) {
  char uuid[33], pci[32];
  snprintf(uuid, sizeof(uuid), "%04x51a0d0e14c2b9f3a5e1b7c0d%04x", (0xa000 + 0x1111 * index) & 0xffff, index & 0xffff);
  snprintf(pci, sizeof(pci), "%08X:%02X:00.0", index / 12, 0x1b + 0x10 * (index % 12));
  return {
      // What it is.
      {"name", "Simulated_GPU"}, {"uuid", uuid}, {"pci", pci}, {"arch", "90"}, {"sms", "4"}, {"sm_id_step", "1"},
      {"memory", "64M"}, {"mig", ""}, {"integrated", ""}, {"virtual", ""}, {"c2c", ""}, {"peer_access", "1"},
      {"nvlink_group", ""}, {"pcie_switch", ""}, {"numa_node", "0"}, {"minor", std::to_string(index)},
      {"passthrough", ""}, {"power_limit", "300"}, {"max_sm_clock", "1980"}, {"ecc", "1"}, {"persistence", "1"},
      {"default_power_limit", "300"}, {"bus_width", "256"}, {"cores", ""},
      // Its links to other GPUs.
      {"nvlink_ends", ""}, {"nvlink_speed", "25000"}, {"nvlink_percent", "80"}, {"direct_pcie", ""}, {"slow_peer_copies", ""},
      // Who is using it.
      {"processes", ""}, {"mps_processes", ""}, {"graphics_processes", ""}, {"used", ""}, {"display", ""},
      {"compute_mode", "0"},
      // What is wrong with it.
      {"faulty_sms", ""}, {"faulty_kernel", ""}, {"faulty_launches", ""}, {"slow_sm", ""}, {"absent_sm", ""},
      {"faulty_unit", ""}, {"faulty_operation", ""}, {"faulty_bit", ""}, {"faulty_exponents", ""}, {"slow_clock", ""},
      {"stuck_high", ""}, {"stuck_low", ""}, {"alias", ""}, {"faulty_peers", ""}, {"slow_peers", ""}, {"xids", ""},
      {"ecc_errors", "0"}, {"ecc_errors_in_test", "0"}, {"earlier_ecc_errors", "0"},
      {"memory_percent", "95"}, {"tensor_percent", "100"}, {"pcie_percent", "85"}, {"result_ns", "2000"},
      {"link_generation", "5"}, {"link_width", "16"}, {"slot_generation", "5"}, {"card_generation", "5"},
      // What it reads.
      {"temperature", "41"}, {"power", "75"}, {"clock_reasons", "0"},
      {"memory_temperature", "48"}, {"utilization", "0"}, {"fan", ""}, {"energy", "1000"}, {"corrected_ecc_errors", "0"},
      {"remapped_rows", "0,0,0,0"}, {"pcie_replays", "0"}, {"nvlinks", ""}, {"fabric_state", "0"}, {"fabric_status", "0"},
      {"retired_pages", ""}, {"sram_threshold", "0"}, {"recovery_action", "0"},
      {"sm_activity", "0"}, {"sm_occupancy", "0"}, {"tensor_activity", "0"}, {"dram_activity", "0"},
      {"pcie_transmit", "0"}, {"pcie_receive", "0"}, {"nvlink_transmit", ""}, {"nvlink_receive", ""},
      // The errors of its links, its settings and its wear.
      {"pcie_errors", ""}, {"nvlink_errors", ""}, {"nvlink_ber", ""}, {"c2c_errors", ""}, {"fabric_health", "0"},
      {"application_clocks", ""}, {"default_application_clocks", ""}, {"ecc_off", ""}, {"vbios", "96.00.00.00.01"},
      {"max_temperature", "87"}, {"throttled", "0,0,0,0"}, {"corrupt_inforom", ""}, {"pending_repairs", "0,0"},
      {"unrepairable", ""}, {"worn_banks", "0,0"}, {"sram_errors", "0,0"},
  };
}

Settings default_call() {
  return {{"gpu", ""}, {"nth", ""}, {"return", ""}, {"delay_ms", ""}, {"hang", ""}, {"crash", ""}, {"exit", ""},
          {"corrupt", ""}, {"wait", ""}};
}

void resize(Scenario& s, int64_t count) {
  s.gpus.clear();
  for (int i = 0; i < count; i++) s.gpus.push_back(default_gpu(i));
}

void apply_line(Scenario& s, const std::string& line) {
  std::istringstream words(line.substr(0, line.find('#')));
  std::string verb, subject;
  if (!(words >> verb)) return;
  if (verb != "node" && !(words >> subject)) die("scenario line needs more: " + line);

  std::vector<Settings*> targets;
  if (verb == "gpus") {
    resize(s, parse_number(subject));
  } else if (verb == "node") {
    targets.push_back(&s.node);
  } else if (verb == "call") {
    targets.push_back(&s.calls.emplace_back(subject, default_call()).second);
  } else if (verb == "gpu" && subject == "*") {
    for (Settings& gpu : s.gpus) targets.push_back(&gpu);
  } else if (verb == "gpu" && static_cast<size_t>(parse_number(subject)) < s.gpus.size()) {
    targets.push_back(&s.gpus[parse_number(subject)]);
  } else {
    die("scenario line not understood: " + line);
  }
  for (std::string word; words >> word;) {
    for (Settings* target : targets) target->set(word);
  }
}

std::shared_ptr<const Scenario> read(const char* path) {
  auto s = std::make_shared<Scenario>(Scenario{default_node(), {}, {}});
  resize(*s, 4);
  if (!path) return s;
  std::ifstream file(path);
  if (!file) die(std::string("cannot read scenario ") + path);
  for (std::string line; getline(file, line);) apply_line(*s, line);
  return s;
}

bool matches(const std::string& pattern, const std::string& call) {
  if (pattern.back() != '*') return pattern == call;
  return call.compare(0, pattern.size() - 1, pattern, 0, pattern.size() - 1) == 0;
}

bool applies(const std::string& pattern, const Settings& rule, const char* call, int gpu, uint64_t ordinal) {
  if (!matches(pattern, call) || (rule.has("gpu") && rule.number("gpu") != gpu)) return false;
  return !rule.has("nth") || static_cast<uint64_t>(rule.number("nth")) == ordinal;
}

// Asks the scenario as it is now, so that a test can let the call go on by changing it.
bool must_wait(const char* call, int gpu, uint64_t ordinal) {
  const auto s = scenario();
  for (const auto& [pattern, rule] : s->calls) {
    if (rule.has("wait") && applies(pattern, rule, call, gpu, ordinal)) return true;
  }
  return false;
}

void log_call(const std::string& path, const char* call, int gpu, const std::string& detail) {
  const int fd = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  dprintf(fd, "%s gpu=%d pid=%d%s%s\n", call, gpu, getpid(), detail.empty() ? "" : " ", detail.c_str());
  close(fd);
}

uint64_t count_call(const char* call, int gpu) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, int>, uint64_t> counts;
  const std::lock_guard lock(mutex);
  return ++counts[{call, gpu}];
}

}  // namespace

void die(const std::string& why) {
  fprintf(stderr, "simulated driver: %s\n", why.c_str());
  abort();
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

int64_t parse_number(const std::string& text) {
  char* end;
  const int64_t value = strtoll(text.c_str(), &end, 0);
  const std::string unit = end;
  if (end == text.c_str() || (unit != "" && unit != "K" && unit != "M" && unit != "G")) die("not a number: " + text);
  return value * (unit == "K" ? 1 << 10 : unit == "M" ? 1 << 20 : unit == "G" ? 1 << 30 : 1);
}

void Settings::set(const std::string& word) {
  const size_t equals = word.find('=');
  if (values_.use_count() > 1) values_ = std::make_shared<Values>(*values_);
  const auto entry = values_->find(word.substr(0, equals));
  if (entry == values_->end()) die("unknown scenario setting: " + word);
  entry->second = equals == std::string::npos ? "1" : word.substr(equals + 1);
}

std::vector<int64_t> Settings::numbers(const std::string& key) const {
  std::vector<int64_t> values;
  for (const std::string& part : split(text(key), ',')) values.push_back(parse_number(part));
  return values;
}

std::string Scenario::uuid(int gpu, int slot) const {
  std::string hex = gpus.at(gpu).text("uuid");
  hex.resize(32, '0');
  return slot < 0 ? hex : "7" + std::to_string(slot) + hex.substr(0, 30);
}

std::shared_ptr<const Scenario> scenario() {
  static std::mutex mutex;
  static std::shared_ptr<const Scenario> current;
  static std::string version;

  const char* path = getenv("GPUD_SIM_SCENARIO");
  if (path && !*path) path = nullptr;
  struct stat file = {};
  if (path) stat(path, &file);
  const std::string now = std::to_string(file.st_ino) + " " + std::to_string(file.st_size) + " " +
                          std::to_string(file.st_mtim.tv_sec) + " " + std::to_string(file.st_mtim.tv_nsec);

  const std::lock_guard lock(mutex);
  if (now != version) current = read(path);
  version = now;
  return current;
}

void hang(const char* call, int gpu) {
  const auto s = scenario();
  if (s->node.has("log")) log_call(s->node.text("log"), "hang", gpu, call);
  for (;;) pause();
}

Staged stage(const char* call, int gpu, const std::string& detail) {
  const auto s = scenario();
  if (s->node.has("log")) log_call(s->node.text("log"), call, gpu, detail);

  Staged staged;
  staged.ordinal = count_call(call, gpu);
  for (const auto& [pattern, rule] : s->calls) {
    if (!applies(pattern, rule, call, gpu, staged.ordinal)) continue;
    while (rule.has("wait") && must_wait(call, gpu, staged.ordinal)) std::this_thread::sleep_for(std::chrono::milliseconds(5));
    std::this_thread::sleep_for(std::chrono::milliseconds(rule.number("delay_ms")));
    if (rule.has("hang")) hang(call, gpu);
    if (rule.has("crash")) raise(SIGSEGV);
    if (rule.has("exit")) _exit(rule.number("exit"));
    if (rule.has("return")) staged.code = rule.number("return");
    staged.corrupt |= rule.has("corrupt");
  }
  return staged;
}

}  // namespace sim
