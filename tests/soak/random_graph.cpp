#include "soak/random_graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "support/rng.h"

namespace tw {
namespace {

using ops::BinaryFunction;
using ops::UnaryFunction;

// Mostly whole tiles, with a few sizes that need padding or have awkward divisors.
constexpr std::array<std::int64_t, 9> kLengths{32, 50, 64, 96, 128, 128, 192, 256, 384};
constexpr std::array<std::int64_t, 9> kWidths{32, 64, 80, 128, 128, 160, 256, 384, 512};
constexpr std::array<std::int64_t, 4> kImageSides{8, 16, 20, 32};
constexpr std::array<std::int64_t, 4> kChannels{16, 32, 32, 64};

/// Each statement draws from the generator at most once, since C++ leaves the order of arguments
/// to the compiler.
class GraphGenerator {
 public:
  explicit GraphGenerator(std::uint64_t seed) : rng_(seed) {}

  Graph generate() && {
    const bool image = rng_.below(5) == 0;
    const std::int64_t extent = image ? rng_.pick(kImageSides) : rng_.pick(kLengths);
    const std::int64_t features = image ? rng_.pick(kChannels) : rng_.pick(kWidths);
    const Dims input = image ? Dims{1, features, extent, extent} : Dims{1, extent, features};
    // The first value is an op's result, since a fork at an input is only two readers of a queue.
    values_.push_back(squash(graph_.add("x", ops::Input{input})));
    for (int steps = rng_.between(3, image ? 8 : 12); steps > 0; --steps) {
      const ValueId from = rng_.below(3) == 0 ? rng_.pick(values_) : values_.back();
      values_.push_back(image ? image_step(from) : sequence_step(from));
      if (rng_.below(2) == 0) values_.push_back(join(values_.back()));
    }
    add_outputs();
    return std::move(graph_);
  }

 private:
  ValueId add(ops::Any op, std::vector<ValueId> operands) {
    std::string name = fmt::format("{}_{}", op_name(op), graph_.size());
    return graph_.add(std::move(name), std::move(op), std::move(operands));
  }
  ValueId binary(BinaryFunction function, ValueId a, ValueId b) {
    return add(ops::Binary{function}, {a, b});
  }
  [[nodiscard]] Dims shape(ValueId value) const { return graph_[value].shape; }

  /// Scaled so that a sum of `terms` products keeps its size.
  ValueId weights(const Dims& dims, std::int64_t terms) {
    std::vector<float> values(
        std::accumulate(dims.begin(), dims.end(), std::size_t{1}, std::multiplies<>()));
    const double scale = std::sqrt(3.0 / static_cast<double>(terms));
    for (float& value : values) value = static_cast<float>(((2 * rng_.unit()) - 1) * scale);
    return graph_.add_constant(fmt::format("w_{}", graph_.size()), dims, std::move(values));
  }

  ValueId squash(ValueId x) {
    constexpr std::array kFunctions{UnaryFunction::tanh, UnaryFunction::gelu, UnaryFunction::sin,
                                    UnaryFunction::sigmoid};
    if (rng_.below(5) == 0) return add(ops::Clip{}, {x});
    return add(ops::Unary{rng_.pick(kFunctions)}, {x});
  }

  /// Closes a fork: combines `x` with an earlier value of its shape, or with itself.
  ValueId join(ValueId x) {
    std::vector<ValueId> alike;
    for (const ValueId value : values_) {
      if (value != x && shape(value) == shape(x)) alike.push_back(value);
    }
    if (alike.empty()) return binary(BinaryFunction::add, x, x);
    const ValueId other = rng_.pick(alike);
    switch (rng_.below(5)) {
      case 0:
        return binary(BinaryFunction::multiply, other, add(ops::Unary{UnaryFunction::tanh}, {x}));
      case 1:
        return binary(BinaryFunction::maximum, x, other);
      case 2:
        return binary(BinaryFunction::subtract, other, x);
      default:
        return binary(BinaryFunction::add, x, other);
    }
  }

  ValueId linear(ValueId x, std::int64_t width) {
    const std::int64_t inner = shape(x).back();
    const ValueId product = add(ops::MatMul{}, {x, weights({inner, width}, inner)});
    if (rng_.below(2) == 0) return product;
    return binary(BinaryFunction::add, product, weights({width}, 16));
  }

  ValueId attention(ValueId x) {
    const std::int64_t length = shape(x)[1];
    const std::int64_t heads = rng_.between(1, 4);
    const std::int64_t head = std::int64_t{32} * rng_.between(1, 2);
    const auto project = [&](Dims permutation) {
      const ValueId split = add(ops::Reshape{{1, length, heads, head}}, {linear(x, heads * head)});
      return add(ops::Transpose{std::move(permutation)}, {split});
    };
    const ValueId query = add(ops::Unary{UnaryFunction::tanh}, {project({0, 2, 1, 3})});
    const ValueId key = add(ops::Unary{UnaryFunction::tanh}, {project({0, 2, 3, 1})});
    const ValueId shares = add(ops::Softmax{3}, {add(ops::MatMul{}, {query, key})});
    const ValueId mixed = add(ops::MatMul{}, {shares, project({0, 2, 1, 3})});
    const ValueId by_token = add(ops::Transpose{{0, 2, 1, 3}}, {mixed});
    return linear(add(ops::Reshape{{1, length, heads * head}}, {by_token}), shape(x).back());
  }

  ValueId mix_tokens(ValueId x) {
    const ValueId mixed = linear(add(ops::Transpose{{0, 2, 1}}, {x}), shape(x)[1]);
    return add(ops::Transpose{{0, 2, 1}}, {mixed});
  }

  /// The long branch needs a whole row or column before the join can begin.
  ValueId centre(ValueId x, Dims axes) {
    const auto function = rng_.below(3) == 0 ? ops::ReduceFunction::max : ops::ReduceFunction::mean;
    return binary(BinaryFunction::subtract, x, add(ops::Reduce{function, std::move(axes)}, {x}));
  }

  ValueId swap_parts(ValueId x) {
    const std::int64_t axis = rng_.between(1, 2);
    const std::int64_t size = shape(x)[axis];
    if (size % 32 != 0 || size < 64) return squash(x);
    const std::int64_t cut = std::int64_t{32} * rng_.between(1, static_cast<int>(size / 32) - 1);
    const ValueId tail = squash(add(ops::Slice{axis, cut, size - cut}, {x}));
    return add(ops::Concat{axis}, {tail, add(ops::Slice{axis, 0, cut}, {x})});
  }

  ValueId fan_out(ValueId x) {
    ValueId sum = x;
    for (int branches = rng_.between(2, 9); branches > 0; --branches) {
      sum = binary(BinaryFunction::add, sum, linear(x, shape(x).back()));
    }
    return add(ops::Unary{UnaryFunction::tanh}, {sum});
  }

  ValueId sequence_step(ValueId x) {
    const std::int64_t width = shape(x).back();
    switch (rng_.below(14)) {
      case 0:
        return linear(x, rng_.pick(kWidths));
      case 1:
      case 2:
        return linear(squash(linear(x, width * rng_.between(1, 3))), width);
      case 3:
        return attention(x);
      case 4:
        return mix_tokens(x);
      case 5:
        return add(ops::LayerNorm{2, 1e-2F}, {x});
      case 6:
        return add(ops::RmsNorm{2, 1e-2F}, {x});
      case 7:
        return binary(BinaryFunction::add, x, add(ops::Softmax{2}, {x}));
      case 8:
        return centre(x, {rng_.between(1, 2)});
      case 9:
        return swap_parts(x);
      case 10:
        return fan_out(x);
      case 11:
        return linear(x, width);
      default:
        return squash(x);
    }
  }

  ValueId convolve(ValueId x, std::int64_t channels, std::int64_t kernel, std::int64_t groups = 1) {
    const ops::Window window{.kernel = {kernel, kernel},
                             .pads_before = {kernel / 2, kernel / 2},
                             .pads_after = {kernel / 2, kernel / 2}};
    const std::int64_t read = shape(x)[1] / groups;
    return add(ops::Conv{window, groups},
               {x, weights({channels, read, kernel, kernel}, read * kernel * kernel)});
  }

  ValueId image_step(ValueId x) {
    const std::int64_t channels = shape(x)[1];
    switch (rng_.below(8)) {
      case 0:
        return convolve(x, rng_.pick(kChannels), 1);
      case 1:
      case 2:
        return squash(convolve(x, channels, 3));
      case 3:
        return convolve(x, channels, 3, channels);
      case 4:
        return add(ops::MaxPool{{.kernel = {3, 3}, .pads_before = {1, 1}, .pads_after = {1, 1}}},
                   {x});
      case 5:
        return centre(x, {2, 3});
      case 6:
        return convolve(add(ops::Concat{1}, {x, convolve(x, 32, 3)}), channels, 1);
      default:
        return squash(x);
    }
  }

  /// Loose ends of one shape are summed, which closes more forks.
  void add_outputs() {
    const std::vector<int> uses = use_counts(graph_);
    for (const ValueId value : values_) {
      if (uses[value] > 0) continue;
      const auto alike = std::ranges::find_if(graph_.outputs, [&](const GraphOutput& output) {
        return shape(output.value) == shape(value);
      });
      if (alike == graph_.outputs.end()) {
        graph_.outputs.push_back({fmt::format("y{}", graph_.outputs.size()), value});
      } else {
        alike->value = binary(BinaryFunction::add, alike->value, value);
      }
    }
  }

  Rng rng_;
  Graph graph_;
  std::vector<ValueId> values_;  // What later steps may read.
};

}  // namespace

Graph random_graph(std::uint64_t seed) { return GraphGenerator(seed).generate(); }

}  // namespace tw
