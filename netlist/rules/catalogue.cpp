#include "netlist/rules/catalogue.h"

#include <algorithm>
#include <array>

namespace tw {
namespace {

using enum Harm;

constexpr auto kRules = std::to_array<RuleInfo>({
    {"unknown-reference", values},
    {"op-cycle", values},
});

}  // namespace

std::span<const RuleInfo> rule_catalogue() { return kRules; }

Harm harm_of(std::string_view rule) {
  const auto* found = std::ranges::find(kRules, rule, &RuleInfo::id);
  return found == kRules.end() ? Harm::timing : found->harm;
}

}  // namespace tw
