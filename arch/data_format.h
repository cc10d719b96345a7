#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "arch/units.h"

namespace tw {

/// Spelled as a netlist spells them. A `_b` format has an 8-bit exponent, its twin a 5-bit one.
enum class DataFormat : std::uint8_t {
  Float32,
  Tf32,
  Float16,
  Float16_b,
  Bfp8,
  Bfp8_b,
  Bfp4,
  Bfp4_b,
  Bfp2,
  Bfp2_b,
  Lf8,
  Fp8_e4m3,
  Int8,
  UInt8,
  UInt16,
  Int32,
  RawUInt8,
  RawUInt16,
  RawUInt32,
};

/// The value is the number of multiplier passes.
enum class Fidelity : std::uint8_t { LoFi = 1, HiFi2, HiFi3, HiFi4 };

[[nodiscard]] std::string_view name_of(DataFormat format);
[[nodiscard]] std::string_view name_of(Fidelity fidelity);
/// Both ignore letter case.
[[nodiscard]] std::optional<DataFormat> parse_data_format(std::string_view name);
[[nodiscard]] std::optional<Fidelity> parse_fidelity(std::string_view name);

[[nodiscard]] constexpr int passes(Fidelity fidelity) { return static_cast<int>(fidelity); }

/// Bits that each element takes, without shared exponents.
[[nodiscard]] int element_bits(DataFormat format);
/// 0 for the integer formats.
[[nodiscard]] int exponent_bits(DataFormat format);
[[nodiscard]] bool is_block_float(DataFormat format);
/// Int8, UInt8, UInt16 and Int32: numbers to the math engine, unlike the raw formats.
[[nodiscard]] bool is_integer(DataFormat format);
[[nodiscard]] bool is_raw(DataFormat format);

/// One tile with its header, exponents and padding.
[[nodiscard]] Bytes tile_bytes(DataFormat format, Extent tile = kFullTile);
/// One tile's worth of plain rows, as flat queues and untilized outputs hold them.
[[nodiscard]] Bytes untilized_tile_bytes(DataFormat format, Extent tile = kFullTile);

}  // namespace tw
