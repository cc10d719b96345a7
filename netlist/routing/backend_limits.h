#pragma once

#include <cstdint>

#include "arch/units.h"

/// What Buda's net2pipe, pipegen2 and blobgen2 fix for every chip (tt-budabackend 98e4252). What
/// differs between chips is in Target.
namespace tw::buda {

/// A phase is one step of a stream's program. Its tile headers fill one header buffer.
inline constexpr std::int64_t kPhaseTiles = 2048;
inline constexpr Bytes kHeaderBuffer{16 * kPhaseTiles};
inline constexpr int kTileSizes = 8;
inline constexpr int kOperands = 16;

/// An input buffer holds about this much even for a small granule, to hide the NoC's latency.
inline constexpr Bytes kInputFloor{32 * 1024};

/// A relay's tiles are shared among its sources, down to a minimum for each.
inline constexpr int kRelayTiles = 12;
inline constexpr int kRelaysInGather = 3;
/// net2pipe's own limit on a core's multicasts, among which it counts gathers that are stacked.
inline constexpr int kPlannedMulticasts = 4;

/// A pipe of more pieces than this is folded to a period, of at least half as many where it can be.
inline constexpr std::int64_t kUnfoldedPieces = 64;

inline constexpr Bytes kDramPiece{64 * 1024};
inline constexpr Bytes kDramRead{52 * 1024};
/// A DRAM read lands straight in the input buffer while that can stay under this size.
inline constexpr Bytes kDramDirectBuffer{100 * 1024};
inline constexpr int kDramReaders = 255;
/// The state of this many DRAM buffers fits the data-movement core's own memory. More take L1.
inline constexpr int kFreeDramBuffers = 40;
inline constexpr Bytes kDramBufferState{36};

inline constexpr Bytes kOverlayPage{4096};

}  // namespace tw::buda
