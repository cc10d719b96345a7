#include "compiler/lowering/ops/elementwise.h"

#include <algorithm>
#include <utility>

#include "compiler/graph/dims.h"
#include "compiler/lowering/arrange.h"
#include "compiler/lowering/tiles/tile_moves.h"
#include "compiler/lowering/views.h"

namespace tw::lowering {
namespace {

bool keeps_zero(OpKind kind) {
  constexpr std::array kKinds{OpKind::nop,    OpKind::sqrt,  OpKind::tanh,
                              OpKind::square, OpKind::sine,  OpKind::abs,
                              OpKind::gelu,   OpKind::lrelu, OpKind::power};
  return std::ranges::count(kKinds, kind) > 0;
}

// The vector unit can stop after a tile's first rows or columns.
VectorMode least_vector_mode(const Tiling& tiling) {
  const auto within = [&](Axis axis, int positions) {
    const std::vector<bool> used = occupied(tiling, axis);
    return std::find(used.begin() + positions, used.end(), true) == used.end();
  };
  constexpr int kVectorRows = 4;
  constexpr int kVectorColumns = 16;
  if (within(Axis::r, kVectorRows)) return VectorMode::r;
  return within(Axis::c, kVectorColumns) ? VectorMode::c : VectorMode::rc;
}

Tiled padded_with_ones(Builder& builder, Tiled tensor) {
  const auto padded = [&](Axis axis) { return has_padding(tensor.tiling, axis); };
  if (std::ranges::none_of(kAxes, padded)) return tensor;
  tensor = cleaned(builder, std::move(tensor), kAxes);
  const Edge ones = padding_mask(builder, tensor.tiling, kAxes, 0, 1);
  return {combined(builder, OpKind::add, tensor.edge, ones), tensor.tiling};
}

float evaluated(OpKind kind, float a, float b) {
  if (kind == OpKind::add) return a + b;
  if (kind == OpKind::subtract) return a - b;
  return kind == OpKind::multiply ? a * b : std::max(a, b);
}

Value folded(OpKind kind, const Value& a, const Value& b, const Dims& shape) {
  const auto element = [&](const Value& operand, std::int64_t index) {
    std::int64_t source = 0;
    std::int64_t stride = 1;
    for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
      source += index % shape[axis] % operand.shape[axis] * stride;
      stride *= operand.shape[axis];
    }
    return with_stand_in((*operand.values())[source]);
  };
  std::vector<float> values(volume(shape));
  for (std::int64_t index = 0; index < std::ssize(values); ++index) {
    values[index] = evaluated(kind, element(a, index), element(b, index));
  }
  return Value::known(shape, std::move(values));
}

bool is_scalar(const Value& value, float number) {
  return value.values() != nullptr && *value.values() == std::vector{number};
}

// The directions in which an operand of `shape` is the same all along the result.
PerAxis<bool> narrow_directions(const Dims& shape, const std::vector<Digits>& axes) {
  PerAxis<bool> narrow;
  for (const Axis along : kAxes) {
    bool varies = false;
    bool extends = false;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      (shape[axis] > 1 ? varies : extends) |= count(axes[axis], along) > 1;
    }
    narrow[along] = extends && !varies;
  }
  return narrow;
}

struct Fitted {
  Edge edge;
  PerAxis<bool> zeroed;
  std::optional<Axis> fill;
};

// `value` as the operand of an op whose result lies in `tiling`, with those `axes`. Whole tiles are
// repeated by TMs. Within a tile, the op itself can fill one direction if `may_fill`.
Fitted fitted(Builder& builder, const Value& value, const std::vector<Digits>& axes,
              const Tiling& tiling, bool may_fill, Role role = Role::coefficient) {
  if (value.values() != nullptr) {
    const Tiled constant =
        placed_constant(builder, *value.values(), value.shape, axes, tiling, role);
    return {constant.edge, constant.zeroed};
  }
  const PerAxis<bool> narrow = narrow_directions(value.shape, axes);
  Fitted result;
  Tiling own{.origin = tiling.origin, .shape = tiling.shape};
  Dims shape;
  for (const Axis along : kAxes) {
    if (!narrow[along]) continue;
    own.origin[along] = 0;
    own.shape = with_tiles(own.shape, along, 1);
    if (along == Axis::z) continue;
    if (may_fill && !result.fill) {
      result.fill = along;
    } else {
      own.digits.push_back(Digit::strided(along, kTileSide));
      shape.push_back(kTileSide);
    }
  }
  for (Digits digits : axes) {
    std::erase_if(digits, [&](const Digit& digit) { return narrow[digit.axis]; });
    own.digits.insert(own.digits.end(), digits.begin(), digits.end());
    shape.push_back(count(digits));
  }
  const Tiled operand = placed(builder, expanded(builder, value, shape), own);
  result.edge = then(operand.edge, broadcasts(own.shape, tiling.shape));
  for (const Axis along : {Axis::r, Axis::c})
    result.zeroed[along] = !narrow[along] && operand.is_clean(along);
  return result;
}

// How well `value` would serve as the operand whose tiling the result takes: 0 is not at all.
int aptness(const Value& value, const Dims& shape) {
  if (value.values() != nullptr || value.shape != shape) return 0;
  if (value.on_host() != nullptr) return 1;
  return transposes(value.on_chip()->edge.tms) ? 2 : 3;
}

// True when `edge` is the whole result of a matmul by weights, which could still take a bias.
bool is_bare_product(const Builder& builder, const Edge& edge) {
  const Dataflow& dataflow = builder.dataflow();
  const Compute* op = dataflow.nodes[edge.from].compute();
  return op != nullptr && edge.tms.empty() && op->kind == ChipOp(chip::Matmul{}) &&
         dataflow.nodes[op->operands[1].from].is_constant();
}

// Where only row 0 is in use, a matmul can add any tensor to its result as it would a bias.
std::optional<Tiled> added_as_bias(Builder& builder, Edge a, Edge b, const Tiling& tiling) {
  const std::vector<bool> rows = occupied(tiling, Axis::r);
  if (tiling.shape.rows > 1 || std::find(rows.begin() + 1, rows.end(), true) != rows.end())
    return std::nullopt;
  // The later product waits least for the other term.
  if (is_bare_product(builder, b) && (b.from > a.from || !is_bare_product(builder, a)))
    std::swap(a, b);
  const auto is_op = [&](const Edge& edge) {
    return builder.dataflow().nodes[edge.from].compute() != nullptr;
  };
  if (!is_bare_product(builder, a) || !is_op(b) || a.from == b.from || transposes(b.tms))
    return std::nullopt;
  return Tiled{combined(builder, OpKind::add, a, b, Axis::r), tiling};
}

// Each has the result's rank, and one at least is not known.
Tiled binary_on_chip(Builder& builder, OpKind kind, Value a, Value b, const Dims& shape) {
  const bool commutes = kind != OpKind::subtract;
  if (commutes && aptness(b, shape) > aptness(a, shape)) std::swap(a, b);
  Value& leader = aptness(b, shape) > aptness(a, shape) ? b : a;
  const Value& follower = &leader == &a ? b : a;

  Tiling tiling;
  if (aptness(leader, shape) == 0) {
    tiling = matrix_tiling(shape);
  } else {
    const bool by_scalar = follower.values() != nullptr && volume(follower.shape) == 1;
    leader.where =
        by_scalar ? settled(builder, leader) : settled_one_to_one(builder, leader).tensor;
    tiling = leader.on_chip()->tiling;
  }
  const auto operand = [&](const Value& value, bool may_fill) -> Fitted {
    if (const Tiled* tensor = value.on_chip();
        tensor != nullptr && value.shape == shape && tensor->tiling == tiling) {
      return {tensor->edge, {{false, tensor->is_clean(Axis::r), tensor->is_clean(Axis::c)}}};
    }
    if (value.values() != nullptr && volume(value.shape) == 1) {
      return fitted(builder, reshaped(value, {}), {}, tiling, may_fill);
    }
    return fitted(builder, value, *by_axis(tiling.digits, shape), tiling, may_fill);
  };
  const Fitted left = operand(a, false);
  const Fitted right = operand(b, kind != OpKind::maximum);
  const std::optional<Tiled> biased = kind == OpKind::add && !right.fill
                                          ? added_as_bias(builder, left.edge, right.edge, tiling)
                                          : std::nullopt;
  Tiled result =
      biased ? *biased : Tiled{combined(builder, kind, left.edge, right.edge, right.fill), tiling};
  for (const Axis along : {Axis::r, Axis::c}) {
    if (biased && along == Axis::r) continue;
    result.zeroed[along] = kind == OpKind::multiply ? left.zeroed[along] || right.zeroed[along]
                                                    : left.zeroed[along] && right.zeroed[along];
  }
  builder.note_padding(result);
  return result;
}

}  // namespace

Tiled applied(Builder& builder, const ChipOp& kind, const Tiled& operand, Attributes attributes) {
  if (is_sfpu(kind)) attributes.vector = least_vector_mode(operand.tiling);
  const Edge edge = builder.op({.kind = kind, .attributes = attributes, .operands = {operand.edge}},
                               operand.tiling.shape);
  Tiled result{edge, operand.tiling, keeps_zero(kind.type()) ? operand.zeroed : PerAxis<bool>{}};
  builder.note_padding(result);
  return result;
}

Value unary(Builder& builder, const ChipOp& kind, const Value& operand, Attributes attributes) {
  Tiled tensor = settled(builder, operand);
  if (kind == OpKind::reciprocal || kind == OpKind::log) {
    tensor = padded_with_ones(builder, std::move(tensor));
  } else if (kind == OpKind::exp || kind == OpKind::sqrt || kind == OpKind::power) {
    tensor = cleaned(builder, std::move(tensor), kAxes);
  }
  return {operand.shape, applied(builder, kind, tensor, attributes)};
}

Tiled expressed(Builder& builder, const Tiled& operand,
                const std::function<void(Expression&)>& write) {
  Expression steps(operand.edge, operand.tiling.shape, least_vector_mode(operand.tiling),
                   [&](Tensor tile) { return builder.constant(std::move(tile)); });
  write(steps);
  Tiled result{builder.op(steps.op(), operand.tiling.shape), operand.tiling};
  builder.note_padding(result);
  return result;
}

Edge combined(Builder& builder, OpKind kind, const Edge& a, const Edge& b,
              std::optional<Axis> fill) {
  const TileShape shape = builder.shape_of(a);
  if (!fill) return builder.op({.kind = kind, .operands = {a, b}}, shape);
  const Step step{.name = std::string(name_of(kind)),
                  .kind = kind,
                  .operands = {{.index = 0}, {.index = 1, .tile_broadcast = fill}},
                  .size = shape.slice()};
  return builder.op({.kind = OpKind::fused_op, .operands = {a, b}, .steps = {step}}, shape);
}

Value binary(Builder& builder, OpKind kind, const Value& a, const Value& b) {
  const Dims full = *broadcast_shape(a.shape, b.shape);
  const Value left = unexpanded(reshaped(a, with_rank(a.shape, full.size())));
  const Value right = unexpanded(reshaped(b, with_rank(b.shape, full.size())));
  if (a.values() != nullptr && b.values() != nullptr) {
    return folded(kind, reshaped(a, with_rank(a.shape, full.size())), right, full);
  }
  if (kind != OpKind::maximum) {
    const float neutral = kind == OpKind::multiply ? 1 : 0;
    if (is_scalar(right, neutral)) return expanded(builder, left, full);
    if (is_scalar(left, neutral) && kind != OpKind::subtract) return expanded(builder, right, full);
  }
  const Dims shape = *broadcast_shape(left.shape, right.shape);
  return expanded(builder, {shape, binary_on_chip(builder, kind, left, right, shape)}, full);
}

Tiled broadcast_into(Builder& builder, const Value& value, const Dims& shape, const Tiling& tiling,
                     Role role) {
  const Fitted operand = fitted(builder, reshaped(value, with_rank(value.shape, shape.size())),
                                *by_axis(tiling.digits, shape), tiling, false, role);
  return {operand.edge, tiling, operand.zeroed};
}

Tiled cleaned(Builder& builder, Tiled tensor, std::span<const Axis> axes) {
  std::vector<Axis> dirty;
  for (const Axis axis : axes) {
    if (!tensor.is_clean(axis)) dirty.push_back(axis);
  }
  if (dirty.empty()) return tensor;
  tensor.edge = combined(builder, OpKind::multiply, tensor.edge,
                         padding_mask(builder, tensor.tiling, dirty, 1, 0));
  for (const Axis axis : dirty) tensor.zeroed[axis] = axis != Axis::z;
  builder.note_padding(tensor);
  return tensor;
}

}  // namespace tw::lowering
