#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "analysis/executor/ops/ops.h"
#include "analysis/executor/tile_math.h"
#include "analysis/executor/tile_product.h"
#include "arch/rounding.h"
#include "ir/ops/sparse_index.h"

namespace tw::executor {
namespace {

/// Sums the products of one output tile. A kernel works in steps along the inner dimension, and
/// between steps the sum leaves dest for a buffer in `intermed_df`. With `l1_acc` it stays there,
/// and the packer adds each step to it.
class ProductSum {
 public:
  ProductSum(const OpCall& call, Tile& dest, bool spares_zeros = false)
      : call_(call), own_(*call.kind.product()), dest_(dest), spares_zeros_(spares_zeros) {
    dest_ = kZeroTile;
  }

  /// A change of `step` spills what came before.
  void add(std::int64_t step, const Tile& left, const Tile& right, bool is_last_step = false) {
    if (!call_.path)
      return (spares_zeros_ ? add_product_sparing_zeros : add_product)(dest_, left, right);
    if (step_ && step != *step_) {
      spill();
      // The packer can neither apply a function nor change the format of what it adds to.
      const bool ends_in_dest = own_.sfpu_op || call_.attributes.has_relu() ||
                                call_.packed != call_.path->intermed_format();
      if (!own_.l1_acc || (is_last_step && !own_.bias && ends_in_dest)) reload();
    }
    step_ = step;
    call_.path->matrix_unit().add_product(dest_, left, right);
  }

  /// Adds the bias, if there is one, and leaves the result in the tile given at the start.
  void finish(std::size_t factors, TileIndex at) {
    if (call_.path && (spilled_ || own_.bias || call_.kind.is<chip::SparseMatmul>())) {
      spill();
      reload();
    }
    if (!own_.bias) return;
    Tile addend = call_.unpacked(factors, at);
    if (!is_integer(call_.op->operands[0].format)) spread(addend, Axis::r);
    if (call_.path) return call_.path->matrix_unit().add(dest_, addend);
    combine(dest_, addend, OpKind::add);
  }

 private:
  void spill() {
    const DataFormat format = call_.path->intermed_format();
    call_.store(dest_, format);
    if (spilled_) {
      combine(dest_, buffer_, OpKind::add);
      round_to_nearest(dest_, format);
    }
    buffer_ = std::exchange(dest_, kZeroTile);
    spilled_ = true;
  }

  void reload() {
    call_.path->unpack(dest_ = buffer_);
    spilled_ = false;
  }

  const OpCall& call_;
  const chip::Product& own_;
  Tile& dest_;
  bool spares_zeros_;
  bool spilled_ = false;  ///< `buffer_` has a part of the sum that dest lacks.
  std::optional<std::int64_t> step_;
  Tile buffer_;
};

/// Checks that `factors` operands come before the bias and the scale, if the op has those.
void expect_operands_after(const OpCall& call, std::size_t factors) {
  const chip::Product& own = *call.kind.product();
  call.expect_operands(factors + (own.bias ? 1 : 0) + (own.scales() ? 1 : 0));
  for (std::size_t operand = factors; operand < call.operands.size(); ++operand) {
    call.expect_shape(operand, call.shape());
  }
}

/// A factor as the unpacker delivers it. The matrix unit itself cuts Float32 to Tf32.
Value factor_of(const OpCall& call, std::size_t operand) {
  if (!call.path || call.path->matrix_unit().dest == DataFormat::Float32 ||
      (call.step.empty() && call.op->operands[operand].format != DataFormat::Float32))
    return call.operands[operand];
  return call.operands[operand].changed(call.workers, [&](Tile& tile) { call.path->unpack(tile); });
}

/// The result of a matmul with so many `factors`. `add_terms(at, sum)` gives each tile's products.
template <class AddTerms>
Value produce_sums(const OpCall& call, std::size_t factors, std::int64_t cost,
                   const AddTerms& add_terms) {
  const chip::Product& own = *call.kind.product();
  return call.produce(cost, [&](TileIndex at, Tile& tile) {
    ProductSum sum(call, tile);
    add_terms(at, sum);
    if (!call.path && holds_nan(tile)) {
      ProductSum again(call, tile, true);
      add_terms(at, again);
    }
    sum.finish(factors, at);
    if (own.scales()) {
      combine(tile, call.operands.back()[at],
              own.requant ? OpKind::requantization : OpKind::dequantization, own.zero_point);
    }
    if (own.sfpu_op && is_sfpu(*own.sfpu_op)) call.apply(tile, {*own.sfpu_op});
  });
}

/// The products of one group of cores, sorted by the output tile row that they add to.
std::vector<SparseProduct> decode_products(const OpCall& call, int core_row, int group) {
  const SparseAttributes& sparse = call.kind.get<chip::SparseMatmul>();
  const Value& index = call.operands[2];
  const int group_cols = index.shape().cols / sparse.fracture_factor;
  const int count = std::min(group_cols, sparse.num_index_tiles > 0 ? sparse.num_index_tiles : 1);
  std::vector<std::uint32_t> words;
  for (int col = group * group_cols; col < (group * group_cols) + count; ++col) {
    for (const float word : index[{0, core_row, col}]) {
      words.push_back(std::bit_cast<std::uint32_t>(word));
    }
  }
  auto decoded = decode_index(words, IndexFormat::of(sparse, call.attributes.u_kt, call.blocking));
  const TileShape activation = call.operands[1].shape();
  const auto in_range = [&](const SparseProduct& product) {
    return product.tile < call.operands[0].shape().cols / sparse.fracture_factor &&
           product.activation_row < activation.t * activation.rows;
  };
  if (!decoded || !std::ranges::all_of(decoded->products, in_range)) {
    call.refuse(fmt::format("{} is no valid sparse index for core row {} under this op's blocking",
                            call.op->operands[2].name, core_row));
  }
  std::ranges::sort(decoded->products);
  return std::move(decoded->products);
}

void expect_sparse_operands(const OpCall& call) {
  expect_operands_after(call, 3);
  const Extent grid = call.blocking.grid;
  const int groups = call.kind.get<chip::SparseMatmul>().fracture_factor;
  if (groups < 1 || grid.cols % groups != 0) {
    call.refuse(fmt::format("fracture_factor {} does not divide {} columns", groups, grid.cols));
  }
  for (const std::size_t operand : {0, 2}) {
    const TileShape shape = call.operands[operand].shape();
    call.expect_shape(operand, {shape.t, grid.rows, shape.cols});
  }
  const TileShape activation = call.operands[1].shape();
  call.expect_shape(1, {activation.t, activation.rows, call.shape().cols});
}

}  // namespace

Value compute_matmul(const OpCall& call) {
  expect_operands_after(call, 2);
  const Value left = factor_of(call, 0);
  const Value right = factor_of(call, 1);
  const TileShape shape = call.shape();
  const int inner = left.shape().cols;
  const int slices = call.kind.product()->accumulate ? std::max(1, left.shape().t / shape.t) : 1;
  call.expect_shape(0, {shape.t * slices, shape.rows, inner});
  call.expect_shape(1, {shape.t * slices, inner, shape.cols});
  const int u_kt = call.attributes.u_kt > 0 ? call.attributes.u_kt : inner;
  return produce_sums(call, 2, std::int64_t{slices} * inner, [&](TileIndex at, ProductSum& sum) {
    const int end = (at.t + 1) * slices;
    for (int t = at.t * slices; t < end; ++t) {
      for (int k = 0; k < inner; ++k) {
        sum.add((std::int64_t{t} * inner) + (k / u_kt), left[{t, at.row, k}], right[{t, k, at.col}],
                t + 1 == end && k + u_kt >= inner);
      }
    }
  });
}

Value compute_depthwise(const OpCall& call) {
  expect_operands_after(call, 2);
  const TileShape shape = call.shape();
  const int taps = std::max(1, call.operands[0].shape().cols / shape.cols);
  call.expect_shape(0, {shape.t, shape.rows, taps * shape.cols});
  call.expect_shape(1, {shape.t, taps, shape.cols});
  const Value left = factor_of(call, 0);
  const Value right = factor_of(call, 1);
  return produce_sums(call, 2, taps, [&](TileIndex at, ProductSum& sum) {
    for (int tap = 0; tap < taps; ++tap) {
      sum.add(tap, left[{at.t, at.row, (tap * shape.cols) + at.col}], right[{at.t, tap, at.col}],
              tap + 1 == taps);
    }
  });
}

std::vector<bool> picked_rows(const OpCall& call) {
  const TileShape activation = call.operands[1].shape();
  std::vector<bool> picked(std::int64_t{activation.t} * activation.rows * kTileSide);
  const int groups = call.kind.get<chip::SparseMatmul>().fracture_factor;
  const Value& tiles = call.operands[0];
  for (int core_row = 0; core_row < call.blocking.grid.rows; ++core_row) {
    for (int group = 0; group < groups; ++group) {
      for (const SparseProduct& product : decode_products(call, core_row, group)) {
        const Tile& tile =
            tiles[{0, core_row, (group * (tiles.shape().cols / groups)) + product.tile}];
        for (std::size_t at = 0; at < tile.size(); ++at) {
          if (tile[at] != 0)
            picked[(std::size_t{kTileSide} * product.activation_row) + (at % kTileSide)] = true;
        }
      }
    }
  }
  return picked;
}

Value compute_sparse_matmul(const OpCall& call) {
  expect_sparse_operands(call);
  const int groups = call.kind.get<chip::SparseMatmul>().fracture_factor;
  std::vector<std::vector<SparseProduct>> products;  // By core row, then group of core columns.
  for (int core_row = 0; core_row < call.blocking.grid.rows; ++core_row) {
    for (int group = 0; group < groups; ++group) {
      products.push_back(decode_products(call, core_row, group));
    }
  }
  const Value tiles = factor_of(call, 0);
  const Value activation = factor_of(call, 1);
  const int block_rows = call.blocking.block().rows;
  const int slice_rows = activation.shape().rows;
  constexpr std::int64_t kTypicalCost = 3;
  return produce_sums(call, 3, kTypicalCost, [&](TileIndex at, ProductSum& sum) {
    const int core_row = at.row / block_rows;
    const int group = at.col / (call.shape().cols / groups);
    const int first_tile = group * (tiles.shape().cols / groups);
    for (const SparseProduct& product : std::ranges::equal_range(
             products[(core_row * groups) + group], std::pair(at.t, at.row % block_rows), {},
             [](const SparseProduct& each) { return std::pair(each.slice, each.row); })) {
      const int row = product.activation_row;
      sum.add(row / call.attributes.u_kt, tiles[{0, core_row, first_tile + product.tile}],
              activation[{row / slice_rows, row % slice_rows, at.col}]);
    }
  });
}

}  // namespace tw::executor
