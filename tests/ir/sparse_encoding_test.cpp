#include "ir/ops/sparse_encoding.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>

#include "netlist/package.h"
#include "support/rng.h"

namespace tw {
namespace {

/// Tile i is filled with i + 1. Entries lie within `reach` columns of the diagonal.
SparseMatrix banded_matrix(Rng& rng, Extent size, int reach, int distinct) {
  SparseMatrix matrix{.size = size, .tiles = std::vector<SparseMatrix::Tile>(distinct)};
  for (int tile = 0; tile < distinct; ++tile) matrix.tiles[tile].fill(tile + 1.0F);
  for (int row = 0; row < size.rows; ++row) {
    for (int col = 0; col < size.cols; ++col) {
      if (std::abs((row * size.cols / size.rows) - col) <= reach && rng.below(3) > 0) {
        matrix.entries.push_back({row, col, rng.below(distinct)});
      }
    }
  }
  return matrix;
}

std::vector<std::uint32_t> words_of_row(const Tensor& index, std::int64_t core_row) {
  std::vector<std::uint32_t> words;
  for (std::int64_t word = 0; word < index.cols() * 32; ++word) {
    words.push_back(std::bit_cast<std::uint32_t>(
        index.at(0, (core_row * 32) + (word / 32 % 32), (word / 1024 * 32) + (word % 32))));
  }
  return words;
}

/// Decodes what was encoded, and compares it and the plan's load with the matrix.
void expect_round_trip(const SparseMatrix& matrix, const SparseBlocking& blocking,
                       const SparsePlan& plan) {
  const SparseTensors tensors = encode_sparse(matrix, blocking);
  const Blocking& output = blocking.output;
  std::vector<SparseMatrix::Entry> entries;
  SparseLoad slowest;
  for (int core = 0; core < output.grid.rows; ++core) {
    const auto decoded = decode_index(words_of_row(tensors.index, core),
                                      IndexFormat::of(plan.attributes, blocking.u_kt, output));
    ASSERT_TRUE(decoded);
    add_core_row(slowest, decoded->load);
    for (const SparseProduct& product : decoded->products) {
      const float fill = tensors.tiles.at(0, core * 32L, product.tile * 32L);
      entries.push_back(
          {(((product.slice * output.grid.rows) + core) * output.block().rows) + product.row,
           product.activation_row % matrix.size.cols, static_cast<int>(fill) - 1});
    }
  }
  std::ranges::sort(entries);
  EXPECT_EQ(entries, matrix.entries);
  EXPECT_EQ(slowest, plan.slowest_core);
}

TEST(SparseIndex, WritesTheBackendsBitLayout) {
  const IndexFormat format{5, 5, 4, {.t = 2, .mblock = {2, 1}, .ublock = {2, 1}}};
  const auto words =
      encode_index({{.slice = 0, .row = 3, .activation_row = 6, .tile = 9}}, format).value();
  ASSERT_EQ(words.size(), 1024U);
  EXPECT_EQ(words[0], 0x40000001U);  // Strip 1, which ends slice 0.
  EXPECT_EQ(words[1], 0x00210001U);  // One ublock: number 1, with one product.
  EXPECT_EQ(words[2], 0x00014806U);  // Tile 9 at row 1, k 2. The empty slice stays on strip 1,
  EXPECT_EQ(words[3], 0x0000C000U);  // and ends both itself and the tile.
}

TEST(SparseIndex, RejectsWordsThatNeverEndASlice) {
  EXPECT_FALSE(decode_index(std::vector<std::uint32_t>(1024), IndexFormat{}));
  EXPECT_FALSE(decode_index({}, IndexFormat{}));
}

TEST(SparseEncoding, RoundTripsUnderRandomBlockings) {
  Rng rng(1);
  int encoded = 0;
  for (int trial = 0; trial < 200; ++trial) {
    SparseBlocking blocking{.output = {.grid = {rng.between(1, 3), 1},
                                       .t = rng.between(1, 4),
                                       .mblock = {rng.between(1, 4), 1},
                                       .ublock = {rng.between(1, 4), 1}},
                            .m_k = rng.between(1, 4),
                            .u_kt = rng.between(1, 5)};
    if (rng.below(2) == 0) blocking.activation_copies = blocking.output.t;
    const Extent size{blocking.output.t * blocking.output.shape().rows,
                      blocking.m_k * blocking.u_kt * rng.between(1, 2)};
    const SparseMatrix matrix = banded_matrix(rng, size, rng.below(3), rng.between(1, 9));
    const std::optional<SparsePlan> plan = plan_sparse(matrix, blocking);
    EXPECT_TRUE(plan || blocking.activation_copies < blocking.output.t);
    if (!plan) continue;
    ++encoded;
    expect_round_trip(matrix, blocking, *plan);
  }
  EXPECT_GT(encoded, 100);
}

TEST(SparseEncoding, SpillsIntoFurtherIndexTiles) {
  Rng rng(2);
  const SparseMatrix matrix = banded_matrix(rng, {128, 64}, 64, 5);
  const SparseBlocking blocking{{.mblock = {32, 1}, .ublock = {4, 1}}, 16, 4};
  const SparsePlan plan = plan_sparse(matrix, blocking).value();
  EXPECT_GT(plan.attributes.num_index_tiles, 2);
  expect_round_trip(matrix, blocking, plan);
  EXPECT_FALSE(plan_sparse(matrix, {blocking.output, 1, 64})) << "one record outgrows a tile";
}

TEST(SparseEncoding, NeedsAnotherCopyToGoBackToAStrip) {
  const SparseMatrix swap{{2, 2}, {{}}, {{0, 1, 0}, {1, 0, 0}}};
  EXPECT_FALSE(plan_sparse(swap, {{.t = 2}, 2, 1, 1}));
  EXPECT_EQ(plan_sparse(swap, {{.t = 2}, 2, 1, 2}).value().attributes.act_t, 2);
}

TEST(SparseEncoding, RecoversLoadsFromAPackage) {
  Rng rng(3);
  const SparseMatrix matrix = banded_matrix(rng, {12, 8}, 2, 4);
  const SparseBlocking blocking{{.grid = {2, 3}, .mblock = {3, 1}, .ublock = {2, 1}}, 4, 2};
  const SparsePlan plan = plan_sparse(matrix, blocking).value();
  const Op op{.name = "pick",
              .kind = chip::SparseMatmul{{}, plan.attributes},
              .operands = {{"tiles"}, {"x"}, {.name = "index", .tms = {Tm::broadcast(Axis::c, 3)}}},
              .attributes = {.m_k = 4, .u_kt = 2},
              .blocking = blocking.output};
  EXPECT_EQ(slowest_core_of(op, encode_sparse(matrix, blocking).index), plan.slowest_core);
}

}  // namespace
}  // namespace tw
