#pragma once

#include "ir/ops/chip_op.h"

namespace tw {

/// Whose `attributes` these are.
enum class AttributeOwner : std::uint8_t {
  op,
  fused_step,  ///< It takes fewer than an op.
  node,        ///< Of a Dataflow, or a step of one.
};

/// Calls `visit(key, presence, value, usual)` for each one-valued attribute but ReLU, in an order
/// that the backend accepts. `kind` and `attributes` may be const.
void for_each_attribute(auto& kind, auto& attributes, AttributeOwner owner, const auto& visit) {
  using enum Presence;
  const auto common = [&](std::string_view key, auto member) {
    visit(key, optional, attributes.*member, Attributes().*member);
  };
  const auto own = [&](Presence first, Presence last) {
    std::visit(
        [&]<class Own>(Own& op) {
          op.spell([&](std::string_view key, auto member, Presence presence = optional) {
            if (presence >= first && presence <= last)
              visit(key, presence, op.*member, Own().*member);
          });
        },
        kind.any);
  };
  own(required, required);
  common("m_k", &Attributes::m_k);
  common("u_kt", &Attributes::u_kt);
  common("vector", &Attributes::vector);
  own(stated, stated);
  if (owner == AttributeOwner::fused_step) return;
  common("approximate_mode", &Attributes::approximate_mode);
  common("stoch_rnd_mode", &Attributes::stoch_rnd_mode);
  if (kind.type() == OpKind::matmul || is_sfpu(kind))
    common("sfpu_execution_thread", &Attributes::sfpu_execution_thread);
  own(optional, marker);
}

}  // namespace tw
