#include "compiler/lowering/infinities.h"

#include <algorithm>
#include <cmath>

#include "compiler/lowering/ops/elementwise.h"
#include "compiler/lowering/patterns.h"

namespace tw::lowering {

std::vector<bool> may_be_infinite(const Graph& graph) {
  std::vector<bool> infinite;
  for (const GraphNode& node : graph.nodes) {
    bool shows = false;
    if (const auto* constant = node.as<ops::Constant>()) {
      shows = std::ranges::any_of(*constant->values, [](float value) { return std::isinf(value); });
    } else if (!is_any_of<ops::Softmax>(node)) {
      const auto* pad = node.as<ops::Pad>();
      shows = (pad != nullptr && std::isinf(pad->value)) ||
              std::ranges::any_of(node.operands, [&](ValueId id) -> bool { return infinite[id]; });
    }
    infinite.push_back(shows);
  }
  return infinite;
}

Edge with_infinities_restored(Builder& builder, Edge edge) {
  constexpr float kLift = 0x1p40F;
  if (!std::isinf(builder.range().huge * kLift)) return edge;  // Five exponent bits saturate.
  for (const float factor : {kLift, 1 / kLift}) {
    const Edge constant =
        padding_mask(builder, {.shape = builder.shape_of(edge)}, {}, factor, factor);
    edge = combined(builder, OpKind::multiply, edge, constant);
  }
  return edge;
}

}  // namespace tw::lowering
