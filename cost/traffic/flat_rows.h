#pragma once

#include <cstdint>
#include <optional>

#include "cost/traffic/edge.h"

namespace tw {

/// What each core of an embedding or a tilizer reads from its flat queue, for each input. The unit
/// is one row of one of the queue's ublocks.
struct FlatRows {
  std::int64_t rows = 0;     ///< Different rows of the queue.
  std::int64_t columns = 0;  ///< Units in each.

  [[nodiscard]] std::int64_t units() const { return rows * columns; }
};

[[nodiscard]] std::optional<EdgeFault> flat_rows_fault(const EpochOp& op);
/// These need an op with no such fault.
[[nodiscard]] FlatRows flat_rows(const EpochOp& op);
[[nodiscard]] int flat_source_cell(const EpochOp& op, int cell);

}  // namespace tw
