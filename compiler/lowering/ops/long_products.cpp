#include "compiler/lowering/ops/long_products.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/lowering/ops/elementwise.h"
#include "compiler/lowering/ops/matmul.h"
#include "compiler/lowering/tiles/tile_moves.h"
#include "support/arithmetic.h"

namespace tw::lowering {

int parts_of_sum(int tiles, bool compounds) {
  const int longest_whole = compounds ? 12 : 32;
  const int longest_part = compounds ? 8 : 24;
  constexpr int kMostParts = 8;  // Each reads all of the data.
  int parts = 1;
  for (const int count : divisors(tiles)) {
    if (tiles <= longest_whole || count > kMostParts || tiles / parts <= longest_part) break;
    parts = count;
  }
  return parts;
}

Edge product_in_parts(Builder& builder, const Edge& data, const Tensor& weights, int parts) {
  const TileShape whole = builder.shape_of(data);
  const TileShape result = with_tiles(whole, Axis::c, weights.shape.cols);
  const int depth = whole.cols / parts;
  std::optional<Edge> total;
  for (int part = 0; part < parts; ++part) {
    Tensor rows = builder.blank({1, depth, weights.shape.cols});
    std::copy_n(weights.values.begin() + (part * std::ssize(rows.values)), rows.values.size(),
                rows.values.begin());
    const Edge columns = builder.op(
        {.kind = chip::Splice{Axis::z, {{part, 1}}}, .operands = {then(data, {Tm::hslice(parts)})}},
        with_tiles(whole, Axis::c, depth));
    const Edge factor = builder.constant(std::move(rows), Role::weight);
    const Edge term = builder.op({.kind = chip::Matmul{}, .operands = {columns, factor}}, result);
    if (part == 0) builder.mark_main(term);
    total = total ? combined(builder, OpKind::add, *total, term) : term;
    builder.keep_plain(term.from, part + 1 < parts ? total->from + 1 : total->from);
  }
  return total.value();
}

std::optional<Value> centred_scores(Builder& builder, const Value& x, const Value& weights) {
  constexpr std::int64_t kLeastScores = 256;
  constexpr double kLeastShared = 0.1;  // Of the weights' energy.
  if (x.on_chip() == nullptr || weights.values() == nullptr || weights.shape.size() != 2 ||
      weights.shape[1] < kLeastScores)
    return std::nullopt;
  const std::int64_t scores = weights.shape[1];
  const std::vector<float>& all = *weights.values();
  std::vector<float> means;
  for (auto row = all.begin(); row != all.end(); row += scores)
    means.push_back(
        static_cast<float>(std::accumulate(row, row + scores, 0.0) / static_cast<double>(scores)));
  const auto energy = [](const std::vector<float>& values) {
    return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
  };
  if (!(energy(means) * static_cast<double>(scores) > kLeastShared * energy(all)))
    return std::nullopt;

  std::vector<float> centred = all;
  for (std::int64_t at = 0; at < std::ssize(centred); ++at) centred[at] -= means[at / scores];
  const auto first_new = static_cast<NodeId>(builder.dataflow().nodes.size());
  const Value shared = matmul(builder, x, Value::known({weights.shape[0], 1}, std::move(means)), 0);
  builder.keep_plain(first_new, static_cast<NodeId>(builder.dataflow().nodes.size()));
  const Value own = matmul(builder, x, Value::known(weights.shape, std::move(centred)), 0);
  return binary(builder, OpKind::add, own, shared);
}

}  // namespace tw::lowering
