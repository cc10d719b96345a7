#pragma once

#include <cstdint>

#include "netlist/epoch.h"

namespace tw {

enum class Multicast : std::uint8_t { none, along_row, along_column };

/// The order in which an op's kernel reads one operand, after its TMs.
struct OperandScan {
  /// The cores that share a multicast are one cell here: operand 0 of a matmul has one column.
  Blocking blocking;
  Multicast multicast = Multicast::none;
  /// True when the last core of the row or column sends the multicast, and not the first.
  bool sent_from_end = false;
};

/// Says nothing useful of an operand that `reads_flat_rows`.
[[nodiscard]] OperandScan operand_scan(const EpochOp& op, int operand);

/// True for an embedding's table and a tilizer's input, which arrive as rows and not as tiles.
[[nodiscard]] bool reads_flat_rows(const Op& op, int operand);

/// The step of a fused op that reads `operand` first, and so decides its order; or null.
[[nodiscard]] const SubOp* first_reader(const EpochOp& op, int operand);
/// True when `operand` of a fused op is the left one of `step`.
[[nodiscard]] bool is_left_operand(const SubOp& step, int operand);
[[nodiscard]] bool reads(const SubOp& step, int operand);

}  // namespace tw
