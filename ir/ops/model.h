#pragma once

#include <span>

#include "arch/kernels/kernel_model.h"
#include "arch/target.h"
#include "ir/epoch.h"
#include "ir/findings.h"
#include "ir/mapping/configure.h"
#include "ir/ops/kernel_walk.h"

namespace tw {

/// The order in which an op's kernel reads one operand, after its TMs.
struct OperandScan {
  /// The cores that share a multicast are one cell here: operand 0 of a matmul has one column.
  Blocking blocking;
  Multicast multicast = Multicast::none;
  /// True when the last core of the row or column sends the multicast, and not the first.
  bool sent_from_end = false;
};

/// How much of one operand a core needs at hand.
struct OperandIntake {
  std::int64_t granule = 1;  ///< The tiles that its kernel takes at a time. Flat ones count rows.
  std::int64_t least_tiles = 0;  ///< What its buffer must hold, where two granules will not do.
  OperandRole::Holding holding = OperandRole::Holding::whole_or_by_cell;
};

/// The buffers in which one core keeps what it has not finished.
struct Intermediates {
  int count = 0;
  Bytes bytes;  ///< Nothing for one that shares the output buffer.
  bool in_intermed_format = true;
};

namespace chip {

using Shapes = std::span<const TileShape>;

/// All that the compiler knows of one op. What is not pure follows from its traits and roles.
class Model {
 public:
  Model() = default;
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  virtual ~Model() = default;

  [[nodiscard]] virtual OpTraits traits(const ChipOp& kind) const = 0;
  [[nodiscard]] virtual OperandRole role(const ChipOp& kind, int operand) const = 0;

  // In a Dataflow.

  [[nodiscard]] virtual bool fits(const Compute& op, Shapes operands, TileShape result) const = 0;
  /// What a ublock must divide, on a core that makes `block`.
  [[nodiscard]] virtual Extent ublock_bound(const Dataflow&, const Compute&, Extent block) const {
    return block;
  }
  /// The TMs from the producer's own shape to what an operand reads under `config`.
  [[nodiscard]] virtual Tms reading_tms(const Dataflow& dataflow, const Compute& op, int operand,
                                        const OpConfig& config) const;
  /// Adds those of its own attributes that follow from `config`. False if there is no way.
  virtual bool encode(const Dataflow&, const Node&, const OpConfig&, const Target&,
                      ConfiguredOp&) const {
    return true;
  }

  // On a core.

  [[nodiscard]] virtual OperandScan scan(const EpochOp& op, int operand) const;
  [[nodiscard]] virtual OperandIntake intake(const EpochOp& op, int operand) const;
  [[nodiscard]] virtual KernelWalk walk(const EpochOp& op, GranuleCounts counts) const;
  [[nodiscard]] virtual Intermediates intermediates(const EpochOp& op) const = 0;
  /// Adjusts `shape`, which has its type's kernel and its result's blocks.
  virtual void shape_kernel(const ChipOp& kind, const Attributes& attributes,
                            KernelShape& shape) const = 0;
  /// For one input.
  [[nodiscard]] virtual double cycles(const EpochOp& op, const Target& target) const;

  // Its own rules. Each may count on those above it.

  virtual void check_arity(const EpochOp& op, Findings& findings) const;
  /// Those that also hold for a step of a fused op.
  virtual void check_attributes(const ChipOp&, Findings&) const {}
  /// It may not read the op's neighbours.
  virtual void check(const EpochOp& op, const Target& target, Findings& findings) const = 0;
  /// The shape that it takes as `operand`. A side that it leaves free is taken from `given`.
  [[nodiscard]] virtual TileShape wanted(const EpochOp& op, int operand, TileShape given) const;
  virtual void check_sources(const EpochOp&, Shapes /*given*/, Findings&) const {}
};

template <class Own>
const Model& only() {
  static const Own model;
  return model;
}

/// An op whose result is made tile by tile, from the same tile of each operand.
class TilewiseModel : public Model {
 public:
  [[nodiscard]] bool fits(const Compute& op, Shapes operands, TileShape result) const override;
  [[nodiscard]] Intermediates intermediates(const EpochOp& op) const override;
  void shape_kernel(const ChipOp&, const Attributes&, KernelShape&) const override {}
};

// Parts that several models share.

/// How a kernel with the result `out` reads an operand in `role`.
[[nodiscard]] OperandScan scan_in_role(const OperandRole& role, Blocking out,
                                       const Attributes& attributes);
[[nodiscard]] TileShape arriving_shape(const EpochOp& op, int operand);
/// One mblock of partial results, if they are `needed` or it accumulates a gradient.
[[nodiscard]] Intermediates partial_results(const Op& op, bool needed);
/// The shape of a copy of `op`'s result, in its formats.
[[nodiscard]] KernelShape copy_shape(const Op& op);
[[nodiscard]] KernelShape kernel_shape(const ChipOp& kind, const Attributes& attributes,
                                       KernelShape copy);
/// For an op that keeps partial results in its output buffer.
void forbid_untilizing(const Op& op, Findings& findings);
bool require_queues(const EpochOp& op, Findings& findings);

}  // namespace chip

/// Says nothing useful of an operand that `reads_flat_rows`.
[[nodiscard]] OperandScan operand_scan(const EpochOp& op, int operand);
[[nodiscard]] inline bool reads_flat_rows(const Op& op, int operand) {
  return op.kind.role(operand).is_flat();
}
[[nodiscard]] KernelWalk walk_kernel(const EpochOp& op, GranuleCounts counts);

/// Times for one input stop here, at some minutes, so that an epoch's stays within 64 bits.
inline constexpr Cycles kLongestPeriod{std::int64_t{1} << 38};

/// One core's kernel time for one input. It reads only `op.op` and `op.fused`.
[[nodiscard]] Cycles kernel_cycles(const EpochOp& op, const Target& target);

}  // namespace tw
