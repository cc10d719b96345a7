#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/executor/core/datapath.h"
#include "analysis/executor/value.h"
#include "netlist/netlist.h"
#include "support/error.h"

namespace tw::executor {

/// One op, or one step of a fused op, with the tensors of one input.
struct OpCall {
  const Op* op = nullptr;  ///< For a step, the fused op.
  std::string_view step;   ///< Its name, for a step.
  ChipOp kind;
  Attributes attributes;
  Blocking blocking;
  std::vector<Value> operands;  ///< After their TMs.
  /// The format that the result is packed to; nothing when it stays in the accumulator.
  std::optional<DataFormat> packed;
  Extent tile = kFullTile;     ///< The part of each tile that holds the result.
  const Value* sum = nullptr;  ///< What a gradient op adds its result to.
  bool in_place = false;       ///< The result overwrites operand 0.
  bool from_dest = false;      ///< Operand 0 is in dest already.
  bool exact = false;
  std::optional<Datapath> path;  ///< Without one, it computes in float32.
  Workers workers;

  [[nodiscard]] TileShape shape() const { return blocking.shape(); }

  /// The result: each tile as `fill` computes it, then accumulated, rectified and rounded.
  [[nodiscard]] Value produce(std::int64_t cost, const Value::Filler& fill) const;
  /// The same, for an op that only moves tiles. It copies none unless their values change.
  [[nodiscard]] Value pass_on(Value moved) const;

  /// Tile `at` of an operand, as the unpacker delivers it.
  [[nodiscard]] Tile unpacked(std::size_t operand, TileIndex at) const;
  /// A function of the vector unit, in this op's mode.
  void apply(Tile& values, const chip::Function& own) const;
  /// Rounds as `format` stores values. Only integer formats do so in an exact run.
  void store(Tile& values, DataFormat format) const;

  // Each throws a Refusal that names the op.
  void expect_operands(std::size_t count) const;
  void expect_shape(std::size_t operand, TileShape expected) const;
  [[noreturn]] void refuse(std::string why) const;

 private:
  void finish(Tile& values) const;
};

/// Such as `2x3x4`.
[[nodiscard]] std::string tiles_text(TileShape shape);

/// Why `tms` cannot be run on a tensor of `shape`, if they cannot.
[[nodiscard]] std::optional<std::string> fault_in(std::span<const Tm> tms, TileShape shape);

}  // namespace tw::executor
