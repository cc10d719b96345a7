#pragma once

#include "ir/ops/model.h"

namespace tw::chip {

/// Sums `m_k` strips of two operands, and then adds a bias or applies a scale.
class ProductModel : public Model {
 public:
  [[nodiscard]] OpTraits traits(const ChipOp& kind) const override;
  [[nodiscard]] OperandRole role(const ChipOp& kind, int operand) const override;
  [[nodiscard]] bool fits(const Compute& op, Shapes operands, TileShape result) const override;
  bool encode(const Dataflow& dataflow, const Node& node, const OpConfig& config,
              const Target& target, ConfiguredOp& configured) const override;
  [[nodiscard]] OperandIntake intake(const EpochOp& op, int operand) const override;
  [[nodiscard]] Intermediates intermediates(const EpochOp& op) const override;
  void shape_kernel(const ChipOp& kind, const Attributes& attributes,
                    KernelShape& shape) const override;
  [[nodiscard]] double cycles(const EpochOp& op, const Target& target) const override;
  void check(const EpochOp& whole, const Target& target, Findings& findings) const override;

 protected:
  /// What its `sfpu_op` adds.
  [[nodiscard]] static double trailing_cycles(const Op& op, const Target& target);
};

}  // namespace tw::chip
