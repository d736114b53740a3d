// The values of nvmlDeviceGetFieldValues, by topic. Each function gives nothing for a field that is not its own, or that the card lacks.
#pragma once

#include <optional>

#include "session.h"

namespace sim {

// The scope is a link's number, where the field is a link's.
std::optional<uint64_t> link_field(const Card& card, unsigned id, unsigned scope);
std::optional<uint64_t> power_field(const Card& card, unsigned id, unsigned scope);
std::optional<uint64_t> wear_field(const Card& card, unsigned id);

// Reads a counter of the scenario. One that is written as N/s rises by so many each second.
uint64_t parse_count(const std::string& text);

}  // namespace sim
