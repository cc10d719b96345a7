#include "backends/metalium/formats.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <set>

namespace tw::metalium {
namespace {

constexpr int kFaceSide = 16;
constexpr int kElements = kFullTile.area();
/// A block float has one exponent for each row of each face, and those come first.
constexpr int kExponents = kElements / kFaceSide;

/// Where the element that is stored at `index` lies in the tile. A tile is four square faces.
int place_of(int index) {
  const int face = index / (kFaceSide * kFaceSide);
  const int row = (face / 2 * kFaceSide) + (index / kFaceSide % kFaceSide);
  return (row * kTileSide) + (face % 2 * kFaceSide) + (index % kFaceSide);
}

/// The power of two that one unit of a mantissa stands for.
int unit_of(int exponent, int bits) { return exponent - 127 - (bits - 2); }

void encode_blocks(TileValues values, int bits, unsigned char* bytes) {
  std::fill_n(bytes + kExponents, kElements * bits / 8, 0);
  for (int block = 0; block < kExponents; ++block) {
    const std::span<const float> row = values.subspan(place_of(block * kFaceSide), kFaceSide);
    int exponent = 0;
    for (const float value : row)
      exponent = std::max<int>(exponent, (std::bit_cast<std::uint32_t>(value) >> 23U) & 0xFFU);
    bytes[block] = exponent;
    const double scale = std::ldexp(1.0, -unit_of(exponent, bits));
    const int sign = 1 << (bits - 1);
    for (int col = 0; col < kFaceSide; ++col) {
      const int size = static_cast<int>(std::fmin(std::abs(row[col]) * scale, sign - 1));
      const int bit = ((block * kFaceSide) + col) * bits;
      bytes[kExponents + (bit / 8)] |= (size | (row[col] < 0 && size > 0 ? sign : 0)) << (bit % 8);
    }
  }
}

void decode_blocks(const unsigned char* bytes, int bits, TileValues values) {
  const int sign = 1 << (bits - 1);
  for (int index = 0; index < kElements; ++index) {
    const int field = bytes[kExponents + (index * bits / 8)] >> (index * bits % 8);
    const float size =
        std::ldexp(static_cast<float>(field & (sign - 1)), unit_of(bytes[index / kFaceSide], bits));
    values[place_of(index)] = (field & sign) != 0 ? -size : size;
  }
}

class Widener {
 public:
  /// To a format with at least its range and its precision.
  void widen(DataFormat& format) {
    if (is_device_format(format) || exponent_bits(format) == 0) return;
    replaced.insert(format);
    format = wider_than(format);
  }

  static DataFormat wider_than(DataFormat format) {
    if (is_block_float(format))
      return element_bits(format) > 4 ? DataFormat::Bfp8_b : DataFormat::Bfp4_b;
    return element_bits(format) > 8 ? DataFormat::Float32 : DataFormat::Float16_b;
  }

  void widen(std::optional<Queue>& queue) {
    if (!queue) return;
    widen(queue->format);
    queue->memory = Memory::dram;
  }

  /// For a Compute or an Op.
  void widen_arithmetic(auto& op) {
    widen(op.acc_format);
    if (op.acc_format != DataFormat::Float32) op.acc_format = DataFormat::Float16_b;
    widen(op.intermed_format);
    op.attributes.approximate_mode = false;  // The functions have one form, the accurate one.
    op.attributes.stoch_rnd_mode = StochasticRounding::none;
    if (chip::Product* product = op.kind.product()) {
      product->l1_acc = false;
      if (op.intermed_format != DataFormat::Float32) op.intermed_format = DataFormat::Float16_b;
    }
  }

  void widen(Compute& op) {
    widen_arithmetic(op);
    for (Step& step : op.steps) step.attributes.approximate_mode = false;
    if (!op.steps.empty() && op.intermed_format != DataFormat::Float32)
      op.intermed_format = DataFormat::Float16_b;
    if (auto* sparse = op.kind.as<chip::SparseMatmul>()) {
      // The compiler chose that format, so it needs no warning. A few tiles are not worth a kernel
      // build of their own, nor ruling out a simulator that has no block floats.
      constexpr std::size_t kFewTiles = 16;
      const bool few = sparse->matrix && sparse->matrix->tiles.size() <= kFewTiles;
      if (few && is_block_float(sparse->format)) sparse->format = DataFormat::Float16_b;
      Widener().widen(sparse->format);
    }
    if (!op.frozen) return;
    widen_arithmetic(*op.frozen);
    widen(op.frozen->out_format);
    op.frozen->untilize_output = false;
    for (Operand& operand : op.frozen->operands) widen(operand.format);
  }

  std::set<DataFormat> replaced;
};

}  // namespace

bool is_device_format(DataFormat format) {
  using enum DataFormat;
  return format == Float16_b || format == Bfp8_b || format == Bfp4_b || format == Float32;
}

Bytes device_tile_bytes(DataFormat format) {
  return {(kElements * element_bits(format) / 8) + (is_block_float(format) ? kExponents : 0)};
}

DataFormat temporary_format(const Op& op) {
  const bool wide = op.intermed_format == DataFormat::Float32 ||
                    (op.kind.is<chip::Fused>() && op.acc_format == DataFormat::Float32);
  return wide ? DataFormat::Float32 : DataFormat::Float16_b;
}

void encode_tile(TileValues values, DataFormat format, char* bytes) {
  if (is_raw(format)) {
    std::memcpy(bytes, values.data(), values.size_bytes());
    return;
  }
  round_to_format(values, format);
  if (is_block_float(format))
    return encode_blocks(values, element_bits(format), reinterpret_cast<unsigned char*>(bytes));
  const std::size_t size = element_bits(format) / 8;
  for (int index = 0; index < kElements; ++index) {
    // bfloat16 is the high half of a little-endian float.
    std::memcpy(bytes + (index * size),
                reinterpret_cast<const char*>(&values[place_of(index)]) + sizeof(float) - size,
                size);
  }
}

void decode_tile(const char* bytes, DataFormat format, TileValues values) {
  if (is_block_float(format))
    return decode_blocks(reinterpret_cast<const unsigned char*>(bytes), element_bits(format),
                         values);
  const std::size_t size = element_bits(format) / 8;
  std::ranges::fill(values, 0);
  for (int index = 0; index < kElements; ++index) {
    std::memcpy(reinterpret_cast<char*>(&values[place_of(index)]) + sizeof(float) - size,
                bytes + (index * size), size);
  }
}

Dataflow with_device_forms(Dataflow dataflow, Problems& warnings) {
  Widener widener;
  for (Node& node : dataflow.nodes) {
    widener.widen(node.format);
    if (Compute* op = node.compute()) {
      widener.widen(*op);
    } else {
      auto& host = std::get<HostTensor>(node.what);
      host.memory = Memory::dram;
      widener.widen(host.original);
    }
  }
  for (Output& output : dataflow.outputs) {
    output.memory = Memory::dram;
    output.untilize = false;
    widener.widen(output.original);
    if (output.original) output.original->layout = QueueLayout::tilized;
  }
  for (const DataFormat format : widener.replaced) {
    warnings.push_back(
        {.rule = "wider-format",
         .message = fmt::format("Metalium has no {}, so {} holds those values", name_of(format),
                                name_of(Widener::wider_than(format)))});
  }
  return dataflow;
}

}  // namespace tw::metalium
