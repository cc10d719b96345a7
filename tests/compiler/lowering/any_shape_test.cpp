// Random chains of ops on awkward shapes. Each op meets whatever tiling and padding the ones before
// it left behind.
#include <functional>

#include "harness.h"
#include "support/arithmetic.h"

namespace tw::test {
namespace {

using ops::BinaryFunction;
using ops::UnaryFunction;

constexpr std::int64_t kMostElements = 12'000;

class Chain {
 public:
  using Link = void (Chain::*)();

  explicit Chain(std::uint64_t seed) : model_(seed), rng_(model_.rng) {
    const Dims start = any_shape(rng_.between(1, 5));
    x_ = rng_.below(4) == 0 ? model_.input(start) : model_.computed(start);
  }

  LoweredModel of(const std::vector<Link>& links, int length) && {
    for (int step = 0; step < length; ++step) {
      const ValueId before = x_;
      std::invoke(rng_.pick(links), this);
      if (volume(shape()) > 2 * kMostElements) x_ = before;
      seen_.push_back(x_);
    }
    model_.output(x_);
    if (rng_.below(3) == 0) model_.output(rng_.pick(seen_));
    return std::move(model_);
  }

  void reshape() { x_ = model_.reshape(x_, factors(volume(shape()), rng_.between(1, 5))); }
  void regroup() {
    Dims dims = shape();
    const int axis = any_axis();
    const int merged = std::min(rng_.between(1, 2), rank() - axis);
    const Dims parts =
        factors(volume(std::span(dims).subspan(axis, merged)), rank() < 5 ? 3 - merged : 1);
    dims.insert(dims.erase(dims.begin() + axis, dims.begin() + axis + merged), parts.begin(),
                parts.end());
    x_ = model_.reshape(x_, dims);
  }
  void transpose() { x_ = shuffled(x_, any_order()); }
  void broadcast() {
    Dims dims = shape();
    const auto axis = dims.insert(dims.begin() + rng_.below(rank() + 1), 1);
    x_ = model_.reshape(x_, dims);
    *axis = rng_.pick(std::array{2, 3, 32});
    x_ = model_.add(ops::Broadcast{dims}, {x_});
  }
  void slice() {
    const int axis = any_axis();
    const auto size = static_cast<int>(shape()[axis]);
    if (size % 64 == 0 && rng_.below(2) == 0)
      return apply(ops::Slice{axis, size / 2 * std::int64_t{rng_.below(2)}, size / 2});
    const int start = rng_.below(size);
    const int step = rng_.pick(std::array{1, 1, 1, 2, 3, -1});
    const int most = step < 0 ? start + 1 : ceil_div(size - start, step);
    apply(ops::Slice{axis, start, rng_.between(ceil_div(most, 2), most), step});
  }
  void concat() {
    const int axis = any_axis();
    std::vector<ValueId> pieces{x_};
    for (int more = rng_.pick(std::array{1, 1, 2, 9}); more > 0; --more) {
      Dims dims = shape();
      dims[axis] = std::min<std::int64_t>(any_size(), dims[axis] + 2);
      pieces.insert(pieces.begin() + rng_.below(static_cast<int>(pieces.size()) + 1),
                    partner(dims));
    }
    x_ = model_.add(ops::Concat{axis}, pieces);
  }
  void pad() {
    ops::Pad op{Dims(rank()), Dims(rank()), rng_.below(2) == 0 ? 0.0F : -1.5F};
    op.before[any_axis()] = rng_.below(4);
    op.after[any_axis()] = rng_.below(35);
    apply(op);
  }
  void resample() {
    ops::AxisMap map{.axis = any_axis(), .size = any_size()};
    const int terms = rng_.between(1, 2);
    for (int term = 0; term < terms * map.size; ++term) {
      map.to.push_back(term / terms);
      map.from.push_back(rng_.below(static_cast<int>(shape()[map.axis])));
      map.weights.push_back(terms == 1 ? 1 : static_cast<float>(rng_.unit()));
    }
    apply(ops::Resample{{map}});
  }

  void function() {
    using enum UnaryFunction;
    x_ =
        model_.unary(rng_.pick(std::array{abs, cos, erf, gelu, gelu_tanh, sigmoid, sin, tanh}), x_);
  }
  void partial_function() {
    using enum UnaryFunction;
    x_ = positive(x_);
    if (rng_.below(2) == 0)
      return apply(ops::Power{rng_.pick(std::array{-2.0F, -0.75F, -0.5F, 0.0F, 2.0F, 3.0F})});
    x_ = model_.unary(rng_.pick(std::array{exp, log, reciprocal, sqrt}), x_);
  }
  void clip() {
    if (rng_.below(4) == 0) return apply(ops::LeakyRelu{0.1F});
    apply(rng_.pick(
        std::array{ops::Clip{}, ops::Clip{0, 0.7F}, ops::Clip{-0.3F, 0.8F}, ops::Clip{0.6F}}));
  }
  void arithmetic() {
    using enum BinaryFunction;
    const BinaryFunction kind =
        rng_.pick(std::array{add, subtract, multiply, divide, maximum, minimum});
    ValueId other = partner(broadcastable());
    if (rng_.below(2) == 0) std::swap(x_, other);
    x_ = model_.binary(kind, x_, kind == divide ? positive(other) : other);
  }
  void select() {
    const ValueId left = model_.input(broadcastable());
    const ValueId test = model_.binary(BinaryFunction::less, left, model_.weights({}));
    x_ = model_.add(ops::Where{}, {test, x_, partner(broadcastable())});
  }
  void reduce() {
    using enum ops::ReduceFunction;
    ops::Reduce op{rng_.pick(std::array{sum, mean, max})};
    const int surely = any_axis();
    for (int axis = 0; axis < rank(); ++axis) {
      if (axis == surely || rng_.below(4) == 0) op.axes.push_back(axis);
    }
    const ValueId whole = x_;
    apply(op);
    if (op.function == sum)
      x_ = model_.binary(BinaryFunction::multiply, x_, model_.constant({}, {0.01F}));
    if (rng_.below(2) == 0) x_ = model_.binary(BinaryFunction::subtract, whole, x_);
  }
  void softmax() { apply(ops::Softmax{any_axis()}); }
  void normalise() {
    constexpr float kEpsilon = 0.01F;  // Keeps rounding from being magnified where all are equal.
    if (rank() > 2 && rng_.below(2) == 0)
      return apply(ops::GroupNorm{any_divisor(shape()[1]), kEpsilon});
    if (rng_.below(2) == 0) return apply(ops::RmsNorm{any_axis(), kEpsilon});
    apply(ops::LayerNorm{any_axis(), kEpsilon});
  }
  void matmul() {
    if (rank() < 2) x_ = model_.reshape(x_, {1, shape()[0]});
    if (rng_.below(2) == 0 && shape().back() < 500) {
      x_ = model_.linear(x_, any_size());
      return;
    }
    Dims dims = shape();
    for (std::int64_t& size : dims) size = rng_.below(3) == 0 ? 1 : size;
    const bool on_the_left = rng_.below(2) == 0;
    dims.end()[-1] = on_the_left ? shape().end()[-2] : rng_.between(1, 40);
    dims.end()[-2] = on_the_left ? rng_.between(1, 40) : shape().back();
    if (volume(dims) > kMostElements) return;
    const ValueId other = partner(dims);
    x_ = model_.add(ops::MatMul{}, {on_the_left ? other : x_, on_the_left ? x_ : other});
    x_ = model_.binary(BinaryFunction::multiply, x_, model_.constant({}, {0.1F}));
  }

  void convolve() {
    const ops::Window window = any_window();
    const std::int64_t channels = shape()[1];
    const std::int64_t groups =
        rng_.pick(std::array<std::int64_t, 3>{1, any_divisor(channels), channels});
    const std::int64_t outputs =
        rng_.below(2) == 0 ? channels : groups * std::max<std::int64_t>(1, any_size() / groups);
    const auto [high, wide] = window.kernel;
    const float scale =
        1 / std::sqrt(static_cast<float>(channels * high * wide) / static_cast<float>(groups));
    const bool transposed = rng_.below(4) == 0 &&
                            window.pads_before[0] + window.pads_after[0] < high &&
                            window.pads_before[1] + window.pads_after[1] < wide;
    std::vector<ValueId> operands{
        x_, model_.weights({transposed ? channels : outputs,
                            (transposed ? outputs : channels) / groups, high, wide},
                           scale)};
    if (rng_.below(2) == 0) operands.push_back(model_.weights({outputs}));
    x_ = transposed ? model_.add(ops::ConvTranspose{window, groups}, operands)
                    : model_.add(ops::Conv{window, groups}, operands);
  }
  void pool() {
    ops::Window window = any_window();
    if (window.dilations != ops::Pair{1, 1}) window = {.kernel = {shape()[2], shape()[3]}};
    if (rng_.below(2) == 0) return apply(ops::MaxPool{window});
    apply(rng_.below(2) == 0 ? ops::AveragePool{window}
                             : ops::AveragePool{window, window.pads_before, window.pads_after});
  }

 private:
  [[nodiscard]] Dims shape() const { return model_.shape(x_); }
  [[nodiscard]] int rank() const { return static_cast<int>(shape().size()); }
  void apply(ops::Any op) { x_ = model_.add(std::move(op), {x_}); }
  int any_axis() { return rng_.below(rank()); }
  std::int64_t any_size() {
    return rng_.pick(std::array{1, 2, 3, 4, 5, 7, 12, 24, 32, 33, 64, 77, 96, 128, 330});
  }
  std::int64_t any_divisor(std::int64_t number) {
    return rng_.pick(divisors(static_cast<int>(number)));
  }

  Dims any_shape(int rank) {
    Dims dims(rank);
    do {
      for (std::int64_t& size : dims) size = any_size();
    } while (volume(dims) > kMostElements);
    return dims;
  }
  Dims factors(std::int64_t number, int count) {
    Dims dims;
    for (; count > 1; --count) number /= dims.emplace_back(any_divisor(number));
    dims.push_back(number);
    return dims;
  }
  Dims any_order() {
    Dims order = identity_permutation(rank());
    for (int axis = 1; axis < rank(); ++axis) std::swap(order[axis], order[rng_.below(axis + 1)]);
    return order;
  }
  ValueId shuffled(ValueId value, const Dims& order) { return model_.transpose(value, order); }
  Dims broadcastable() {
    Dims dims = shape();
    if (rng_.below(3) == 0) return dims;
    for (std::int64_t& size : dims) {
      if (rng_.below(2) == 0) size = size == 1 ? 3 : 1;
    }
    return dims;
  }

  // Another tensor of `dims`: an earlier one, a constant, an input, or one that lies otherwise.
  ValueId partner(const Dims& dims) {
    for (const ValueId earlier : seen_) {
      if (model_.shape(earlier) == dims && rng_.below(2) == 0) return earlier;
    }
    const int kind = rng_.below(4);
    if (kind == 0) return model_.weights(dims);
    if (kind == 1) return model_.input(dims);
    if (kind == 2) return model_.computed(dims);
    const Dims order = any_order();
    Dims stored(dims.size());
    for (std::size_t axis = 0; axis < dims.size(); ++axis) stored[order[axis]] = dims[axis];
    return shuffled(model_.computed(stored), order);
  }
  // Zero and negative only in its padding.
  ValueId positive(ValueId value) {
    const Dims dims = model_.shape(value);
    const ValueId raised = model_.binary(
        BinaryFunction::add, model_.unary(UnaryFunction::sin, value), model_.constant({}, {-2}));
    std::vector<float> lift(volume(dims));
    for (float& amount : lift) amount = 3.5F + static_cast<float>(rng_.unit());
    return model_.binary(BinaryFunction::add, raised, model_.constant(dims, std::move(lift)));
  }

  // Also makes the tensor an image.
  ops::Window any_window() {
    if (rank() != 4 || shape()[1] > 130) {
      const std::int64_t elements = volume(shape());
      std::int64_t channels = any_divisor(elements);
      while (channels > 130) channels = any_divisor(channels);
      const Dims rest = factors(elements / channels, 3);
      x_ = model_.reshape(x_, rng_.below(2) == 0 ? Dims{1, channels, rest[0] * rest[1], rest[2]}
                                                 : Dims{rest[2], channels, rest[0], rest[1]});
    }
    ops::Window window;
    for (const int side : {0, 1}) {
      const int kernel = rng_.pick(std::array{1, 1, 2, 3, 3, 5});
      window.strides[side] = rng_.pick(std::array{1, 1, 2, 3});
      window.dilations[side] = rng_.below(8) == 0 ? 2 : 1;
      window.pads_before[side] = rng_.below(kernel);
      window.pads_after[side] = rng_.below(kernel);
      const std::int64_t room =
          shape()[2 + side] + window.pads_before[side] + window.pads_after[side];
      window.kernel[side] = kernel;
      if ((kernel - 1) * window.dilations[side] >= room) {
        window.kernel[side] = 1;
        window.pads_before[side] = window.pads_after[side] = 0;
      }
    }
    return window;
  }

  LoweredModel model_;
  Rng& rng_;
  ValueId x_ = 0;
  std::vector<ValueId> seen_;
};

const std::vector<Chain::Link> kViews{&Chain::reshape,   &Chain::regroup,   &Chain::transpose,
                                      &Chain::transpose, &Chain::broadcast, &Chain::slice};

// `--gtest_random_seed=N` tries other chains.
void expect_faithful_chains(std::vector<Chain::Link> links, int length, int chains) {
  links.insert(links.end(), kViews.begin(), kViews.end());
  const int first = GTEST_FLAG_GET(random_seed) * chains;
  for (int seed = first; seed < first + chains; ++seed) {
    ASSERT_TRUE(lowers_faithfully(Chain(seed).of(links, length))) << "\nseed " << seed;
  }
}

TEST(AnyShape, Rearrangements) {
  expect_faithful_chains({&Chain::concat, &Chain::pad, &Chain::resample, &Chain::function}, 4, 150);
}

TEST(AnyShape, ElementwiseOpsWithBroadcasting) {
  expect_faithful_chains({&Chain::arithmetic, &Chain::arithmetic, &Chain::partial_function,
                          &Chain::clip, &Chain::select},
                         4, 120);
}

TEST(AnyShape, ReductionsAndProducts) {
  expect_faithful_chains({&Chain::reduce, &Chain::reduce, &Chain::softmax, &Chain::normalise,
                          &Chain::matmul, &Chain::matmul},
                         4, 150);
}

TEST(AnyShape, ConvolutionsAndPools) {
  expect_faithful_chains({&Chain::convolve, &Chain::convolve, &Chain::convolve, &Chain::pool,
                          &Chain::pool, &Chain::clip},
                         3, 150);
}

TEST(AnyShape, EverythingTogether) {
  expect_faithful_chains({&Chain::concat, &Chain::pad, &Chain::resample, &Chain::arithmetic,
                          &Chain::partial_function, &Chain::clip, &Chain::reduce, &Chain::softmax,
                          &Chain::normalise, &Chain::matmul, &Chain::convolve, &Chain::pool},
                         8, 80);
}

}  // namespace
}  // namespace tw::test
