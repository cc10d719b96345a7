#pragma once

#include <vector>

#include "backends/metalium/kernels/tables.h"
#include "cost/kernel_buffers.h"

namespace tw::metalium {

/// What a DRAM read needs of both its ends on Blackhole. Every tile is a multiple of it.
inline constexpr std::int64_t kAlignment = 64;
inline constexpr Bytes kChunkBytes{tables::kChunkRuns * sizeof(tables::Run)};

// What a writer's table has room for.
inline constexpr int kMostListeners = 256;
inline constexpr int kMostSinks = 8;
inline constexpr int kMostSinkBuffers = 128;

struct CircularBuffer {
  int index = 0;
  DataFormat format = DataFormat::Float16_b;
  std::int64_t tiles = 1;
  Bytes start;
};

/// Where one operand lies in L1.
struct OperandLayout {
  Delivery delivery = Delivery::from_op;
  CircularBuffer buffer;
  std::int64_t granule = 1;
  Bytes chunk;  ///< For its runs.
  // Of a constant that is spread over the op's cores.
  std::int64_t share = 0;
  Bytes share_start;
  Bytes share_chunk;
};

/// The L1 of each core of an op. It is the same on all of them, as a multicast needs.
struct CoreLayout {
  explicit CoreLayout(const EpochOp& op);

  /// A reduce has one more than its op: a tile of ones.
  std::vector<OperandLayout> operands;
  CircularBuffer output;
  std::vector<CircularBuffer> temporaries;
  AddressRange reader_table;
  AddressRange writer_table;
  Bytes sink_chunks;
  L1Use use;
};

}  // namespace tw::metalium
