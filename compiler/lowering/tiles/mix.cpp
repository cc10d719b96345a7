#include "compiler/lowering/tiles/mix.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <span>
#include <utility>

#include "compiler/lowering/tiles/tile_moves.h"
#include "support/arithmetic.h"

namespace tw::lowering {
namespace {

// There may be tens of millions, so they are dealt to their tile rows first.
std::vector<Term> sorted_by_tile(const std::vector<Term>& terms, int rows) {
  std::vector<std::ptrdiff_t> starts(rows + 1);
  for (const Term& term : terms) ++starts.at(term.to / kTileSide);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Term> sorted(terms.size());
  for (const Term& term : terms | std::views::reverse) sorted[--starts[term.to / kTileSide]] = term;
  const auto key = [](const Term& term) { return std::pair{term.from / kTileSide, term}; };
  for (int row = 0; row < rows; ++row) {
    const std::span within(sorted.begin() + starts[row], sorted.begin() + starts[row + 1]);
    if (!std::ranges::is_sorted(within, {}, key)) std::ranges::sort(within, {}, key);
  }
  return sorted;
}

SparseMatrix matrix_of(std::vector<Term> terms, Extent size) {
  const auto tile_of = [](const Term& term) {
    return std::pair{term.to / kTileSide, term.from / kTileSide};
  };
  if (terms.empty()) terms.push_back({.weight = 0});
  terms = sorted_by_tile(terms, size.rows);

  SparseMatrix matrix{.size = size};
  std::map<std::vector<Term>, int> known;
  for (auto term = terms.begin(); term != terms.end();) {
    const auto place = tile_of(*term);
    std::vector<Term> within;
    for (; term != terms.end() && tile_of(*term) == place; ++term) {
      within.push_back({term->to % kTileSide, term->from % kTileSide, term->weight});
    }
    const auto [found, is_new] = known.emplace(std::move(within), matrix.tiles.size());
    if (is_new) {
      SparseMatrix::Tile& tile = matrix.tiles.emplace_back();
      for (const Term& part : found->first) tile[(part.to * kTileSide) + part.from] += part.weight;
    }
    matrix.entries.push_back({place.first, place.second, found->second});
  }
  return matrix;
}

// In dense tile products. A sparse product costs about two, and so does clearing and packing a
// result tile; mixing columns also takes a transposing copy of the result. Loading and decoding the
// index is shared by the `breadth` tiles that lie across the mixed axis.
bool dense_is_cheaper(const SparseMatrix& matrix, Axis along, int breadth) {
  constexpr int kIndexProducts = 16;
  const std::int64_t for_each_row = along == Axis::c ? 5 : 2;
  return matrix.size.area() <= (2 * std::ssize(matrix.entries)) +
                                   (for_each_row * matrix.size.rows) + (kIndexProducts / breadth);
}

// The matrix as operand 0 when it mixes rows, and transposed as operand 1 when it mixes columns.
Edge dense_constant(Builder& builder, const SparseMatrix& matrix, Axis along) {
  // A sum over whole tiles is one tile, repeated.
  const bool uniform = matrix.tiles.size() == 1 && std::ssize(matrix.entries) == matrix.size.area();
  const Extent full = along == Axis::r ? matrix.size : matrix.size.transposed();
  Tensor tensor = builder.blank(uniform ? TileShape{} : TileShape{1, full.rows, full.cols});
  for (const SparseMatrix::Entry& entry :
       std::span(matrix.entries).first(uniform ? 1 : matrix.entries.size())) {
    for (int element = 0; element < kFullTile.area(); ++element) {
      const int to = (entry.row * kTileSide) + (element / kTileSide);
      const int from = (entry.col * kTileSide) + (element % kTileSide);
      (along == Axis::r ? tensor.at(0, to, from) : tensor.at(0, from, to)) =
          matrix.tiles[entry.tile][element];
    }
  }
  const Tms repeat = broadcasts(tensor.shape, {1, full.rows, full.cols});
  return then(builder.constant(std::move(tensor)), repeat);
}

Edge mixed_densely(Builder& builder, const Edge& operand, const Mix& mix,
                   const SparseMatrix& matrix) {
  const bool rows = mix.along == Axis::r;
  const int slices = mix.per_slice ? mix.result.t : 1;
  const int stack = builder.shape_of(operand).t / slices;
  const int slice = mix.result.t / slices;
  const Edge data = then(operand, {rows ? Tm::vstack(stack) : Tm::hstack(stack)});
  const Edge constant =
      then(dense_constant(builder, matrix, mix.along), {Tm::broadcast(Axis::z, slices)});
  const TileShape shape =
      with_tiles(with_tiles(mix.result, Axis::z, slices), mix.along, matrix.size.rows);
  const Edge product = builder.shared_op(
      {.kind = chip::Matmul{}, .operands = {rows ? constant : data, rows ? data : constant}},
      shape);
  return then(product, {rows ? Tm::vslice(slice) : Tm::hslice(slice)});
}

SparseMatrix block_diagonal(SparseMatrix block, int copies) {
  const std::vector<SparseMatrix::Entry> first = block.entries;
  for (int copy = 1; copy < copies; ++copy) {
    for (const SparseMatrix::Entry& entry : first) {
      block.entries.push_back(
          {entry.row + (copy * block.size.rows), entry.col + (copy * block.size.cols), entry.tile});
    }
  }
  block.size = block.size * Extent{copies, copies};
  return block;
}

// The first of the most blocks, all alike, of which `matrix` is the block diagonal.
SparseMatrix repeated_block(const SparseMatrix& matrix) {
  const std::vector<int> counts = divisors(std::gcd(matrix.size.rows, matrix.size.cols));
  for (const int copies : counts | std::views::reverse) {
    SparseMatrix block{.size = matrix.size / Extent{copies, copies}};
    std::ranges::copy_if(matrix.entries, std::back_inserter(block.entries),
                         [&](const SparseMatrix::Entry& entry) {
                           return entry.row < block.size.rows && entry.col < block.size.cols;
                         });
    if (block_diagonal(block, copies).entries != matrix.entries) continue;
    block.tiles = matrix.tiles;
    return block;
  }
  return matrix;
}

// The same small map within each head: the heads become slices, and nothing is transposed.
std::optional<Edge> mixed_head_by_head(Builder& builder, const Edge& operand, const Mix& mix,
                                       const SparseMatrix& matrix) {
  if (mix.along != Axis::c || !mix.per_slice) return std::nullopt;
  const SparseMatrix block = repeated_block(matrix);
  const int heads = matrix.size.rows / block.size.rows;
  if (heads == 1 || !dense_is_cheaper(block, Axis::c, mix.result.rows * heads)) return std::nullopt;
  const Mix each{.along = Axis::c,
                 .per_slice = true,
                 .result = {mix.result.t * heads, mix.result.rows, block.size.rows}};
  return then(mixed_densely(builder, then(operand, {Tm::hslice(heads)}), each, block),
              {Tm::hstack(heads)});
}

// One slice in and one out: the kernel sees its activation only once, from top to bottom, so
// separate result slices could not read it in any order.
Edge mixed_sparsely(Builder& builder, const Edge& operand, const Mix& mix, SparseMatrix matrix) {
  if (mix.per_slice) matrix = block_diagonal(std::move(matrix), mix.result.t);
  const Tms turn = mix.along == Axis::c ? Tms{Tm::transpose()} : Tms{};
  const TileShape shape{1, matrix.size.rows, mix.result.along(across(mix.along))};
  const Edge data = then(then(operand, turn), {Tm::vstack(builder.shape_of(operand).t)});
  const chip::SparseMatmul picker{.matrix =
                                      std::make_shared<const SparseMatrix>(std::move(matrix))};
  const Edge product = builder.shared_op({.kind = picker, .operands = {data}}, shape);
  return then(then(product, {Tm::vslice(mix.result.t)}), turn);
}

}  // namespace

Edge mixed(Builder& builder, const Edge& operand, Mix mix) {
  builder.check_size(mix.result);
  const auto tiles = [&](TileShape shape) {
    return shape.along(mix.along) * (mix.per_slice ? 1 : shape.t);
  };
  SparseMatrix matrix =
      matrix_of(std::move(mix.terms), {tiles(mix.result), tiles(builder.shape_of(operand))});
  if (const std::optional<Edge> edge = mixed_head_by_head(builder, operand, mix, matrix))
    return *edge;
  if (dense_is_cheaper(matrix, mix.along, mix.result.along(across(mix.along))))
    return mixed_densely(builder, operand, mix, matrix);
  return mixed_sparsely(builder, operand, mix, std::move(matrix));
}

}  // namespace tw::lowering
