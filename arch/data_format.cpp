#include "arch/data_format.h"

#include <array>

#include "support/arithmetic.h"
#include "support/text.h"

namespace tw {
namespace {

enum class Family : std::uint8_t { floating, block_float, integer, raw };

struct FormatFacts {
  std::string_view name;
  Family family;
  int element_bits;
  int exponent_bits;
};

// In the order of DataFormat.
constexpr auto kFormats = std::to_array<FormatFacts>({
    {"Float32", Family::floating, 32, 8}, {"Tf32", Family::floating, 32, 8},
    {"Float16", Family::floating, 16, 5}, {"Float16_b", Family::floating, 16, 8},
    {"Bfp8", Family::block_float, 8, 5},  {"Bfp8_b", Family::block_float, 8, 8},
    {"Bfp4", Family::block_float, 4, 5},  {"Bfp4_b", Family::block_float, 4, 8},
    {"Bfp2", Family::block_float, 2, 5},  {"Bfp2_b", Family::block_float, 2, 8},
    {"Lf8", Family::floating, 8, 5},      {"Fp8_e4m3", Family::floating, 8, 4},
    {"Int8", Family::integer, 8, 0},      {"UInt8", Family::integer, 8, 0},
    {"UInt16", Family::integer, 16, 0},   {"Int32", Family::integer, 32, 0},
    {"RawUInt8", Family::raw, 8, 0},      {"RawUInt16", Family::raw, 16, 0},
    {"RawUInt32", Family::raw, 32, 0},
});
static_assert(kFormats.size() == static_cast<std::size_t>(DataFormat::RawUInt32) + 1);

constexpr auto kFidelities = std::to_array<std::string_view>({"LoFi", "HiFi2", "HiFi3", "HiFi4"});

const FormatFacts& facts(DataFormat format) { return kFormats[static_cast<std::size_t>(format)]; }

}  // namespace

std::string_view name_of(DataFormat format) { return facts(format).name; }

std::string_view name_of(Fidelity fidelity) { return kFidelities[passes(fidelity) - 1]; }

std::optional<DataFormat> parse_data_format(std::string_view name) {
  for (std::size_t index = 0; index < kFormats.size(); ++index) {
    if (equal_ignoring_case(kFormats[index].name, name)) return static_cast<DataFormat>(index);
  }
  return std::nullopt;
}

std::optional<Fidelity> parse_fidelity(std::string_view name) {
  for (std::size_t index = 0; index < kFidelities.size(); ++index) {
    if (equal_ignoring_case(kFidelities[index], name)) return static_cast<Fidelity>(index + 1);
  }
  return std::nullopt;
}

int element_bits(DataFormat format) { return facts(format).element_bits; }
int exponent_bits(DataFormat format) { return facts(format).exponent_bits; }
bool is_block_float(DataFormat format) { return facts(format).family == Family::block_float; }
bool is_integer(DataFormat format) { return facts(format).family == Family::integer; }
bool is_raw(DataFormat format) { return facts(format).family == Family::raw; }

Bytes untilized_tile_bytes(DataFormat format, Extent tile) {
  return {tile.area() * element_bits(format) / 8};
}

Bytes tile_bytes(DataFormat format, Extent tile) {
  constexpr int kHeader = 16;
  constexpr int kValuesPerExponent = 16;
  constexpr int kExponentAlignment = 16;
  constexpr int kTileAlignment = 32;
  const std::int64_t exponents =
      is_block_float(format) ? round_up(tile.area() / kValuesPerExponent, kExponentAlignment) : 0;
  return {round_up(kHeader + exponents + untilized_tile_bytes(format, tile).count, kTileAlignment)};
}

}  // namespace tw
