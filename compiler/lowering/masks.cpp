#include "compiler/lowering/masks.h"

#include <algorithm>
#include <limits>

#include "compiler/graph/patterns.h"

namespace tw::lowering {
namespace {

constexpr double kLeastHuge = 0x1p20;

bool is_exp(const GraphNode& node) { return is(node, ops::Unary{ops::UnaryFunction::exp}); }

bool obeys_masks(const GraphNode& node) {
  return is_any<ops::Softmax, ops::Where>(node) || takes_greatest(node) || is_comparison(node) ||
         is_exp(node) || is(node, ops::Unary{ops::UnaryFunction::sigmoid});
}

bool carries_masks(const GraphNode& node) { return is_pointwise(node) || is_layout(node); }

std::vector<bool> between_inputs_and_masking(const Graph& graph) {
  std::vector<bool> leads_there(graph.nodes.size());
  for (ValueId id = graph.size(); id-- > 0;) {
    leads_there[id] = leads_there[id] || obeys_masks(graph[id]);
    if (!leads_there[id] || !(obeys_masks(graph[id]) || carries_masks(graph[id]))) continue;
    for (const ValueId operand : graph[id].operands) leads_there[operand] = true;
  }
  std::vector<bool> between(graph.nodes.size());
  for (ValueId id = 0; id < graph.size(); ++id) {
    const GraphNode& node = graph[id];
    const auto brings = [&](ValueId operand) -> bool { return between[operand]; };
    const auto* input = node.as<ops::Input>();
    const bool from_input = input != nullptr ? !bounds_of(input->dtype).is_small_integer()
                                             : (obeys_masks(node) || carries_masks(node)) &&
                                                   std::ranges::any_of(node.operands, brings);
    between[id] = leads_there[id] && from_input;
  }
  return between;
}

/// The greatest magnitude that `node` itself brings into the graph, as a constant does.
double own_magnitude(const GraphNode& node, const Bounds& bounds) {
  if (const auto* pad = node.as<ops::Pad>()) return std::abs(pad->value);
  // A weight has no bounds, and is no mask.
  const bool has_bounds = bounds.least != -kInfinity || bounds.most != kInfinity;
  return is_any<ops::Constant, ops::Integers>(node) && has_bounds ? bounds.magnitude() : 0;
}

}  // namespace

std::vector<Masking> masking_of(const Graph& graph, const std::vector<Bounds>& bounds,
                                const NumberRange& range) {
  const std::vector<bool> after_input = between_inputs_and_masking(graph);
  std::vector<Masking> all;
  for (ValueId id = 0; id < graph.size(); ++id) {
    const GraphNode& node = graph[id];
    const double own = own_magnitude(node, bounds[id]);
    Masking masking{.after_input = after_input[id], .huge = own >= kLeastHuge};
    if (own > (range.saturates ? range.masked : kHuge))
      masking.replaced = masking.replaced_constant = static_cast<float>(own);
    if (is_any<ops::Input>(node) && after_input[id] && !bounds[id].whole) {
      masking.huge = true;
      masking.replaced = kInfinity;
    }
    // Padding is not bounded as the elements are, unless the op itself bounds it.
    const bool swallows = is_exp(node) || (bounds[id].magnitude() <= 1 && !is_layout(node) &&
                                           !is_any<ops::Where>(node));
    for (const ValueId operand : node.operands) {
      if (swallows) break;
      masking.huge = masking.huge || (all[operand].huge && !could_overflow_padding(graph, node));
      if (bounds[id].magnitude() <= range.masked) continue;
      masking.replaced = std::max(masking.replaced, all[operand].replaced);
      masking.replaced_constant =
          std::max(masking.replaced_constant, all[operand].replaced_constant);
    }
    all.push_back(masking);
  }
  return all;
}

bool could_overflow_padding(const Graph& graph, const GraphNode& node) {
  using enum ops::BinaryFunction;
  if (is(node, ops::Binary{multiply}) || is(node, ops::Binary{divide}))
    return !is_known(graph, node.operands[0]) && !is_known(graph, node.operands[1]);
  return is_any<ops::Power, ops::MatMul, ops::Conv, ops::ConvTranspose, ops::LayerNorm,
                ops::RmsNorm, ops::GroupNorm>(node) ||
         is(node, ops::Unary{ops::UnaryFunction::erf});
}

}  // namespace tw::lowering
