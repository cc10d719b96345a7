#pragma once

#include <cstdint>

#include "arch/target.h"
#include "netlist/netlist.h"

/// What a Buda runtime and its kernels can do, beyond what its host tools check (tt-budabackend
/// 98e4252).
namespace tw::buda {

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
