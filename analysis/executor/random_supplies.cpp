#include "analysis/executor/random_supplies.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "analysis/executor/tile_math.h"
#include "analysis/executor/value_ranges.h"
#include "ir/ops/sparse_index.h"
#include "support/arithmetic.h"
#include "support/hash.h"
#include "support/vectorised.h"

namespace tw::executor {
namespace {

/// Small enough for long sums of products to stay exact in float32.
constexpr float kLargestInteger = 63;

std::uint64_t key_of(std::uint64_t stream, std::int64_t entry, TileIndex at) {
  return Hasher().add(stream, entry, at.t, at.row, at.col).digest();
}

/// MurmurHash3's 32-bit finaliser over a counter. Unlike a 64-bit one it vectorises, and a large
/// model has hundreds of millions of weights.
std::uint32_t draw(std::uint64_t key, std::uint32_t index) {
  std::uint32_t bits = static_cast<std::uint32_t>(key) + (index * 0x9e3779b9U);
  bits = (bits ^ (bits >> 16U)) * 0x85ebca6bU;
  bits = (bits ^ (bits >> 13U) ^ static_cast<std::uint32_t>(key >> 32U)) * 0xc2b2ae35U;
  return bits ^ (bits >> 16U);
}

TW_VECTORISED void fill_uniform(Tile& tile, std::uint64_t key, ValueRange range) {
  // The product is exact in a double, so it does not matter whether the CPU fuses the addition.
  const double step = static_cast<double>(range.high - range.low) * 0x1p-24;
  for (std::uint32_t index = 0; index < tile.size(); ++index) {
    const auto units = static_cast<std::int32_t>(draw(key, index) >> 8U);
    tile[index] = static_cast<float>(range.low + (units * step));
  }
}

auto numbers(const Queue& queue, std::uint64_t stream, ValueRange range) {
  const bool whole = is_integer(queue.format);
  if (whole) {
    const bool is_signed = queue.format == DataFormat::Int8 || queue.format == DataFormat::Int32;
    range = {is_signed ? -kLargestInteger : 0, kLargestInteger};
  }
  return [=, kept = queue.tile](std::int64_t entry, TileIndex at, Tile& tile) {
    fill_uniform(tile, key_of(stream, entry, at), range);
    if (whole) std::ranges::transform(tile, tile.begin(), [](float x) { return std::round(x); });
    keep_corner(tile, kept);
  };
}

auto indices(std::uint64_t stream, std::int64_t bound) {
  return [=](std::int64_t entry, TileIndex at, Tile& tile) {
    const std::uint64_t key = key_of(stream, entry, at);
    for (std::uint32_t index = 0; index < tile.size(); ++index) {
      tile[index] = std::bit_cast<float>(static_cast<std::uint32_t>(draw(key, index) % bound));
    }
  };
}

/// Index words for one core row. Each output row takes one activation row, moving down the
/// activation with the output; where that is too much for the index tiles, only some rows do.
std::vector<std::uint32_t> banded_index(const Op& op, int core_row, std::int64_t activation_rows,
                                        std::uint64_t stream) {
  const SparseAttributes& sparse = op.kind.get<chip::SparseMatmul>();
  const IndexFormat format = IndexFormat::of(sparse, op.attributes.u_kt, op.blocking);
  if (!format.addresses_block()) return {};
  const int rows = op.blocking.block().rows;
  const int cores = op.blocking.grid.rows;
  const std::int64_t count = std::int64_t{op.blocking.t} * rows;
  const int tiles = std::clamp(sparse.num_sparse_tiles, 1, 1 << format.pointer_bits);
  for (std::int64_t stride = 1; stride <= 2 * count; stride *= 2) {
    std::vector<SparseProduct> products;
    for (std::int64_t index = 0; index < count; index += stride) {
      const std::int64_t output_row = (((index / rows * cores) + core_row) * rows) + (index % rows);
      products.push_back({static_cast<int>(index / rows), static_cast<int>(index % rows),
                          static_cast<int>(output_row * activation_rows / (count * cores)),
                          static_cast<int>(Hasher().add(stream, output_row).digest() % tiles)});
    }
    auto words = encode_index(std::move(products), format);
    if (words && std::ssize(*words) / kIndexTileWords <= sparse.num_index_tiles) return *words;
  }
  return {};
}

auto sparse_index(const EpochOp& reader, std::uint64_t stream) {
  const Op& op = *reader.op;
  const TileShape activation =
      shape_after(reader.sources[1].blocking().shape(), op.operands[1].tms).value_or(TileShape());
  const std::int64_t activation_rows = std::int64_t{activation.t} * activation.rows;
  return [&op, activation_rows, stream](std::int64_t, TileIndex at, Tile& tile) {
    const std::vector<std::uint32_t> words =
        banded_index(op, at.row % op.blocking.grid.rows, activation_rows, stream);
    const int position = at.col % std::max(1, op.kind.get<chip::SparseMatmul>().num_index_tiles);
    const std::int64_t start = std::int64_t{position} * kIndexTileWords;
    tile = kZeroTile;
    if (start < std::ssize(words)) std::memcpy(tile.data(), &words[start], sizeof tile);
  };
}

/// A ram may be read before any op has written it, as a weight under training is.
bool needs_supply(const Queue* queue) {
  return queue != nullptr && (queue->fed_by_host() || queue->kind == QueueKind::ram);
}

}  // namespace

Supplies random_supplies(const std::vector<Epoch>& epochs, std::uint64_t seed,
                         std::int64_t samples) {
  std::map<const Queue*, ValueRange> ranges = value_ranges(epochs);
  Supplies supplies;
  for (const Epoch& epoch : epochs) {
    for (const EpochOp& op : epoch.ops) {
      for (std::size_t operand = 0; operand < op.sources.size(); ++operand) {
        const Queue* queue = op.sources[operand].queue;
        if (!needs_supply(queue) || supplies.contains(queue->name)) continue;
        const std::uint64_t stream = Hasher().add(seed, std::string_view(queue->name)).digest();
        Supply& supply = supplies[queue->name];
        supply = {.entries = round_up(samples, queue->entries), .repeats = true};
        if (op.op->kind.is<chip::SparseMatmul>() && operand == 2) {
          supply.read = sparse_index(op, stream);
        } else if (is_raw(queue->format)) {
          const TileShape table = op.sources[0].blocking().shape();
          supply.read = indices(stream, std::int64_t{table.t} * table.rows * kTileSide);
        } else {
          supply.read = numbers(*queue, stream, ranges[queue]);
        }
      }
    }
  }
  return supplies;
}

}  // namespace tw::executor
