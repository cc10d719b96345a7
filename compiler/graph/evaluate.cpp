#include "compiler/graph/evaluate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <numeric>
#include <utility>

#include "compiler/graph/dims.h"
#include "compiler/graph/patterns.h"
#include "support/error.h"

namespace tw {
namespace {

/// Calls `body(index, offset)` for each element of `shape` in order; offsets follow `strides`.
template <class Body>
void walk(const Dims& shape, const Dims& strides, std::int64_t offset, const Body& body) {
  Dims position(shape.size());
  const std::int64_t count = volume(shape);
  for (std::int64_t index = 0; index < count; ++index) {
    body(index, offset);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      offset += strides[axis];
      if (++position[axis] < shape[axis]) break;
      offset -= strides[axis] * std::exchange(position[axis], 0);
    }
  }
}

template <class Values>
Values gathered(const Values& values, const Dims& shape, const Dims& strides,
                std::int64_t offset = 0) {
  Values result(volume(shape));
  walk(shape, strides, offset, [&](auto index, auto at) { result[index] = values[at]; });
  return result;
}

/// Strides that read an array of shape `from` as if it were repeated to `to`.
Dims repeating_strides(const Dims& from, const Dims& to) {
  const Dims shape = with_rank(from, to.size());
  Dims strides = row_major_strides(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  return strides;
}

template <class Real>
Real apply(const ops::Unary& op, Real x) {
  using enum ops::UnaryFunction;
  constexpr float kSqrt2 = std::numbers::sqrt2_v<float>;
  constexpr float kTanhScale = kSqrt2 * std::numbers::inv_sqrtpi_v<float>;
  switch (op.function) {
    case abs:
      return std::abs(x);
    case cos:
      return std::cos(x);
    case erf:
      return std::erf(x);
    case exp:
      return std::exp(x);
    case gelu:
      return x / 2 * std::erfc(-x / kSqrt2);
    case gelu_tanh:
      return x / 2 * (1 + std::tanh(kTanhScale * (x + (0.044715F * x * x * x))));
    case log:
      return std::log(x);
    case reciprocal:
      return 1 / x;
    case sigmoid:
      return 1 / (1 + std::exp(-x));
    case sin:
      return std::sin(x);
    case sqrt:
      return std::sqrt(x);
    case tanh:
      return std::tanh(x);
  }
  fail_internally("unknown unary function");
}
template <class Real>
Real apply(const ops::Clip& op, Real x) {
  return std::min<Real>(std::max<Real>(x, op.low), op.high);
}
template <class Real>
Real apply(const ops::LeakyRelu& op, Real x) {
  return x < 0 ? op.slope * x : x;
}
template <class Real>
Real apply(const ops::Power& op, Real x) {
  return std::pow(x, op.exponent);
}

template <class Real>
Real apply(const ops::Binary& op, Real a, Real b) {
  using enum ops::BinaryFunction;
  switch (op.function) {
    case add:
      return a + b;
    case subtract:
      return a - b;
    case multiply:
      return a * b;
    case divide:
      return a / b;
    case maximum:
      return std::max(a, b);
    case minimum:
      return std::min(a, b);
    case equal:
      return static_cast<Real>(a == b);
    case less:
      return static_cast<Real>(a < b);
    case less_equal:
      return static_cast<Real>(a <= b);
    case quotient:
      return (a - std::fmod(a, b)) / b;
  }
  fail_internally("unknown binary function");
}

std::int64_t volume_from(const Dims& shape, std::int64_t axis) {
  return volume(std::span(shape).subspan(axis));
}

/// Scales each run of `length` values to a mean square of 1, after centring it if asked.
template <class Values>
Values normalised(Values values, std::int64_t length, float epsilon, bool centred) {
  for (auto first = values.begin(); first != values.end(); first += length) {
    const std::span run(first, length);
    double mean = 0;
    double mean_square = 0;
    for (const double value : run) mean += centred ? value / length : 0;
    for (const double value : run) mean_square += (value - mean) * (value - mean) / length;
    for (auto& value : run) value = (value - mean) / std::sqrt(mean_square + epsilon);
  }
  return values;
}

/// Calls `body(pixel, tap, row, column)` for each tap of the window at each pixel of `image`. The
/// row and column may lie in the padding.
template <class Body>
void for_each_tap(const ops::Window& window, const Dims& image, const Body& body) {
  const auto position = [&](int side, std::int64_t pixel, std::int64_t tap) {
    return (pixel * window.strides[side]) + (tap * window.dilations[side]) -
           window.pads_before[side];
  };
  for (std::int64_t pixel = 0; pixel < image[2] * image[3]; ++pixel) {
    for (std::int64_t tap = 0; tap < volume(window.kernel); ++tap) {
      body(pixel, tap, position(0, pixel / image[3], tap / window.kernel[1]),
           position(1, pixel % image[3], tap % window.kernel[1]));
    }
  }
}

bool inside(const Dims& image, std::int64_t row, std::int64_t column, ops::Pair before = {},
            ops::Pair after = {}) {
  return row >= -before[0] && row < image[2] + after[0] && column >= -before[1] &&
         column < image[3] + after[1];
}

/// A node's result in double precision. It has the members of an ops::Constant.
struct WideTensor {
  Dims shape;
  std::shared_ptr<const std::vector<double>> values;
};

template <class Tensor>
struct Evaluator {
  using Real = decltype(Tensor::values)::element_type::value_type;
  using Values = std::vector<Real>;

  std::span<const Tensor> operands;
  const Dims& shape;

  [[nodiscard]] const Values& values(int operand = 0) const { return *operands[operand].values; }
  [[nodiscard]] const Dims& dims(int operand = 0) const { return operands[operand].shape; }
  [[nodiscard]] Values repeated(int operand) const {
    if (dims(operand) == shape) return values(operand);
    return gathered(values(operand), shape, repeating_strides(dims(operand), shape));
  }

  Values operator()(const ops::Input& /*op*/) const { fail_internally("an input has no value"); }
  Values operator()(const ops::Unsupported& op) const { fail_internally(op.reason); }
  Values operator()(const ops::Constant& op) const {
    return {op.values->begin(), op.values->end()};
  }
  Values operator()(const ops::Integers& op) const {
    return {op.numbers.begin(), op.numbers.end()};
  }
  Values operator()(const ops::Reshape& /*op*/) const { return values(); }
  Values operator()(const ops::Broadcast& /*op*/) const { return repeated(0); }

  template <class Kind>
    requires requires(const Kind& op) { apply(op, 0.0F); }
  Values operator()(const Kind& op) const {
    Values result = values();
    for (Real& value : result) value = apply(op, value);
    return result;
  }

  Values operator()(const ops::Binary& op) const {
    Values result = repeated(0);
    const Values& b = values(1);
    walk(shape, repeating_strides(dims(1), shape), 0,
         [&](auto index, auto at) { result[index] = apply(op, result[index], b[at]); });
    return result;
  }

  Values operator()(const ops::Where& /*op*/) const {
    const Values condition = repeated(0);
    const Values chosen = repeated(1);
    Values result = repeated(2);
    for (std::size_t index = 0; index < result.size(); ++index) {
      if (condition[index] != 0) result[index] = chosen[index];
    }
    return result;
  }

  Values operator()(const ops::MatMul& /*op*/) const {
    const std::int64_t inner = dims(0).back();
    const std::int64_t columns = shape.back();
    // Where each row of the result finds its row of one operand, and its matrix of the other.
    const Dims rows(shape.begin(), shape.end() - 1);
    Dims row_starts(volume(rows));
    walk(rows, repeating_strides(dims(0), shape), 0,
         [&](auto row, auto at) { row_starts[row] = at; });
    Dims matrix_strides = repeating_strides(dims(1), shape);
    matrix_strides[rows.size() - 1] = 0;

    Values result(volume(shape));
    walk(rows, matrix_strides, 0, [&](auto row, auto matrix) {
      for (std::int64_t k = 0; k < inner; ++k) {
        const Real a = values(0)[row_starts[row] + k];
        const Real* b = &values(1)[matrix + (k * columns)];
        for (std::int64_t n = 0; n < columns; ++n) result[(row * columns) + n] += a * b[n];
      }
    });
    return result;
  }

  Values operator()(const ops::Reduce& op) const {
    const bool is_max = op.function == ops::ReduceFunction::max;
    const std::int64_t count =
        op.function == ops::ReduceFunction::mean ? volume(dims()) / volume(shape) : 1;
    std::vector<double> totals(volume(shape), is_max ? -kInfinity : 0);
    walk(dims(), repeating_strides(shape, dims()), 0, [&](auto index, auto at) {
      const double value = values()[index];
      totals[at] = is_max ? std::max(totals[at], value) : totals[at] + (value / count);
    });
    return {totals.begin(), totals.end()};
  }

  Values operator()(const ops::Softmax& op) const {
    Values result = values();
    const Dims strides = row_major_strides(shape);
    const std::int64_t step = strides[op.axis];
    Dims lanes = shape;
    lanes[op.axis] = 1;
    walk(lanes, strides, 0, [&](auto /*lane*/, auto first) {
      const std::int64_t end = first + (shape[op.axis] * step);
      Real peak = -kInfinity;
      double total = 0;
      for (auto at = first; at < end; at += step) peak = std::max(peak, result[at]);
      for (auto at = first; at < end; at += step) total += result[at] = std::exp(result[at] - peak);
      for (auto at = first; at < end; at += step) result[at] /= total;
    });
    return result;
  }

  Values operator()(const ops::LayerNorm& op) const {
    return normalised(values(), volume_from(shape, op.axis), op.epsilon, true);
  }
  Values operator()(const ops::RmsNorm& op) const {
    return normalised(values(), volume_from(shape, op.axis), op.epsilon, false);
  }
  Values operator()(const ops::GroupNorm& op) const {
    return normalised(values(), volume_from(shape, 1) / op.groups, op.epsilon, true);
  }

  /// A convolution and its transpose join the same pairs of elements by the same weights: those of
  /// the image that windows slide over, and those of the image with one pixel for each window.
  [[nodiscard]] Values convolved(const ops::Window& window, std::int64_t groups,
                                 bool transposed) const {
    const Dims& slid = transposed ? shape : dims();
    const Dims& windows = transposed ? dims() : shape;
    const Dims& filters = dims(1);
    Values result(volume(shape));
    if (operands.size() == 3) result = gathered(values(2), shape, {0, 1, 0, 0});
    for (std::int64_t plane = 0; plane < windows[0] * windows[1]; ++plane) {
      const std::int64_t filter = plane % filters[0];
      const std::int64_t group = plane / (filters[0] / groups);
      for (std::int64_t channel = 0; channel < filters[1]; ++channel) {
        const Real* weights = &values(1)[((filter * filters[1]) + channel) * volume(window.kernel)];
        for_each_tap(window, windows, [&](auto pixel, auto tap, auto row, auto column) {
          if (!inside(slid, row, column)) return;
          auto from = (((((group * filters[1]) + channel) * slid[2]) + row) * slid[3]) + column;
          auto to = (plane * windows[2] * windows[3]) + pixel;
          if (transposed) std::swap(from, to);
          result[to] += weights[tap] * values()[from];
        });
      }
    }
    return result;
  }
  Values operator()(const ops::Conv& op) const { return convolved(op.window, op.groups, false); }
  Values operator()(const ops::ConvTranspose& op) const {
    return convolved(op.window, op.groups, true);
  }

  template <class Merge>
  [[nodiscard]] Values pooled(const ops::Window& window, Real start, const Merge& merge) const {
    Values result(volume(shape), start);
    for_each_tap(window, shape, [&](auto pixel, auto /*tap*/, auto row, auto column) {
      if (!inside(dims(), row, column)) return;
      for (std::int64_t plane = 0; plane < shape[0] * shape[1]; ++plane) {
        Real& total = result[(plane * shape[2] * shape[3]) + pixel];
        total = merge(total, values()[(((plane * dims()[2]) + row) * dims()[3]) + column]);
      }
    });
    return result;
  }
  Values operator()(const ops::MaxPool& op) const {
    return pooled(op.window, -kInfinity, [](Real a, Real b) { return std::max(a, b); });
  }
  Values operator()(const ops::AveragePool& op) const {
    Values counts(shape[2] * shape[3]);
    for_each_tap(op.window, shape, [&](auto pixel, auto /*tap*/, auto row, auto column) {
      if (inside(dims(), row, column, op.counted_before, op.counted_after)) ++counts[pixel];
    });
    Values result = pooled(op.window, 0, std::plus());
    for (std::size_t at = 0; at < result.size(); ++at) result[at] /= counts[at % counts.size()];
    return result;
  }

  Values operator()(const ops::Resample& op) const {
    Values result = values();
    Dims current = dims();
    for (const ops::AxisMap& map : op.maps) {
      const std::int64_t run = volume_from(current, map.axis + 1);
      const std::int64_t old_size = std::exchange(current[map.axis], map.size);
      const Values old = std::exchange(result, Values(volume(current)));
      for (std::int64_t outer = 0; outer < std::ssize(old) / (old_size * run); ++outer) {
        for (std::size_t tap = 0; tap < map.to.size(); ++tap) {
          const Real* from = &old[((outer * old_size) + map.from[tap]) * run];
          Real* to = &result[((outer * map.size) + map.to[tap]) * run];
          for (std::int64_t at = 0; at < run; ++at) to[at] += map.weights[tap] * from[at];
        }
      }
    }
    return result;
  }

  Values operator()(const ops::Transpose& op) const {
    return gathered(values(), shape, permuted(row_major_strides(dims()), op.permutation));
  }

  Values operator()(const ops::Slice& op) const {
    Dims strides = row_major_strides(dims());
    const std::int64_t first = op.start * strides[op.axis];
    strides[op.axis] *= op.step;
    return gathered(values(), shape, strides, first);
  }

  /// Copies `piece` into `result`, with its first element at `corner`.
  void paste(const Tensor& piece, const Dims& corner, Values& result) const {
    const Dims strides = row_major_strides(shape);
    walk(piece.shape, strides,
         std::inner_product(corner.begin(), corner.end(), strides.begin(), std::int64_t{0}),
         [&](auto index, auto at) { result[at] = (*piece.values)[index]; });
  }
  Values operator()(const ops::Concat& op) const {
    Values result(volume(shape));
    Dims corner(shape.size());
    for (const Tensor& piece : operands) {
      paste(piece, corner, result);
      corner[op.axis] += piece.shape[op.axis];
    }
    return result;
  }
  Values operator()(const ops::Pad& op) const {
    Values result(volume(shape), op.value);
    paste(operands[0], op.before, result);
    return result;
  }

  Values operator()(const ops::Embedding& /*op*/) const {
    const std::int64_t rows = dims()[0];
    const std::int64_t width = volume_from(dims(), 1);
    Values result;
    for (const Real index : values(1)) {
      if (!(index >= -rows && index < rows)) {
        throw BadInput(
            Problem{.rule = "bad-index",
                    .message = fmt::format("index {} is outside a table of {} rows", index, rows)});
      }
      const auto row =
          values().begin() + ((static_cast<std::int64_t>(index) + rows) % rows * width);
      result.insert(result.end(), row, row + width);
    }
    return result;
  }

  // State is as in a first call.
  Values operator()(const ops::State& /*op*/) const { return Values(volume(shape)); }
  Values operator()(const ops::Cache& op) const {
    const Real block = values(1).front();
    if (!(block >= 0 && block < op.blocks)) {
      throw BadInput(Problem{
          .rule = "bad-index",
          .message = fmt::format("a cache of {} blocks has no block {}", op.blocks, block)});
    }
    const std::int64_t given = volume_from(dims(), 1);
    const std::int64_t size = ops::kBlockPositions * volume_from(dims(), 2);
    Values result(volume(shape));
    for (std::int64_t row = 0; row < shape[0]; ++row) {
      Real* to = &result[((row * op.blocks) + static_cast<std::int64_t>(block)) * size];
      for (std::int64_t at = 0; at < size; ++at)
        to[at] = values()[(row * given) + (at % given)] * (given < size ? values(3)[at] : 1);
    }
    return result;
  }

  Values operator()(const ops::Attention& op) const {
    const std::int64_t heads = shape[2];
    const std::int64_t size = dims()[3];
    const std::int64_t keys = dims(1)[1];
    const std::int64_t groups = dims(1)[2];
    Values result(volume(shape));
    Values shares(keys);
    for (std::int64_t query = 0; query < volume(shape) / shape[3]; ++query) {
      const std::int64_t token = query / heads;
      const auto head_of = [&](std::int64_t key) {
        return (((token / shape[1] * keys) + key) * groups) + (query % heads / (heads / groups));
      };
      const Real* first = &values()[query * size];
      for (std::int64_t key = 0; key < keys; ++key) {
        Real score =
            std::inner_product(first, first + size, &values(1)[head_of(key) * size], Real{});
        if (op.softcap > 0) score = op.softcap * std::tanh(score / op.softcap);
        shares[key] = score + values(3)[(token * keys) + key];
      }
      const Real most = std::ranges::max(shares);
      Real total = 0;
      for (Real& share : shares) total += share = std::exp(share - most);
      for (std::int64_t at = 0; at < keys * shape[3]; ++at) {
        result[(query * shape[3]) + (at % shape[3])] +=
            shares[at / shape[3]] / total *
            values(2)[(head_of(at / shape[3]) * shape[3]) + (at % shape[3])];
      }
    }
    return result;
  }

  Values operator()(const ops::PartialArgMax& op) const {
    constexpr std::int64_t kLanes = ops::PartialArgMax::kLanes;
    Values result(volume(shape));
    for (std::int64_t run = 0; run < shape[0] * shape[1]; ++run) {
      const std::int64_t first = run % shape[1] * op.length;
      const auto own = std::span(values()).subspan((run / shape[1] * dims()[1]) + first,
                                                   std::min(op.length, dims()[1] - first));
      Real* places = &result[run * shape[2]];
      places[kLanes] = std::ranges::max(own);
      for (std::int64_t at = std::ssize(own); at-- > 0;) {
        const std::int64_t place = ops::PartialArgMax::kLongestLane - (at / kLanes);
        if (own[at] == places[kLanes]) places[at % kLanes] = static_cast<Real>(place);
      }
    }
    return result;
  }
};

template <class Tensor>
auto values_of(const GraphNode& node, std::span<const Tensor> operands) {
  return std::visit(Evaluator<Tensor>{operands, node.shape}, node.op);
}

/// `result_of(node, operands)` computes any node but an input.
template <class Tensor, class Named, class ResultOf>
Named outputs_of(const Graph& graph, const Named& inputs, const ResultOf& result_of) {
  using Values = Named::mapped_type;
  std::vector<Tensor> results;
  for (const GraphNode& node : graph.nodes) {
    if (node.as<ops::Input>() != nullptr) {
      const Values& given = inputs.at(node.name);
      ensure(std::ssize(given) == volume(node.shape), "an input has the wrong size");
      results.push_back({node.shape, std::make_shared<const Values>(given)});
      continue;
    }
    std::vector<Tensor> operands;
    for (const ValueId operand : node.operands) operands.push_back(results[operand]);
    results.push_back(result_of(node, operands));
  }
  Named outputs;
  for (const GraphOutput& output : graph.outputs)
    outputs[output.name] = *results[output.value].values;
  return outputs;
}

WideTensor with_exact_integers(const GraphNode& node, std::span<const WideTensor> operands) {
  const auto refuse = [&](std::string message) {
    throw BadInput({.rule = "bad-input", .subject = node.source, .message = std::move(message)});
  };
  if (is(node, ops::Binary{ops::BinaryFunction::quotient}) &&
      std::ranges::count(*operands[1].values, 0) > 0) {
    refuse("it divides an integer by zero");
  }
  std::vector<double> values;
  try {
    values = values_of(node, operands);
  } catch (const BadInput& error) {
    refuse(error.problems().front().message);
  }
  for (double& value : values) {
    if (value != std::floor(value) || std::abs(value) > kLargestHostInteger)
      value = static_cast<float>(value);
  }
  return {node.shape, std::make_shared<const std::vector<double>>(std::move(values))};
}

}  // namespace

ops::Constant evaluate(const GraphNode& node, std::span<const ops::Constant> operands) {
  if (const auto* constant = node.as<ops::Constant>()) return *constant;
  if (node.as<ops::Reshape>() != nullptr) return {node.shape, operands[0].values};
  return {node.shape, std::make_shared<const std::vector<float>>(values_of(node, operands))};
}

NamedValues evaluate(const Graph& graph, const NamedValues& inputs) {
  return outputs_of<ops::Constant>(graph, inputs, [](const auto& node, const auto& operands) {
    return evaluate(node, operands);
  });
}

NamedNumbers evaluate_exactly(const Graph& graph, const NamedNumbers& inputs) {
  return outputs_of<WideTensor>(graph, inputs, with_exact_integers);
}

}  // namespace tw
