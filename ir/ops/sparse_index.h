#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ir/blocking.h"
#include "ir/ops/attributes.h"

// The index tiles of a sparse matmul: the program that tells one core which tiles to multiply.
// A record lists the products of one output t-slice with one strip of `u_kt` activation rows.

namespace tw {

inline constexpr int kIndexTileWords = kFullTile.area();

/// `output[slice, row] += tiles[tile] × activation[activation_row]`, for every column of a core.
struct SparseProduct {
  int slice = 0;
  int row = 0;             ///< Within the core's block.
  int activation_row = 0;  ///< Counted through all the activation's t-slices.
  int tile = 0;

  friend constexpr auto operator<=>(SparseProduct, SparseProduct) = default;
};

/// How a sparse matmul's operands 0 and 2 are encoded. A count of 0 or less was not given.
struct SparseAttributes {
  int num_sparse_tiles = 0;
  int num_index_tiles = 0;
  int sparse_tile_ptr_bits = 0;
  int sparse_ublock_idx_bits = 0;
  int act_t = 0;
  int fracture_factor = 1;
  std::vector<int> num_nz_strips;  ///< For each core, or empty.

  // An older encoding, which still parses.
  int indices_len = 0;
  int num_columns = 0;
  int starting_row = 0;

  bool operator==(const SparseAttributes&) const = default;
};

/// What one core of a sparse matmul does for one input.
struct SparseLoad {
  std::int64_t strips = 0;
  std::int64_t ublocks = 0;
  std::int64_t tiles = 0;
  /// By core row, then output t-slice: the strip that completes that slice. Empty when unknown.
  std::vector<std::vector<int>> last_strips;

  bool operator==(const SparseLoad&) const = default;
};

/// Takes in the next core row: `load` keeps the counts of whichever has more to do, and the last
/// strips of both.
void add_core_row(SparseLoad& load, const SparseLoad& row);

/// Bits that tell `count` things apart.
[[nodiscard]] int bits_for(int count);
/// The backend gives every field at least one bit.
[[nodiscard]] int field_bits_for(int count);

/// The widths of a record's fields, and the block that they address.
struct IndexFormat {
  int pointer_bits = 1;
  int ublock_bits = 1;
  int u_kt = 1;
  Blocking output;

  /// The format that an op with these attributes reads.
  static IndexFormat of(const SparseAttributes& attributes, int u_kt, const Blocking& output);
  /// The narrowest that can name `tiles` tiles, which leaves the most bits to the other fields.
  static IndexFormat narrowest(int tiles, int u_kt, const Blocking& output);

  /// True when the fields can name every ublock, and every tile within one.
  [[nodiscard]] bool addresses_block() const;
  [[nodiscard]] int max_products_per_ublock() const;
};

/// Places records one after another. None may cross into the next tile.
class IndexCursor {
 public:
  /// The record's offset in 16-bit units, or nothing when it is larger than a tile.
  std::optional<std::int64_t> place(std::int64_t ublocks, std::int64_t products);
  [[nodiscard]] int tiles() const;

 private:
  std::int64_t end_ = 0;
};

/// Whole index tiles for one core. Nothing when a field is too narrow, or a slice needs a strip
/// that has already gone by.
[[nodiscard]] std::optional<std::vector<std::uint32_t>> encode_index(
    std::vector<SparseProduct> products, const IndexFormat& format);

struct DecodedIndex {
  std::vector<SparseProduct> products;  ///< In the order in which the core computes them.
  SparseLoad load;
};

/// Nothing when the words end early, name a row outside the block, or go back to an earlier strip.
[[nodiscard]] std::optional<DecodedIndex> decode_index(std::span<const std::uint32_t> words,
                                                       const IndexFormat& format);

}  // namespace tw
