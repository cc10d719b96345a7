#include "analysis/executor/ops/op_call.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/executor/tile_math.h"
#include "arch/rounding.h"
#include "support/error.h"

namespace tw::executor {

Value OpCall::produce(std::int64_t cost, const Value::Filler& fill) const {
  return Value::generate(shape(), workers, cost, [&](TileIndex at, Tile& values) {
    fill(at, values);
    if (sum != nullptr) combine(values, (*sum)[at], OpKind::add);
    finish(values);
  });
}

Value OpCall::pass_on(Value moved) const {
  const auto unpack = [&](Tile& values) {
    if (path) path->unpack(values);
  };
  if (sum != nullptr)
    return produce(1, [&](TileIndex at, Tile& values) { unpack(values = moved[at]); });
  const bool rounds = path || (packed && (!exact || is_integer(*packed)));
  if (!rounds && attributes.relu_mode == ReluMode::none && tile == kFullTile) return moved;
  return moved.changed(workers, [&](Tile& values) {
    unpack(values);
    finish(values);
  });
}

void OpCall::finish(Tile& values) const {
  apply_relu(values, attributes.relu_mode, attributes.relu_threshold);
  if (path) path->hold(values);
  keep_corner(values, tile);
  const chip::Product* product = kind.product();
  if (kind == OpKind::quantization || kind == OpKind::requantization ||
      (product != nullptr && product->requant)) {
    store(values, DataFormat::Int8);
  }
  if (packed) store(values, *packed);
}

Tile OpCall::unpacked(std::size_t operand, TileIndex at) const {
  Tile values = operands[operand][at];
  if (path) path->unpack(values);
  return values;
}

void OpCall::apply(Tile& values, const chip::Function& own) const {
  if (path) return path->apply(values, own, attributes.approximate_mode);
  apply_function(values, own, attributes.approximate_mode);
}

void OpCall::store(Tile& values, DataFormat format) const {
  if (path) return path->pack(values, format);
  if (!exact || is_integer(format)) round_half_away(values, format);
}

void OpCall::expect_operands(std::size_t count) const {
  if (operands.size() == count) return;
  refuse(fmt::format("this {} takes {} inputs, but has {}", name_of(kind.type()), count,
                     operands.size()));
}

void OpCall::expect_shape(std::size_t operand, TileShape expected) const {
  if (operands[operand].shape() == expected) return;
  refuse(fmt::format("input {} arrives as {} tiles, but the {} needs {}", operand,
                     tiles_text(operands[operand].shape()), name_of(kind.type()),
                     tiles_text(expected)));
}

void OpCall::refuse(std::string why) const {
  throw Refusal({.rule = "cannot-run",
                 .subject = step.empty() ? op->name : fmt::format("{}, step {}", op->name, step),
                 .message = std::move(why),
                 .line = op->line.number});
}

std::string tiles_text(TileShape shape) {
  return fmt::format("{}x{}x{}", shape.t, shape.rows, shape.cols);
}

std::optional<std::string> fault_in(std::span<const Tm> tms, TileShape shape) {
  for (const Tm& tm : tms) {
    const std::optional<TileShape> next = shape_after(shape, tm);
    if (!next)
      return fmt::format("{} does not apply to {} tiles", to_string(tm), tiles_text(shape));
    if (next->slice().area() > kMaxViewTiles || next->tiles() > kMaxViewTiles) {
      return fmt::format("{} makes {} tiles; `run` takes up to {}", to_string(tm),
                         tiles_text(*next), kMaxViewTiles);
    }
    shape = *next;
  }
  return std::nullopt;
}

}  // namespace tw::executor
