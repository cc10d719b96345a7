#include "analysis/executor/ops/op_call.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/executor/tile_math.h"
#include "arch/rounding.h"
#include "support/error.h"

namespace tw::executor {
namespace {

/// `acc_df` only chooses between 32 and 16 bits. At 16, the exponent's width follows the operands.
DataFormat accumulator_of(const Op& op) {
  if (element_bits(op.acc_format) == 32) return DataFormat::Float32;
  const DataFormat first = op.operands.empty() ? op.out_format : op.operands.front().format;
  const DataFormat leading = first == DataFormat::Float32 ? op.acc_format : first;
  if (exponent_bits(leading) == 0) return DataFormat::Float32;
  return exponent_bits(leading) < 8 ? DataFormat::Float16 : DataFormat::Float16_b;
}

}  // namespace

Value OpCall::produce(std::int64_t cost, const Value::Filler& fill) const {
  return Value::generate(shape(), workers, cost, [&](TileIndex at, Tile& values) {
    fill(at, values);
    if (sum != nullptr) combine(values, (*sum)[at], OpKind::add);
    hold(values);
    finish(values);
  });
}

Value OpCall::pass_on(Value moved) const {
  if (sum != nullptr) return produce(1, [&](TileIndex at, Tile& values) { values = moved[at]; });
  const bool rounds = packed && (!exact || is_integer(*packed));
  if (!rounds && attributes.relu_mode == ReluMode::none && tile == kFullTile) return moved;
  return moved.changed(workers, [&](Tile& values) { finish(values); });
}

void OpCall::finish(Tile& values) const {
  apply_relu(values, attributes.relu_mode, attributes.relu_threshold);
  keep_corner(values, tile);
  const chip::Product* product = kind.product();
  if (kind == OpKind::quantization || kind == OpKind::requantization ||
      (product != nullptr && product->requant)) {
    store(values, DataFormat::Int8);
  }
  if (packed) store(values, *packed);
}

void OpCall::hold(Tile& values) const {
  if (!exact) round_to_nearest(values, accumulator_of(*op));
}

void OpCall::store(Tile& values, DataFormat format) const {
  // The packer rounds this one conversion (tt-isa-documentation, Packers/FormatConversion.md).
  if (!exact && op->acc_format == DataFormat::Float32 && format == DataFormat::Float16_b)
    round_to_nearest(values, format);
  if (!exact || is_integer(format)) round_to_format(values, format);
}

std::optional<Fidelity> OpCall::fidelity() const {
  const auto integer = [](const Operand& operand) { return is_integer(operand.format); };
  if (exact || std::ranges::any_of(op->operands, integer)) return std::nullopt;
  return op->fidelity;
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
