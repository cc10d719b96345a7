#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/dataflow.h"
#include "support/words.h"

namespace tw {

/// Makes each t-slice of a result in `factor` bands, so that buffers hold a band and not the whole.
struct Streaming {
  Axis axis = Axis::r;  ///< `r` or `c`.
  int factor = 1;

  friend constexpr auto operator<=>(Streaming, Streaming) = default;
};

struct OperandConfig {
  bool resident = false;     ///< A constant that the prologue loads into L1.
  int kernel_broadcast = 0;  ///< The period in tiles; 0 for none.
  int buffer_tiles = 0;      ///< Per core; 0 for the backend's default.

  friend constexpr auto operator<=>(OperandConfig, OperandConfig) = default;
};

/// Everything about how one op runs, other than where.
struct OpConfig {
  Extent grid;
  Extent ublock;
  UblockOrder order = UblockOrder::r;
  Streaming streaming;
  Extent padding{0, 0};  ///< Tiles appended to the result, so that an awkward size divides.
  int u_kt = 1;
  int buf_size_mb = 2;
  std::optional<int> min_buffer_input;
  bool l1_acc = false;
  int activation_copies = 1;            ///< Of a sparse matmul: see SparseBlocking.
  std::vector<OperandConfig> operands;  ///< One for each of Compute::operands.

  bool operator==(const OpConfig&) const = default;
};

/// An edge of the untouched Dataflow. Buffering is keyed by this, never by an inserted node.
struct EdgeKey {
  NodeId producer = 0;
  NodeId consumer = 0;
  int operand = 0;

  friend constexpr auto operator<=>(EdgeKey, EdgeKey) = default;
};

enum class BufferKind : std::uint8_t { none, nops, queue };
constexpr auto words_of(BufferKind) { return word_list("none", "nops", "queue"); }
enum class BufferReason : std::uint8_t { pace, progress, fan_out, reblock, user };
constexpr auto words_of(BufferReason) {
  return word_list("pace", "progress", "fan_out", "reblock", "user");
}

/// What stands on an edge inside an epoch. Values are ordered, and two of them merge by `max`.
struct EdgeBuffer {
  BufferKind kind = BufferKind::none;
  int count = 0;         ///< NOPs in a chain, or entries of the queue.
  int buffer_tiles = 0;  ///< The input buffer of each NOP, per core; 0 for the default.
  BufferReason reason = BufferReason::pace;

  friend constexpr auto operator<=>(EdgeBuffer, EdgeBuffer) = default;
};
using EdgeBuffers = std::map<EdgeKey, EdgeBuffer>;

struct ScheduledOp {
  NodeId node = 0;
  OpConfig config;

  bool operator==(const ScheduledOp&) const = default;
};

struct EpochPlan {
  std::vector<ScheduledOp> ops;  ///< Producers first.
  /// A NOP has its producer's grid and blocks, and a queue its producer's blocking; the edge's TMs
  /// stay on the consumer's operand.
  EdgeBuffers buffers;
  /// Edges of one producer with the same branch read it through one shared NOP.
  std::map<EdgeKey, int> fan_out_branch;

  bool operator==(const EpochPlan&) const = default;
};

/// When and how each op of a Dataflow runs.
struct Schedule {
  int microbatch = 1;
  std::vector<EpochPlan> epochs;

  bool operator==(const Schedule&) const = default;
};

/// Throws InternalError unless every op runs once, after its producers, in blocks that divide it,
/// and every buffer stands on an edge inside its epoch.
void verify(const Schedule& schedule, const Dataflow& dataflow);

}  // namespace tw
