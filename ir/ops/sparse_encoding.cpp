#include "ir/ops/sparse_encoding.h"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>
#include <vector>

#include "support/arithmetic.h"
#include "support/error.h"

namespace tw {
namespace {

/// The rows of the matrix that one core row turns into one t-slice.
struct Band {
  std::span<const SparseMatrix::Entry> entries;
  int first_row = 0;
  int first_activation_row = 0;  ///< Where the copy of the activation that serves it begins.
};

int slices_per_copy(const SparseMatrix& matrix, const SparseBlocking& blocking) {
  return ceil_div(matrix.size.cols, blocking.m_k * blocking.u_kt);
}

/// `rest` has the entries from the band's first row on, and keeps those after it.
Band take_band(std::span<const SparseMatrix::Entry>& rest, const SparseMatrix& matrix,
               const SparseBlocking& blocking, int core_row, int slice) {
  const Blocking& output = blocking.output;
  const int first_row = ((slice * output.grid.rows) + core_row) * output.block().rows;
  const auto is_inside = [&](const SparseMatrix::Entry& entry) {
    return entry.row < first_row + output.block().rows;
  };
  std::size_t reach = 16;
  while (reach < rest.size() && is_inside(rest[reach])) reach *= 2;
  const auto end =
      std::ranges::partition_point(rest.first(std::min(reach, rest.size())), is_inside);
  const int copy = static_cast<int>(std::int64_t{slice} * blocking.activation_copies / output.t);
  const Band band{{rest.begin(), end},
                  first_row,
                  copy * slices_per_copy(matrix, blocking) * blocking.m_k * blocking.u_kt};
  rest = {end, rest.end()};
  return band;
}

/// Calls `visit(band, core_row, slice)` from the top of the matrix down, until it returns false.
template <class Visit>
bool for_each_band(const SparseMatrix& matrix, const SparseBlocking& blocking, const Visit& visit) {
  std::span<const SparseMatrix::Entry> rest = matrix.entries;
  for (int slice = 0; slice < blocking.output.t; ++slice) {
    for (int core_row = 0; core_row < blocking.output.grid.rows; ++core_row) {
      if (!visit(take_band(rest, matrix, blocking, core_row, slice), core_row, slice)) return false;
    }
  }
  return true;
}

/// Numbers the tiles that one core row uses, in order of first use.
class TilePointers {
 public:
  explicit TilePointers(const SparseMatrix& matrix) : pointers_(matrix.tiles.size(), -1) {}

  int pointer_to(int tile) {
    if (pointers_[tile] < 0) pointers_[tile] = count_++;
    return pointers_[tile];
  }
  [[nodiscard]] int count() const { return count_; }

 private:
  std::vector<int> pointers_;
  int count_ = 0;
};

/// Sizes one core row's encoding in a single pass, without sorting or writing its products.
class CoreCensus {
 public:
  CoreCensus(const SparseMatrix& matrix, const SparseBlocking& blocking)
      : blocking_(blocking),
        pointers_(matrix),
        records_(ceil_div(matrix.size.cols, blocking.u_kt)) {}

  /// False when the band cannot be encoded after those before it.
  bool add(const Band& band) {
    const bool placed = band.entries.empty() ? place({}) : place_records(band);
    load_.last_strips.front().push_back(latest_strip_);
    return placed;
  }

  [[nodiscard]] const SparseLoad& load() const { return load_; }
  [[nodiscard]] int distinct_tiles() const { return pointers_.count(); }
  [[nodiscard]] int index_tiles() const { return cursor_.tiles(); }
  [[nodiscard]] int fullest_ublock() const { return fullest_ublock_; }

 private:
  struct Record {
    int ublocks = 0;
    int products = 0;
    int latest_ublock = -1;
    int products_in_latest = 0;
  };

  bool place_records(const Band& band) {
    strips_.clear();
    // Neighbouring entries mostly share a strip and a ublock, which spares the divisions.
    int strip = 0;
    int ublock = 0;
    for (const SparseMatrix::Entry& entry : band.entries) {
      pointers_.pointer_to(entry.tile);
      if (const int into = entry.col - (strip * blocking_.u_kt); into < 0 || into >= blocking_.u_kt)
        strip = entry.col / blocking_.u_kt;
      while (entry.row - band.first_row >= (ublock + 1) * blocking_.output.ublock.rows) ++ublock;
      count_product(strip, ublock);
    }
    std::ranges::sort(strips_);
    const int first_strip = band.first_activation_row / blocking_.u_kt;
    if (first_strip + strips_.front() < latest_strip_) return false;
    latest_strip_ = first_strip + strips_.back();
    return std::ranges::all_of(
        strips_, [&](int strip) { return place(std::exchange(records_[strip], {})); });
  }

  void count_product(int strip, int ublock) {
    Record& record = records_[strip];
    if (record.products++ == 0) strips_.push_back(strip);
    if (std::exchange(record.latest_ublock, ublock) != ublock) {
      ++record.ublocks;
      record.products_in_latest = 0;
    }
    fullest_ublock_ = std::max(fullest_ublock_, ++record.products_in_latest);
  }

  bool place(const Record& record) {
    ++load_.strips;
    load_.ublocks += record.ublocks;
    load_.tiles += record.products;
    return cursor_.place(record.ublocks, record.products).has_value();
  }

  SparseBlocking blocking_;
  TilePointers pointers_;
  std::vector<Record> records_;  // Of the current band, by strip.
  std::vector<int> strips_;      // Those that it touches.
  IndexCursor cursor_;
  SparseLoad load_{.last_strips = {{}}};
  int latest_strip_ = 0;
  int fullest_ublock_ = 0;
};

template <class Word>
void put_tile(Tensor& tensor, int row, int col, const Word* words) {
  for (std::int64_t index = 0; index < kFullTile.area(); ++index) {
    tensor.at(0, (std::int64_t{row} * kTileSide) + (index / kTileSide),
              (std::int64_t{col} * kTileSide) + (index % kTileSide)) =
        std::bit_cast<float>(words[index]);
  }
}

/// The words of the tiles [first_col, first_col + cols) in one row of an operand.
std::vector<std::uint32_t> words_of(const Tensor& tensor, const TileOrigins& origins, int row,
                                    int first_col, int cols) {
  std::vector<std::uint32_t> words;
  for (int col = first_col; col < first_col + cols; ++col) {
    const std::optional<TileIndex> tile = origins.origin_of({0, row, col});
    if (!tile || tile->t >= tensor.shape.t || tile->row >= tensor.shape.rows ||
        tile->col >= tensor.shape.cols) {
      break;
    }
    for (std::int64_t index = 0; index < kIndexTileWords; ++index) {
      words.push_back(std::bit_cast<std::uint32_t>(
          tensor.at(tile->t, (std::int64_t{tile->row} * kTileSide) + (index / kTileSide),
                    (std::int64_t{tile->col} * kTileSide) + (index % kTileSide))));
    }
  }
  return words;
}

}  // namespace

std::optional<SparsePlan> plan_sparse(const SparseMatrix& matrix, const SparseBlocking& blocking) {
  const Blocking& output = blocking.output;
  if (std::int64_t{output.t} * output.shape().rows < matrix.size.rows) return std::nullopt;
  SparsePlan plan{.attributes = {.num_sparse_tiles = 1}};
  SparseAttributes& attributes = plan.attributes;
  std::vector<CoreCensus> cores(output.grid.rows, CoreCensus(matrix, blocking));
  if (!for_each_band(matrix, blocking, [&](const Band& band, int core_row, int /*slice*/) {
        return cores[core_row].add(band);
      }))
    return std::nullopt;
  int fullest_ublock = 0;
  for (const CoreCensus& core : cores) {
    attributes.num_sparse_tiles = std::max(attributes.num_sparse_tiles, core.distinct_tiles());
    attributes.num_index_tiles = std::max(attributes.num_index_tiles, core.index_tiles());
    fullest_ublock = std::max(fullest_ublock, core.fullest_ublock());
    add_core_row(plan.slowest_core, core.load());
  }
  const auto format = IndexFormat::narrowest(attributes.num_sparse_tiles, blocking.u_kt, output);
  if (!format.addresses_block() || fullest_ublock > format.max_products_per_ublock()) {
    return std::nullopt;
  }
  attributes.sparse_tile_ptr_bits = format.pointer_bits;
  attributes.sparse_ublock_idx_bits = format.ublock_bits;
  attributes.act_t = slices_per_copy(matrix, blocking) * blocking.activation_copies;
  return plan;
}

SparseTensors encode_sparse(const SparseMatrix& matrix, const SparseBlocking& blocking) {
  const std::optional<SparsePlan> plan = plan_sparse(matrix, blocking);
  ensure(plan.has_value(), "the sparse matrix cannot be encoded under this blocking");
  const Blocking& output = blocking.output;
  const IndexFormat format = IndexFormat::of(plan->attributes, blocking.u_kt, output);
  SparseTensors tensors{Tensor::zeros({1, output.grid.rows, plan->attributes.num_sparse_tiles}),
                        Tensor::zeros({1, output.grid.rows, plan->attributes.num_index_tiles})};
  for (int core_row = 0; core_row < output.grid.rows; ++core_row) {
    TilePointers pointers(matrix);
    std::vector<SparseProduct> products;
    for_each_band(matrix, blocking, [&](const Band& band, int row, int slice) {
      if (row != core_row) return true;
      for (const SparseMatrix::Entry& entry : band.entries) {
        const int known = pointers.count();
        const int tile = pointers.pointer_to(entry.tile);
        if (tile == known) put_tile(tensors.tiles, core_row, tile, matrix.tiles[entry.tile].data());
        products.push_back(
            {slice, entry.row - band.first_row, band.first_activation_row + entry.col, tile});
      }
      return true;
    });
    const auto words = encode_index(std::move(products), format);
    ensure(words && std::ssize(*words) / kIndexTileWords <= tensors.index.shape.cols,
           "a sparse encoding departs from its plan");
    for (int tile = 0; tile < std::ssize(*words) / kIndexTileWords; ++tile) {
      put_tile(tensors.index, core_row, tile, &(*words)[std::int64_t{tile} * kIndexTileWords]);
    }
  }
  return tensors;
}

std::optional<SparseLoad> slowest_core_of(const Op& op, const Tensor& index) {
  const Tms& tms = op.operands[2].tms;
  const std::optional<TileShape> shape = shape_after(index.shape, tms);
  const SparseAttributes& sparse = op.kind.get<chip::SparseMatmul>();
  if (!shape || shape->rows != op.blocking.grid.rows || sparse.fracture_factor < 1 ||
      sparse.fracture_factor > std::min(shape->cols, op.blocking.grid.cols)) {
    return std::nullopt;
  }
  const TileOrigins origins(index.shape, tms);
  const IndexFormat format = IndexFormat::of(sparse, op.attributes.u_kt, op.blocking);
  const int group_cols = shape->cols / sparse.fracture_factor;
  SparseLoad slowest;
  for (int row = 0; row < shape->rows; ++row) {
    for (int group = 0; group < sparse.fracture_factor; ++group) {
      const std::optional<DecodedIndex> decoded = decode_index(
          words_of(index, origins, row, group * group_cols, std::min(group_cols, index.shape.cols)),
          format);
      if (!decoded) return std::nullopt;
      add_core_row(slowest, decoded->load);
    }
  }
  // Groups of one core row each follow their own strips.
  if (sparse.fracture_factor > 1) slowest.last_strips.clear();
  return slowest;
}

}  // namespace tw
