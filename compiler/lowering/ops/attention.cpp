#include "compiler/lowering/ops/attention.h"

#include <algorithm>
#include <utility>

#include "compiler/lowering/ops/elementwise.h"
#include "compiler/lowering/ops/functions.h"
#include "compiler/lowering/ops/matmul.h"
#include "compiler/lowering/ops/reductions.h"
#include "compiler/lowering/tiles/relayout.h"
#include "compiler/lowering/tiles/tile_moves.h"
#include "compiler/lowering/views.h"

namespace tw::lowering {
namespace {

class AttentionLowering {
 public:
  AttentionLowering(Builder& builder, const ops::Attention& op, std::span<const Value> operands)
      : builder_(builder),
        softcap_(op.softcap),
        queries_(operands[0]),
        keys_(operands[1]),
        values_(operands[2]),
        mask_(operands[3]),
        batch_(queries_.shape[0]),
        tokens_(queries_.shape[1]),
        heads_(queries_.shape[2]),
        length_(keys_.shape[1]),
        groups_(keys_.shape[2]),
        shape_{batch_, tokens_, heads_, values_.shape[3]} {}

  /// A slice for each head of keys, with the queries of all the heads that share it in its rows.
  Value group_by_group() {
    const std::int64_t each = heads_ / groups_;
    const Value queries = reshaped(with_axes_permuted(builder_, queries_, {0, 2, 1, 3}),
                                   {batch_, groups_, each * tokens_, queries_.shape[3]});
    const Value scores =
        matmul(builder_, queries, with_axes_permuted(builder_, keys_, {0, 2, 3, 1}));
    const NodeId first_masked = next_node();
    const Value masked = binary(builder_, OpKind::add,
                                capped(reshaped(scores, {batch_, groups_, each, tokens_, length_})),
                                reshaped(mask_, {batch_, 1, 1, tokens_, length_}));
    const Value result = matmul(builder_, reshaped(shares(masked, first_masked), scores.shape),
                                with_axes_permuted(builder_, values_, {0, 2, 1, 3}));
    return with_axes_permuted(builder_, reshaped(result, {batch_, heads_, tokens_, shape_[3]}),
                              {0, 2, 1, 3});
  }

  /// For one token, whose few queries would leave most rows of those slices empty. Here a slice
  /// holds all heads, one in each row. A query has zeros beside every head of keys but its own, and
  /// of its result only its own head's columns are picked. The tile products are no more, the
  /// softmax is smaller by the number of groups, and the results are wide enough for many cores.
  ///
  /// Where rows are still left, several sequences share a slice in the same way.
  Value all_heads_at_once() {
    const auto slices = static_cast<int>(batch_ / together_);
    const auto bands = static_cast<int>(together_ * groups_);
    const Tiled apart =
        cleaned(builder_, placed(builder_, queries_, in_bands(queries_.shape[3])), kAxes);
    const Edge queries = then(apart.edge, {Tm::vslice(slices * bands), Tm::hstack(bands)});
    const Tiled keys = turned(side_by_side(keys_));

    const NodeId first_masked = next_node();
    const Tiling tiling =
        packed({Digit::strided(Axis::z, slices), Digit::strided(Axis::r, together_ * heads_),
                Digit::strided(Axis::c, length_)});
    Compute product{.kind = chip::Matmul{}, .operands = {queries, keys.edge}};
    // A bias is one row that is added to all, as the mask of one sequence is.
    const bool biased = softcap_ == 0 && together_ == 1;
    if (biased) {
      const Tiled mask = placed(builder_, mask_, packed({tiling.digits[0], tiling.digits[2]}));
      product.operands.push_back(then(mask.edge, broadcasts(mask.tiling.shape, tiling.shape)));
      product.kind.product()->bias = true;
    }
    Value scores{{batch_, heads_, length_},
                 Tiled{builder_.op(std::move(product), tiling.shape), tiling}};
    if (!biased) scores = binary(builder_, OpKind::add, capped(scores), mask_);

    const Tiled weights = cleaned(builder_, placed(builder_, shares(scores, first_masked), tiling),
                                  std::array{Axis::c});
    const Tiled values = side_by_side(values_);
    const Edge mixed =
        builder_.op({.kind = chip::Matmul{}, .operands = {weights.edge, values.edge}},
                    with_tiles(tiling.shape, Axis::c, values.tiling.shape.cols));
    const Tiled result{then(mixed, {Tm::hslice(bands), Tm::vstack(slices * bands)}),
                       in_bands(shape_[3])};
    const Tiling rows = with_heads_on_columns(
        {Digit::strided(Axis::r, batch_)}, {1, tiles_for(Axis::r, batch_), 1}, heads_, shape_[3]);
    return {shape_, relayout(builder_, result, rows)};
  }

 private:
  [[nodiscard]] NodeId next_node() const {
    return static_cast<NodeId>(builder_.dataflow().nodes.size());
  }

  /// The most sequences whose heads fit the rows of one tile.
  [[nodiscard]] int sequences_in_a_tile() const {
    int count = std::max(1, static_cast<int>(kTileSide / heads_));
    while (batch_ % count != 0) --count;
    return count;
  }

  /// `[B, 1, H, size]` with a band of rows for each group of each sequence. A band is as high as a
  /// slice of the scores, and holds only its group's heads, in the rows that they have there.
  [[nodiscard]] Tiling in_bands(std::int64_t size) const {
    const int band = tiles_for(Axis::r, together_ * heads_);
    const auto groups = static_cast<int>(groups_);
    const auto each = static_cast<int>(heads_ / groups_);
    return {.digits = {Digit::strided(Axis::r, batch_ / together_,
                                      together_ * groups * band * kTileSide),
                       Digit::strided(Axis::r, together_ * groups_, (band * kTileSide) + each),
                       Digit::strided(Axis::r, each), Digit::strided(Axis::c, size)},
            .shape = {1, static_cast<int>(batch_) * groups * band, tiles_for(Axis::c, size)}};
  }

  /// Keys or values with a row for each position, and the heads of a slice's sequences beside it.
  Tiled side_by_side(const Value& value) {
    const std::int64_t slices = batch_ / together_;
    Tiling tiling = with_heads_on_columns(
        {Digit::strided(Axis::z, slices), Digit::strided(Axis::r, length_)},
        {static_cast<int>(slices), tiles_for(Axis::r, length_), 1}, groups_, value.shape[3]);
    tiling.digits.insert(tiling.digits.begin() + 1,
                         Digit::strided(Axis::c, together_, tiling.shape.cols * kTileSide));
    tiling.shape.cols *= together_;
    return placed(builder_, value, tiling);
  }

  Value capped(const Value& scores) {
    if (softcap_ == 0) return scores;
    const Value scaled = binary(builder_, OpKind::multiply, scores, Value::scalar(1 / softcap_));
    return binary(builder_, OpKind::multiply, function(builder_, ops::UnaryFunction::tanh, scaled),
                  Value::scalar(softcap_));
  }

  /// In a block format, a masked score would erase its neighbours.
  Value shares(const Value& scores, NodeId first_masked) {
    Value result = softmax(builder_, scores, std::ssize(scores.shape) - 1);
    builder_.keep_plain(first_masked, next_node());
    return result;
  }

  Builder& builder_;
  float softcap_;
  const Value& queries_;
  const Value& keys_;
  const Value& values_;
  const Value& mask_;
  std::int64_t batch_;
  std::int64_t tokens_;
  std::int64_t heads_;
  std::int64_t length_;
  std::int64_t groups_;
  Dims shape_;
  int together_ = sequences_in_a_tile();
};

}  // namespace

Tiling with_heads_on_columns(Digits leading, TileShape shape, std::int64_t heads,
                             std::int64_t size) {
  const int tiles = tiles_for(Axis::c, size);
  leading.push_back(Digit::strided(Axis::c, heads, tiles * kTileSide));
  leading.push_back(Digit::strided(Axis::c, size));
  return {.digits = std::move(leading),
          .shape = with_tiles(shape, Axis::c, static_cast<int>(heads) * tiles)};
}

Value attention(Builder& builder, const ops::Attention& op, std::span<const Value> operands) {
  AttentionLowering lowering(builder, op, operands);
  return operands[0].shape[1] == 1 ? lowering.all_heads_at_once() : lowering.group_by_group();
}

}  // namespace tw::lowering
