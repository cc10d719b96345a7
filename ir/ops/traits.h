#pragma once

#include <cstdint>
#include <optional>

#include "ir/blocking.h"

namespace tw {

enum class Multicast : std::uint8_t { none, along_row, along_column };

/// What an op does with one of its operands, whatever its blocks. Its order of reads, its buffers,
/// its queue and the TMs that streaming adds all follow from this.
struct OperandRole {
  enum class Form : std::uint8_t {
    tiles,
    flat_rows,  ///< Plain rows from a queue, in order.
    table,      ///< Plain rows from a queue, as `indices` choose them.
    indices,
    encoding,  ///< Part of the op itself, which stays in L1.
  };
  /// How a constant that stays in L1 lies there: see Delivery.
  enum class Holding : std::uint8_t { by_cell, whole_or_by_cell, whole_or_spread };
  enum class Transposing : std::uint8_t { never, as_binary, always };

  Form form = Form::tiles;
  std::optional<Axis> inner;  ///< The axis along which the op sums it, in `m_k` steps.
  Multicast multicast = Multicast::none;
  std::optional<UblockOrder> order;  ///< In which it is read, unless that is the result's.
  int slices = 1;                    ///< This many consecutive t-slices make one of the result.
  bool narrow = false;     ///< It feeds a narrow step, so every column of cores needs a copy.
  bool swept = false;      ///< A fused op reads it on the way to a sum or a maximum along its rows.
  bool last_pass = false;  ///< It is read after the sum, in a pass of its own.
  Holding holding = Holding::whole_or_by_cell;
  Transposing transposing = Transposing::never;

  /// True when a band of the result along `axis` needs only the same band of the operand.
  [[nodiscard]] bool follows(Axis axis) const {
    return inner != axis && !(narrow && axis == Axis::c);
  }
  [[nodiscard]] bool is_flat() const { return form == Form::flat_rows || form == Form::table; }
  [[nodiscard]] bool is_lookup() const { return form == Form::table || form == Form::indices; }
  /// True when only a queue can give it, and never from a prologue.
  [[nodiscard]] bool needs_queue() const { return is_flat() || is_lookup(); }
  /// The different parts of it that a grid of cores reads.
  [[nodiscard]] Extent shares(Extent grid) const {
    return {multicast == Multicast::along_column ? 1 : grid.rows,
            multicast == Multicast::along_row ? 1 : grid.cols};
  }
};

/// What an op is like as a whole, whatever its blocks.
struct OpTraits {
  static constexpr int kAnyOperands = 0;

  int operands = 1;       ///< As a netlist counts them.
  bool tilewise = false;  ///< A tile of the result needs only that tile of each operand.
  bool multiplies = false;
  int u_kt_choices = 0;  ///< How many values of `u_kt` are worth trying; 0 if it has none.
  std::optional<Axis> whole_along;  ///< Its result cannot be cut along this axis.
  bool streams_rows = true;
  bool streams_cols = true;
  bool pads = false;        ///< Its result may be padded, so that a grid divides it.
  bool row_order = false;   ///< Its `ublock_order` must be `r`.
  bool one_format = false;  ///< Its operands and its result must all be in one format.
  bool takes_relu = false;  ///< It can rectify its result on the way out.
  bool keeps_blocking =
      false;  ///< Its values, or the form of its operands, follow from its blocks.
  bool has_output = true;
  bool on_workers = true;
};

}  // namespace tw
