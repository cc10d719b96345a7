#pragma once

#include <cstddef>
#include <cstdint>

namespace tw {

// What a netlist may state at all, whatever the chip. Within these, no product of sizes overflows.

/// Any count: entries, inputs, a factor, one side of a grid or a block.
inline constexpr int kMaxCount = 1 << 24;
/// The tiles of one op's output or of one queue entry.
inline constexpr std::int64_t kMaxTensorTiles = std::int64_t{1} << 26;
/// The tiles along one side of what an op reads.
inline constexpr int kMaxSide = 1 << 30;
/// The tiles of all the entries of one queue.
inline constexpr std::int64_t kMaxQueueTiles = std::int64_t{1} << 32;
inline constexpr std::int64_t kMaxAddress = std::int64_t{1} << 48;
/// The TMs on one edge, the operands of one op, and the steps of one fused op.
inline constexpr int kMaxListLength = 1024;
/// The ops, queues and queue settings that lists of devices may expand to.
inline constexpr std::int64_t kMaxDeviceCopies = 200'000;
/// The instructions that one run of a program executes, with its parameters at 1.
inline constexpr std::int64_t kMaxLoopedInstructions = 100'000'000;
/// Rules that could report a problem for each pair of parts stop after this many.
inline constexpr std::size_t kMaxProblems = 10'000;

}  // namespace tw
