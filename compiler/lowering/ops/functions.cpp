#include "compiler/lowering/ops/functions.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compiler/graph/dims.h"
#include "compiler/lowering/arrange.h"
#include "compiler/lowering/ops/curves.h"
#include "compiler/lowering/ops/elementwise.h"
#include "compiler/lowering/tiles/tile_moves.h"
#include "compiler/lowering/views.h"
#include "support/error.h"

namespace tw::lowering {
namespace {

Value times(Builder& builder, const Value& x, float factor) {
  return binary(builder, OpKind::multiply, x, Value::scalar(factor));
}

Value one_minus(Builder& builder, const Value& x) {
  return binary(builder, OpKind::subtract, Value::scalar(1), x);
}

Value minimum(Builder& builder, const Value& a, const Value& b) {
  const Value left = times(builder, a, -1);
  const Value right = times(builder, b, -1);
  return times(builder, binary(builder, OpKind::maximum, left, right), -1);
}

Value reciprocal(Builder& builder, const Value& x) {
  if (x.values() == nullptr) return unary(builder, OpKind::reciprocal, x);
  std::vector<float> values = *x.values();
  for (float& value : values) value = 1 / value;
  return Value::known(x.shape, std::move(values));
}

// 1 where `x` is positive, else 0: a slope so steep that no number lies on it. A product far beyond
// the range can come out as 0, so `x` is clipped first.
Value is_positive(Builder& builder, const Value& x) {
  Tiled tensor = settled(builder, clip(builder, x, 0, 1));
  const Edge slope = then(builder.steepest_slope(), broadcasts({}, tensor.tiling.shape));
  tensor.edge = combined(builder, OpKind::multiply, tensor.edge, slope);
  return clip(builder, {x.shape, std::move(tensor)}, 0, 1);
}

// A constant as what the chip holds exactly, and the rest.
std::pair<Value, Value> in_two_parts(const NumberRange& range, const Value& constant) {
  std::vector<float> held;
  std::vector<float> rest;
  for (const float value : *constant.values()) {
    held.push_back(range.nearest(value));
    rest.push_back(with_stand_in(value) - held.back());
  }
  return {Value::known(constant.shape, std::move(held)),
          Value::known(constant.shape, std::move(rest))};
}

// 1 where `a` exceeds `b`. Rounding a constant could carry it past what it is compared with.
Value exceeds(Builder& builder, const Value& a, const Value& b) {
  const auto minus = [&](const Value& x, const Value& y) {
    return binary(builder, OpKind::subtract, x, y);
  };
  if (b.values() != nullptr) {
    const auto [held, rest] = in_two_parts(builder.range(), b);
    return is_positive(builder, minus(minus(a, held), rest));
  }
  if (a.values() == nullptr) return is_positive(builder, minus(a, b));
  const auto [held, rest] = in_two_parts(builder.range(), a);
  return is_positive(builder, binary(builder, OpKind::add, minus(held, b), rest));
}

Value is_not_zero(Builder& builder, const Value& x) {
  return is_positive(builder, unary(builder, OpKind::abs, x));
}

Value erf(Builder& builder, const Value& x) {
  return {x.shape, expressed(builder, settled(builder, x), write_erf)};
}

}  // namespace

Value function(Builder& builder, ops::UnaryFunction function, const Value& x) {
  using enum ops::UnaryFunction;
  switch (function) {
    case abs:
      return unary(builder, OpKind::abs, x);
    case cos:
      return unary(builder, OpKind::cosine, x);
    case erf:
      return lowering::erf(builder, x);
    case exp:
      return unary(builder, OpKind::exp, x);
    case gelu:
      return unary(builder, OpKind::gelu, x);
    case gelu_tanh:
      return unary(builder, OpKind::gelu, x, {.approximate_mode = true});
    case log:
      return unary(builder, OpKind::log, x);
    case reciprocal:
      return lowering::reciprocal(builder, x);
    case sigmoid:
      return unary(builder, OpKind::sigmoid, x);
    case sin:
      return unary(builder, OpKind::sine, x);
    case sqrt:
      return unary(builder, OpKind::sqrt, x);
    case tanh:
      return unary(builder, OpKind::tanh, x);
  }
  fail_internally("unknown unary function");
}

Value function(Builder& builder, ops::BinaryFunction function, const Value& a, const Value& b) {
  using enum ops::BinaryFunction;
  switch (function) {
    case add:
      return binary(builder, OpKind::add, a, b);
    case subtract:
      return binary(builder, OpKind::subtract, a, b);
    case multiply:
      return binary(builder, OpKind::multiply, a, b);
    case divide:
      return binary(builder, OpKind::multiply, a, reciprocal(builder, b));
    case maximum:
      return binary(builder, OpKind::maximum, a, b);
    case minimum:
      return lowering::minimum(builder, a, b);
    case equal:
      return one_minus(builder, is_not_zero(builder, binary(builder, OpKind::subtract, a, b)));
    case less:
      return exceeds(builder, b, a);
    case less_equal:
      return one_minus(builder, exceeds(builder, a, b));
    case quotient:
      break;
  }
  fail_internally("a binary function that the chip lacks was not refused");
}

Value clip(Builder& builder, const Value& x, float low, float high) {
  const bool has_high = high < kHuge;
  if (low == 0 && high > 0 && (!has_high || high <= builder.range().masked)) {
    return unary(builder, OpKind::nop, x,
                 {.relu_mode = has_high ? ReluMode::max : ReluMode::min,
                  .relu_threshold = has_high ? high : 0});
  }
  // Shifting to a ReLU and back would be fewer ops, but would round small values away.
  const Value raised = low > -kHuge ? binary(builder, OpKind::maximum, x, Value::scalar(low)) : x;
  return has_high ? minimum(builder, raised, Value::scalar(high)) : raised;
}

Value power(Builder& builder, const Value& x, float exponent, bool may_be_zero) {
  constexpr float kLargestWholeExponent = 64;
  if (exponent == 0) return binary(builder, OpKind::add, times(builder, x, 0), Value::scalar(1));
  if (exponent == 1) return x;
  if (exponent == 2) return unary(builder, OpKind::square, x);
  if (exponent == 0.5F) return unary(builder, OpKind::sqrt, x);
  const bool whole = exponent == std::round(exponent);
  if (exponent < 0 && (whole || exponent == -0.5F))
    return reciprocal(builder, power(builder, x, -exponent, may_be_zero));
  if (whole && exponent <= kLargestWholeExponent) {
    return unary(builder,
                 chip::Function{.function = OpKind::power, .exp = static_cast<int>(exponent)}, x);
  }
  if (whole) {
    const Value even =
        unary(builder, OpKind::square, power(builder, x, std::floor(exponent / 2), may_be_zero));
    return std::fmod(exponent, 2.0F) == 0 ? even : binary(builder, OpKind::multiply, even, x);
  }
  if (exponent < 0 || !may_be_zero)
    return unary(builder, OpKind::exp, times(builder, unary(builder, OpKind::log, x), exponent));
  // Zero has no logarithm, so 1 takes its place, and the result there is cleared.
  const Value kept = is_positive(builder, x);
  const Value base = binary(builder, OpKind::add, x, one_minus(builder, kept));
  return binary(builder, OpKind::multiply, power(builder, base, exponent, false), kept);
}

Value where(Builder& builder, const Value& condition, const Value& yes, const Value& no) {
  const auto is_zero = [](const Value& value) {
    return value.values() != nullptr &&
           std::ranges::all_of(*value.values(), [](float x) { return x == 0; });
  };
  const Dims shape = *broadcast_shape(condition.shape, *broadcast_shape(yes.shape, no.shape));
  const auto kept = [&] { return binary(builder, OpKind::multiply, yes, condition); };
  const auto others = [&] {
    return binary(builder, OpKind::multiply, no, one_minus(builder, condition));
  };
  if (is_zero(no)) return expanded(builder, kept(), shape);
  if (is_zero(yes)) return expanded(builder, others(), shape);
  const Value first = kept();
  return binary(builder, OpKind::add, first, others());
}

}  // namespace tw::lowering
