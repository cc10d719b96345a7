#pragma once

#include <cstdint>
#include <span>

#include "arch/data_format.h"

// What formats and fidelity do to values. Values are always held as float32.

namespace tw {

/// One tile, row by row.
using TileValues = std::span<float, kFullTile.area()>;

/// Replaces each value by what `format` stores for it, bit for bit as Tenstorrent's backend
/// converts. Floats truncate; with under 8 exponent bits they also flush small values to zero and
/// saturate. Block floats share an exponent among 16 neighbours in a row, and round half away from
/// zero, as integers do. Raw formats hold bits and stay as they are.
void round_to_format(TileValues values, DataFormat format);

/// As `round_to_format`, but a float format takes the nearest value, ties to even.
void round_to_nearest(TileValues values, DataFormat format);

/// The same with ties away from zero, as a core rounds.
void round_half_away(TileValues values, DataFormat format);

/// What a packer does to a value before 16 of them get one exponent.
enum class BlockPacking : std::uint8_t { truncates_to_7_bits, rounds_to_6_bits };

/// Replaces each value of dest by what a packer writes in `format`. Floats of 16 bits are rounded,
/// and NaN becomes infinity. Bfp4 and Bfp2 are Bfp8, truncated.
/// (tt-isa-documentation, WormholeB0/TensixTile/TensixCoprocessor/Packers/FormatConversion.md.)
void pack_to_format(TileValues values, DataFormat format, BlockPacking packing);

}  // namespace tw
