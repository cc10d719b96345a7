#include "netlist/rules/catalogue.h"

#include <algorithm>
#include <array>

namespace tw {
namespace {

using enum Harm;

// docs/rules.md says what each one means.
constexpr auto kRules = std::to_array<RuleInfo>({
    // Names, graphs and chips.
    {"section-empty", values},
    {"arch-mismatch", legality},
    {"duplicate-name", values},
    {"graph-name", legality},
    {"unknown-reference", values},
    {"op-cycle", values},
    {"output-unused", legality},
    {"size-not-positive", values},
    {"too-large", values},
    {"device-missing", timing},
    {"device-gap", legality},
    {"grid-off-chip", timing},
    {"grid-overlap", legality},
    {"cross-graph-edge", timing},
    {"forked-dram-input", legality},
    {"feature-missing", legality},
    // Ops.
    {"operand-count", values},
    {"missing-attribute", values},
    {"attribute-value", legality},
    {"op-retired", values},
    {"ublock-too-large", legality},
    {"ublock-order", legality},
    {"reduce-type", legality},
    {"depthwise-u-kt", values},
    {"sparse-matmul", legality},
    {"sparse-bits", legality},
    {"embedding-blocking", values},
    {"tilizer-blocking", legality},
    {"flat-input", values},
    {"splice-steps", values},
    {"untilize-op", legality},
    {"untilize-output", legality},
    {"gradient-op", legality},
    {"gradient-output", legality},
    // Edges.
    {"shape-mismatch", values},
    {"format-mismatch", legality},
    {"tile-size", legality},
    {"tm-shape", values},
    {"tm-placement", values},
    {"transpose-placement", legality},
    {"kernel-broadcast-tm", legality},
    {"kernel-broadcast-multiple", legality},
    // Number formats.
    {"exponent-mix", legality},
    {"partial-sum-format", legality},
    {"l1-acc-format", legality},
    {"stochastic-format", legality},
    {"reduce-format", legality},
    {"splice-format", legality},
    {"topk-format", legality},
    {"integer-format", legality},
    {"quantization-format", legality},
    // Fused ops.
    {"fused-step", values},
    {"fused-step-name", legality},
    {"fused-intermediates", values},
    {"fused-unwritten", values},
    {"fused-pop", legality},
    {"fused-dest", values},
    {"fused-dest-use", legality},
    {"fused-schedule", legality},
    {"fused-shape", values},
    {"fused-broadcast", legality},
    {"fused-integer", legality},
    {"fused-kernel-broadcast", legality},
    {"fused-code-size", legality},
    // Routing.
    {"output-buffer-size", timing},
    {"streamed-stack", timing},
    {"kernel-broadcast-source", timing},
    {"kernel-broadcast-period", timing},
    {"padding-only", timing},
    {"flat-source", timing},
    {"queue-writers", timing},
    {"edge-too-large", timing},
    {"prologue-blocking", legality},
    {"index-push", legality},
    {"fused-multicasts", legality},
    {"direct-multicast", legality},
    {"metalium-kernel", legality},
    {"metalium-tables", legality},
    {"ethernet-channels", legality},
    // What a core holds.
    {"l1-overflow", legality},
    {"overlay-overflow", legality},
    {"unread-buffer", legality},
    {"phase-tiles", legality},
    {"fork-streams", legality},
    {"multicast-streams", legality},
    {"extra-streams", legality},
    {"dram-read-streams", legality},
    {"dram-write-streams", legality},
    {"dram-readers", legality},
    {"operand-count-limit", legality},
    {"tile-sizes", legality},
    // Queues and memory.
    {"allocation-count", timing},
    {"channel-missing", timing},
    {"address-alignment", legality},
    {"dram-reserved", legality},
    {"dram-range", legality},
    {"host-range", legality},
    {"pointer-range", legality},
    {"queue-overlap", legality},
    {"remote-queue", legality},
    {"dram-port", legality},
    {"alias", legality},
    {"alias-race", legality},
    {"input-count-mismatch", legality},
    {"dynamic-queue", legality},
    // Programs.
    {"param-position", legality},
    {"variable", values},
    {"variable-undeclared", values},
    {"constant-changed", legality},
    {"loop", values},
    {"program-length", values},
    {"stray-setting", legality},
    {"missing-setting", legality},
    {"queue-pointers", legality},
    {"queue-entries", legality},
    {"prologue-setting", legality},
    // Found by running it.
    {"deadlock", legality},
    {"backend-refusal", legality},
});

}  // namespace

std::span<const RuleInfo> rule_catalogue() { return kRules; }

bool spoils_values(std::span<const Problem> problems) {
  return std::ranges::any_of(
      problems, [](const Problem& problem) { return harm_of(problem.rule) == Harm::values; });
}

Harm harm_of(std::string_view rule) {
  const auto* found = std::ranges::find(kRules, rule, &RuleInfo::id);
  return found == kRules.end() ? Harm::timing : found->harm;
}

}  // namespace tw
