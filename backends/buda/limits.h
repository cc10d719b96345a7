#pragma once

#include <cstdint>

#include "arch/target.h"
#include "netlist/netlist.h"

/// What Buda's host tools, runtime and kernels fix for every chip (tt-budabackend 98e4252). What
/// differs between chips is in Target.
namespace tw::buda {

/// A phase is one step of a stream's program. Its tile headers fill one header buffer.
inline constexpr std::int64_t kPhaseTiles = 2048;
inline constexpr Bytes kHeaderBuffer{16 * kPhaseTiles};
inline constexpr int kTileSizes = 8;
inline constexpr int kOperands = 16;

/// A relay's tiles are shared among its sources, down to a minimum for each.
inline constexpr int kRelayTiles = 12;
inline constexpr int kRelaysInGather = 3;
/// net2pipe's own limit on a core's multicasts, among which it counts gathers that are stacked.
inline constexpr int kPlannedMulticasts = 4;

/// A pipe of more pieces than this is folded to a period, of at least half as many where it can be.
inline constexpr std::int64_t kUnfoldedPieces = 64;

inline constexpr Bytes kDramPiece{64 * 1024};
/// A DRAM read lands straight in the input buffer while that can stay under this size.
inline constexpr Bytes kDramDirectBuffer{100 * 1024};
inline constexpr int kDramReaders = 255;
/// The state of this many DRAM buffers fits the data-movement core's own memory. More take L1.
inline constexpr int kFreeDramBuffers = 40;
inline constexpr Bytes kDramBufferState{36};

inline constexpr Bytes kOverlayPage{4096};

/// A queue's pointers have 16 bits (tt_queue_ptr.hpp), and a FIFO's count to twice its entries.
inline constexpr int kRamEntries = 1 << 16;
inline constexpr int kFifoEntries = kRamEntries / 2;

/// In a push of several entries, the host takes every tile of raw words but a buffer's first from
/// entry 0 (tilize.cpp).
inline constexpr int kPushedIndices = kTileSide * kTileSide;

/// The code of a math kernel has this much room (l1_address_map.h).
inline constexpr Bytes kMathCode{12288};
/// The line through two compiled kernels: 25 steps took 7,428 bytes, and 61 took 13,088.
constexpr Bytes fused_code_bytes(std::int64_t steps) {
  return {7428 + ((steps - 25) * (13088 - 7428) / (61 - 25))};
}
/// Steps differ in size, so tilewright's own fused ops stop at the length that was seen to fit.
inline constexpr int kSafeFusedSteps = 25;

/// Whether a fused binary step on the vector unit, with these blocks, reads the right tiles of a
/// kernel broadcast. It numbers its ublocks as if a row had as many as `op` has rows of them, and
/// starts anew in each t-slice (net2hlks.cpp).
[[nodiscard]] bool sfpu_follows_broadcast(const Blocking& op, Extent mblock, Extent ublock,
                                          int period, bool per_t = false);

/// The most by which the `overlay_size` of an op exceeds the default. The runtime must be started
/// with this allowance, and then keeps it in DRAM for every core.
[[nodiscard]] Bytes overlay_setting(const Netlist& netlist, const Target& target);

/// True for an input that the host pushes anew for each sample, into the DRAM of a chip with PCIe.
[[nodiscard]] bool is_pushed_over_pcie(const Queue& queue, const Target& target);

}  // namespace tw::buda
