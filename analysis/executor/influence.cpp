#include "analysis/executor/influence.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "analysis/executor/ops/ops.h"

namespace tw::executor {
namespace {

using Seen = InfluenceFinder::Seen;
constexpr std::uint32_t kAll = TileBits::kWholeRow;

template <class Predicate>
TileBits where(const Tile& tile, const Predicate& holds) {
  TileBits bits{};
  for (int row = 0; row < kTileSide; ++row) {
    for (unsigned col = 0; col < kTileSide; ++col)
      bits[row] |= (holds(tile.row(row)[col]) ? 1U : 0U) << col;
  }
  return bits;
}

template <class Body>
void for_each_tile(TileShape shape, const Body& body) {
  for (std::int64_t tile = 0; tile < shape.tiles(); ++tile) body(tile_at(shape, tile));
}

/// A masked element is very negative, and far below some other.
ElementSet unmasked_elements(const Value& value) {
  constexpr float kGreatestMasked = -5000;
  constexpr float kFar = 100;
  float top = -INFINITY;
  for (const Tile* tile : value.tiles()) {
    for (const float element : *tile) top = element != 0 && element > top ? element : top;
  }
  const float least = std::min(kGreatestMasked, kFar * top);
  ElementSet set(value.shape());
  for_each_tile(set.shape, [&](TileIndex at) {
    set[at] = where(value[at], [least](float element) { return !(element < least); });
  });
  return set;
}

std::vector<std::uint32_t> inner_positions(const OpCall& call) {
  const TileShape right = call.operands[1].shape();
  std::vector<std::uint32_t> in_left(std::int64_t{right.t} * right.rows);
  if (call.op->kind.is<chip::SparseMatmul>()) {
    const std::vector<bool> picked = picked_rows(call);
    for (std::size_t row = 0; row < picked.size(); ++row)
      in_left[row / kTileSide] |= (picked[row] ? 1U : 0U) << (row % kTileSide);
    return in_left;
  }
  std::vector<std::uint32_t> both(in_left.size());
  const auto not_zero = [&](int operand, TileIndex at) {
    return where(call.operands[operand][at], [](float element) { return element != 0; });
  };
  for_each_tile(call.operands[0].shape(), [&](TileIndex at) {
    std::uint32_t& found = in_left[(std::int64_t{at.t} * right.rows) + at.col];
    if (found != kAll) found |= not_zero(0, at).columns();
  });
  for_each_tile(right, [&](TileIndex at) {
    const std::int64_t inner = (std::int64_t{at.t} * right.rows) + at.row;
    if (both[inner] != in_left[inner]) both[inner] |= not_zero(1, at).rows() & in_left[inner];
  });
  return both;
}

/// Splices tensors of distinct tiles, and sees where each comes out.
std::vector<std::pair<int, std::int64_t>> splice_sources(OpCall call) {
  std::unordered_map<const Tile*, std::pair<int, std::int64_t>> homes;
  for (int operand = 0; operand < std::ssize(call.operands); ++operand) {
    Value& value = call.operands[operand];
    value = Value::generate(value.shape(), call.workers, 1, [](TileIndex, Tile&) {});
    for (std::int64_t tile = 0; tile < value.shape().tiles(); ++tile)
      homes[value.tiles()[tile]] = {operand, tile};
  }
  call.packed.reset();
  call.tile = kFullTile;
  call.attributes.relu_mode = ReluMode::none;
  call.sum = nullptr;
  const Value spliced = compute_splice(call);
  std::vector<std::pair<int, std::int64_t>> sources;
  for (const Tile* tile : spliced.tiles()) sources.push_back(homes.at(tile));
  return sources;
}

ElementSet everything(TileShape shape) {
  ElementSet set(shape);
  std::ranges::fill(set.tiles, TileBits::crossing(kAll, kAll));
  return set;
}

/// The elements of one operand, after its TMs, on which those of `result` depend.
class Operands {
 public:
  Operands(const EpochOp& op, const Seen& seen, const ElementSet& result)
      : op_(op), seen_(seen), result_(result) {}

  [[nodiscard]] ElementSet of(int operand, TileShape shape) const {
    const Op& op = *op_.op;
    if (op_.fused != nullptr) return of_fused(operand, shape);
    if (is_elementwise(op.kind)) return result_;
    if (op.kind == OpKind::matmul && operand < 2 && !op.kind.product()->accumulate)
      return of_matmul(operand, shape);
    if (op.kind.is<chip::Depthwise>() && operand == 0) return of_depthwise(shape);
    if (op.kind.is<chip::Reduce>()) return of_reduce(shape);
    if (op.kind.is<chip::Splice>()) return of_splice(operand, shape);
    return everything(shape);
  }

 private:
  [[nodiscard]] ElementSet of_matmul(int operand, TileShape shape) const {
    // A sparse matmul's slices are those of one tall matrix.
    const bool sparse = op_.op->kind.is<chip::SparseMatmul>();
    if (sparse && operand == 0) return everything(shape);
    const int lines = operand == 0 ? shape.rows : shape.cols;
    const auto line_of = [&](TileIndex at) {
      return (sparse ? 0 : std::int64_t{at.t} * lines) + (operand == 0 ? at.row : at.col);
    };
    std::vector<std::uint32_t> wanted(std::int64_t{result_.shape.t} * lines);
    for_each_tile(result_.shape, [&](TileIndex at) {
      wanted[line_of(at)] |= operand == 0 ? result_[at].rows() : result_[at].columns();
    });
    ElementSet set(shape);
    for_each_tile(shape, [&](TileIndex at) {
      const std::int64_t t = at.t;
      const std::uint32_t line = wanted[line_of(at)];
      set[at] = operand == 0 ? TileBits::crossing(line, seen_.inner[(t * shape.cols) + at.col])
                             : TileBits::crossing(seen_.inner[(t * shape.rows) + at.row], line);
    });
    return set;
  }

  [[nodiscard]] ElementSet of_depthwise(TileShape shape) const {
    ElementSet set(shape);
    for_each_tile(shape, [&](TileIndex at) {
      set[at] = result_[{at.t, at.row, at.col % result_.shape.cols}];
    });
    return set;
  }

  [[nodiscard]] ElementSet of_reduce(TileShape shape) const {
    const Axis axis = op_.op->kind.get<chip::Reduce>().dim;
    const TileShape few = result_.shape;
    ElementSet set(shape);
    for_each_tile(shape, [&](TileIndex at) {
      const TileBits& bits = result_[{at.t / (shape.t / few.t), at.row / (shape.rows / few.rows),
                                      at.col / (shape.cols / few.cols)}];
      if (axis == Axis::z) set[at] = bits;
      if (axis == Axis::r) set[at] = TileBits::crossing(kAll, bits.columns());
      if (axis == Axis::c) set[at] = TileBits::crossing(bits.rows(), kAll);
    });
    return set;
  }

  [[nodiscard]] ElementSet of_splice(int operand, TileShape shape) const {
    ElementSet set(shape);
    for (std::size_t tile = 0; tile < seen_.sources.size(); ++tile) {
      const auto [source, position] = seen_.sources[tile];
      if (source == operand) set.tiles[position] |= result_.tiles[tile];
    }
    return set;
  }

  [[nodiscard]] ElementSet of_fused(int operand, TileShape shape) const {
    using Key = std::pair<Register::Kind, int>;
    struct Read {
      Key source;
      TileShape shape;
      const Tms* tms;
    };
    const Key input{Register::Kind::input, operand};
    std::map<Key, TileShape> shapes{{input, shape}};
    std::vector<std::pair<Key, std::vector<Read>>> steps;
    for (const SubOp& sub : op_.fused->schedules | std::views::join) {
      if (!is_elementwise(sub.kind)) return everything(shape);
      auto& [output, reads] = steps.emplace_back(Key{sub.output.kind, sub.output.index}, 0);
      for (const SubOperand& read : sub.operands) {
        const auto known = shapes.find({read.source.kind, read.source.index});
        if (known != shapes.end()) reads.push_back({known->first, known->second, &read.tms});
      }
      Blocking blocking = op_.op->blocking;
      blocking.mblock = sub.mblock;
      blocking.ublock = sub.ublock;
      shapes[output] = blocking.shape();
    }
    std::map<Key, ElementSet> wanted{{{Register::Kind::output, 0}, result_}};
    for (const auto& [output, reads] : steps | std::views::reverse) {
      const ElementSet set = std::exchange(wanted[output], {});
      if (set.tiles.empty()) continue;
      for (const Read& read : reads) wanted[read.source] |= before(*read.tms, read.shape, set);
    }
    return wanted[input] |= ElementSet(shape);
  }

  const EpochOp& op_;
  const Seen& seen_;
  const ElementSet& result_;
};

TileShape shape_of(const Recipe& recipe) {
  return std::visit(
      [](const auto& what) {
        if constexpr (requires { what.queue; }) {
          return what.queue->blocking.shape();
        } else {
          return what.op->op->blocking.shape();
        }
      },
      recipe.what);
}

}  // namespace

void InfluenceFinder::observe(const OpCall& call, const Value& result) {
  Seen& seen = seen_[call.op];
  seen.unmasked |= unmasked_elements(result);
  if (call.kind.is<chip::Splice>() && seen.sources.empty()) seen.sources = splice_sources(call);
  if (call.kind != OpKind::matmul) return;
  const std::vector<std::uint32_t> inner = inner_positions(call);
  seen.inner.resize(inner.size());
  std::ranges::transform(seen.inner, inner, seen.inner.begin(), std::bit_or());
}

Influence InfluenceFinder::find(const Trace& trace, std::map<ValueId, ElementSet> wanted) const {
  Influence influence;
  while (!wanted.empty()) {
    const auto last = wanted.extract(std::prev(wanted.end()));
    const Recipe& recipe = trace[last.key()];
    ElementSet& set = last.mapped();
    const auto* result = std::get_if<Recipe::OpResult>(&recipe.what);
    const Seen* seen = result != nullptr ? &seen_.at(result->op->op) : nullptr;
    if (seen != nullptr) {
      for (std::size_t tile = 0; tile < set.tiles.size(); ++tile) {
        std::ranges::transform(set.tiles[tile], seen->unmasked.tiles[tile], set.tiles[tile].begin(),
                               std::bit_and());
      }
      influence[result->op->op] |= set;
    }
    for (int index = 0; index < std::ssize(recipe.inputs); ++index) {
      const Recipe& input = trace[recipe.inputs[index]];
      if (std::holds_alternative<Recipe::HostEntry>(input.what)) continue;
      const TileShape shape = shape_of(input);
      ElementSet& needed = wanted[recipe.inputs[index]];
      if (const auto* written = std::get_if<Recipe::Written>(&recipe.what)) {
        needed |= before(written->queue->input_tms, shape, set);
      } else if (seen != nullptr && index < std::ssize(result->op->op->operands)) {
        const Tms& tms = result->op->op->operands[index].tms;
        needed |= before(tms, shape,
                         Operands(*result->op, *seen, set).of(index, *shape_after(shape, tms)));
      } else {
        needed |= everything(shape);
      }
    }
  }
  return influence;
}

}  // namespace tw::executor
