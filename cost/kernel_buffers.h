#pragma once

#include <cstdint>

#include "arch/target.h"
#include "ir/epoch.h"
#include "ir/ops/model.h"

namespace tw {

/// An input buffer holds about this much even for a small granule, to hide the NoC's latency.
inline constexpr Bytes kInputFloor{32 * 1024};
/// The most that a reader of DRAM has under way.
inline constexpr Bytes kDramRead{52 * 1024};

/// What one core reads for each input, counting a kernel broadcast's period once.
[[nodiscard]] std::int64_t tiles_read(const EpochOp& op, int operand);
/// The tiles that one core's kernel takes from an operand at a time. Flat operands count rows.
[[nodiscard]] std::int64_t input_granule(const EpochOp& op, int operand);
/// The tiles of each core's buffer for an operand, as the backend sizes it.
[[nodiscard]] std::int64_t input_buffer_tiles(const EpochOp& op, int operand);
/// One tile of that buffer. For a flat operand, one row of a ublock.
[[nodiscard]] Bytes input_tile_bytes(const EpochOp& op, int operand);

/// The tiles of each core's output buffer. The backend trims one that the epoch could never fill,
/// if it is read out of order.
[[nodiscard]] std::int64_t output_buffer_tiles(const Op& op);
[[nodiscard]] Bytes output_tile_bytes(const Op& op);

/// How an operand's tiles reach the kernel. The last three are the ways to hold a prologue.
enum class Delivery : std::uint8_t {
  from_op,
  from_queue,
  /// Each core holds all that it reads, in place of an input buffer.
  held_whole,
  /// A product's right operand, cut evenly among the cores of each column and multicast from there.
  held_spread,
  /// Each buffer of the queue lies on one core, which sends it as an op would.
  held_by_cell,
};

[[nodiscard]] Delivery delivery_of(const EpochOp& op, int operand);
/// The cores of a column among which `tiles` are spread: as many as divide them.
[[nodiscard]] int spread_cores(std::int64_t tiles, int rows);
/// The cell of `op` that holds cell `queue_cell` of an operand that is `held_by_cell`.
[[nodiscard]] int holder_of(const EpochOp& op, int operand, int queue_cell);

/// One core's L1, by what it holds.
struct L1Use {
  Bytes inputs;
  Bytes output;
  Bytes intermediates;
  Bytes resident;  ///< Prologued operands.
  Bytes pipes;     ///< DRAM read buffers, gather and relay buffers, tile headers.
  Bytes overlay;   ///< What the stream program takes beyond its default allowance.

  [[nodiscard]] Bytes total() const {
    return inputs + output + intermediates + resident + pipes + overlay;
  }
};

/// The part of an op's L1 that needs no tile map, so is cheap. Never more than its real use.
[[nodiscard]] L1Use kernel_l1(const EpochOp& op);

[[nodiscard]] std::optional<Problem> l1_problem(const Op& op, const L1Use& l1,
                                                const Target& target);

}  // namespace tw
