#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "support/error.h"

namespace tw {

/// What can no longer be said of a netlist that breaks a rule.
enum class Harm : std::uint8_t {
  values,    ///< What it computes, or anything else.
  timing,    ///< Where its tiles travel, so how long it takes.
  legality,  ///< Only that a card would run it.
};

struct RuleInfo {
  std::string_view id;
  Harm harm;
};

/// Every id that `check` reports.
[[nodiscard]] std::span<const RuleInfo> rule_catalogue();
[[nodiscard]] Harm harm_of(std::string_view rule);

[[nodiscard]] bool spoils_values(std::span<const Problem> problems);

}  // namespace tw
