#include "netlist/rules/catalogue.h"

#include <algorithm>
#include <array>

namespace tw {
namespace {

using enum Harm;

constexpr auto kRules = std::to_array<RuleInfo>({
    {"unknown-reference", values},
    {"duplicate-name", values},
    {"op-cycle", values},
    {"size-not-positive", values},
    {"operand-count", values},
    {"missing-attribute", values},
    {"tm-placement", values},
    {"tm-shape", values},
    {"shape-mismatch", values},
    {"splice-steps", values},
    {"op-retired", values},
    {"depthwise-u-kt", values},
    {"embedding-blocking", values},
    {"flat-input", values},
    {"fused-step", values},
    {"fused-intermediates", values},
    {"fused-dest", values},
    {"fused-unwritten", values},
    {"fused-shape", values},
    {"loop", values},
    {"variable", values},
    {"variable-undeclared", values},
    {"program-length", values},
    {"section-empty", values},
    {"grid-off-chip", timing},
    {"device-missing", timing},
    {"channel-missing", timing},
    {"allocation-count", timing},
    {"cross-graph-edge", timing},
    {"tilizer-blocking", legality},
    {"format-mismatch", legality},
    {"output-unused", legality},
    {"untilize-output", legality},
    {"gradient-output", legality},
    {"tile-size", legality},
    {"exponent-mix", legality},
    {"partial-sum-format", legality},
    {"l1-acc-format", legality},
    {"stochastic-format", legality},
    {"reduce-format", legality},
    {"splice-format", legality},
    {"topk-format", legality},
    {"integer-format", legality},
    {"quantization-format", legality},
    {"feature-missing", legality},
    {"fused-pop", legality},
    {"fused-dest-use", legality},
    {"fused-schedule", legality},
    {"fused-integer", legality},
    {"fused-broadcast", legality},
    {"attribute-value", legality},
    {"fused-step-name", legality},
    {"arch-mismatch", legality},
    {"device-gap", legality},
    {"grid-overlap", legality},
    {"remote-queue", legality},
    {"forked-dram-input", legality},
    {"input-count-mismatch", legality},
    {"graph-name", legality},
    {"ublock-too-large", legality},
    {"reduce-type", legality},
    {"queue-overlap", legality},
    {"dram-reserved", legality},
    {"dram-range", legality},
    {"host-range", legality},
    {"address-alignment", legality},
    {"dynamic-queue", legality},
    {"alias", legality},
    {"transpose-placement", legality},
    {"kernel-broadcast-tm", legality},
    {"kernel-broadcast-multiple", legality},
    {"sparse-matmul", legality},
    {"sparse-bits", legality},
    {"untilize-op", legality},
    {"gradient-op", legality},
    {"ublock-order", legality},
    {"param-position", legality},
    {"dram-port", legality},
    {"queue-pointers", legality},
    {"queue-entries", legality},
    {"prologue-setting", legality},
    {"alias-race", legality},
    {"stray-setting", legality},
    {"missing-setting", legality},
    {"constant-changed", legality},
});

}  // namespace

std::span<const RuleInfo> rule_catalogue() { return kRules; }

Harm harm_of(std::string_view rule) {
  const auto* found = std::ranges::find(kRules, rule, &RuleInfo::id);
  return found == kRules.end() ? Harm::timing : found->harm;
}

}  // namespace tw
