#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "ir/host_interface.h"

namespace tw {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

}  // namespace tw

/// The ops of a Graph. Each has one result. Every value is a real number: integers stand for
/// themselves, and truth values are 0 and 1. Axes count from 0 and are never negative.
namespace tw::ops {

/// One of the model's inputs, which has its node's name.
struct Input {
  Dims shape;
  std::string dtype = "float32";  ///< numpy's name for it.
  bool operator==(const Input&) const = default;
};

/// Row-major values, which may be infinite: masks often are.
struct Constant {
  Dims shape;
  std::shared_ptr<const std::vector<float>> values;
  bool operator==(const Constant& other) const {
    return shape == other.shape && (values == other.values || *values == *other.values);
  }
};

/// A constant of integers that float32 would round. The host's ops take them exactly, up to 2^53.
struct Integers {
  Dims shape;
  std::vector<double> numbers;  ///< Row-major.
  bool operator==(const Integers&) const = default;
};

enum class UnaryFunction : std::uint8_t {
  abs,
  cos,
  erf,
  exp,
  gelu,
  gelu_tanh,  ///< The approximation through tanh.
  log,
  reciprocal,
  sigmoid,
  sin,
  sqrt,
  tanh,
};
struct Unary {
  UnaryFunction function = UnaryFunction::abs;
  bool operator==(const Unary&) const = default;
};

/// `min(max(x, low), high)`. The default is ReLU.
struct Clip {
  float low = 0;
  float high = std::numeric_limits<float>::infinity();
  bool operator==(const Clip&) const = default;
};

struct LeakyRelu {
  float slope = 0;
  bool operator==(const LeakyRelu&) const = default;
};

struct Power {
  float exponent = 1;
  bool operator==(const Power&) const = default;
};

enum class BinaryFunction : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  maximum,
  minimum,
  equal,
  less,
  less_equal,
  quotient,  ///< Of integers, rounded towards zero.
};
/// Operands broadcast as in numpy.
struct Binary {
  BinaryFunction function = BinaryFunction::add;
  bool operator==(const Binary&) const = default;
};

/// Operands: a condition of 0 and 1, the value where it holds, the value elsewhere. All broadcast.
struct Where {
  bool operator==(const Where&) const = default;
};

/// `[..., M, K] × [..., K, N]`. Both have at least two axes, and the leading ones broadcast. A bias
/// is an add that follows.
struct MatMul {
  bool operator==(const MatMul&) const = default;
};

enum class ReduceFunction : std::uint8_t { sum, mean, max };
/// The reduced axes stay, with size 1.
struct Reduce {
  ReduceFunction function = ReduceFunction::sum;
  Dims axes;  ///< Ascending.
  bool operator==(const Reduce&) const = default;
};

struct Softmax {
  std::int64_t axis = 0;
  bool operator==(const Softmax&) const = default;
};

/// `(x - mean) / sqrt(variance + epsilon)` over `axis` and every later axis. For all three norms, a
/// scale and a shift are a multiply and an add that follow.
struct LayerNorm {
  std::int64_t axis = 0;
  float epsilon = 1e-5F;
  bool operator==(const LayerNorm&) const = default;
};

/// `x / sqrt(mean(x²) + epsilon)` over `axis` and every later axis.
struct RmsNorm {
  std::int64_t axis = 0;
  float epsilon = 1e-5F;
  bool operator==(const RmsNorm&) const = default;
};

/// Normalises `[N, C, ...]` over each of `groups` runs of channels and all later axes. Instance
/// normalisation has C groups.
struct GroupNorm {
  std::int64_t groups = 1;
  float epsilon = 1e-5F;
  bool operator==(const GroupNorm&) const = default;
};

/// Height, then width.
using Pair = std::array<std::int64_t, 2>;

/// How a kernel slides over the last two axes of `[N, C, H, W]`. A 1-D op has H = 1.
struct Window {
  Pair kernel{1, 1};
  Pair strides{1, 1};
  Pair dilations{1, 1};
  Pair pads_before{0, 0};
  Pair pads_after{0, 0};
  bool operator==(const Window&) const = default;
};

/// Operands: `[N, C, H, W]`, weights `[M, C / groups, kH, kW]`, and perhaps a bias `[M]`. Output
/// position o and tap k read input `o * stride + k * dilation - pad_before`.
struct Conv {
  Window window;
  std::int64_t groups = 1;
  bool operator==(const Conv&) const = default;
};

/// Operands: `[N, C, H, W]`, weights `[C, M / groups, kH, kW]`, and perhaps a bias `[M]`. Input
/// position i and tap k add to output `i * stride + k * dilation - pad_before`. Pads crop the
/// result; a negative one extends it.
struct ConvTranspose {
  Window window;
  std::int64_t groups = 1;
  bool operator==(const ConvTranspose&) const = default;
};

/// Padding never wins. Rounding the size up is a larger `pads_after`.
struct MaxPool {
  Window window;
  bool operator==(const MaxPool&) const = default;
};

/// Each window's sum over the number of its taps that fall on the input or on counted padding.
struct AveragePool {
  Window window;
  Pair counted_before{0, 0};  ///< How much of the padding, from the input outwards, counts.
  Pair counted_after{0, 0};
  bool operator==(const AveragePool&) const = default;
};

/// A linear map along one axis: `result[to[i]] += weights[i] * x[from[i]]`.
struct AxisMap {
  std::int64_t axis = 0;
  std::int64_t size = 1;  ///< Of the result's axis.
  Dims to;
  Dims from;
  std::vector<float> weights;
  bool operator==(const AxisMap&) const = default;
};

/// Applies a map along each of some axes: resizing, padding by reflection, a gather at constant
/// indices, a running sum.
struct Resample {
  std::vector<AxisMap> maps;  ///< By ascending axis.
  bool operator==(const Resample&) const = default;
};

struct Reshape {
  Dims shape;
  bool operator==(const Reshape&) const = default;
};

/// Axis i of the result is axis `permutation[i]` of the operand.
struct Transpose {
  Dims permutation;
  bool operator==(const Transpose&) const = default;
};

/// Repeats the operand to `shape`, as in numpy.
struct Broadcast {
  Dims shape;
  bool operator==(const Broadcast&) const = default;
};

/// Positions `start + i * step` of `axis`, for i below `count`. The step may be negative.
struct Slice {
  std::int64_t axis = 0;
  std::int64_t start = 0;
  std::int64_t count = 1;
  std::int64_t step = 1;
  bool operator==(const Slice&) const = default;
};

struct Concat {
  std::int64_t axis = 0;
  bool operator==(const Concat&) const = default;
};

/// Surrounds the operand with `value`. There is an amount for each axis, and none is negative.
struct Pad {
  Dims before;
  Dims after;
  float value = 0;
  bool operator==(const Pad&) const = default;
};

/// Operands: a table `[rows, ...]` and indices of any shape. The result has the indices' axes, then
/// the table's later ones. A negative index counts from the end.
struct Embedding {
  bool operator==(const Embedding&) const = default;
};

/// What the output `next` was in the call before, or zeros at first. That output stays on the chip.
struct State {
  Dims shape;
  std::string dtype = "float32";
  std::string next;
  bool operator==(const State&) const = default;
};

/// The positions in one block of a Cache.
inline constexpr std::int64_t kBlockPositions = 32;

/// `[B, blocks * 32, heads, size]`, which stays on the chip under the name `store`, after this call
/// has written one block of it.
///
/// Operands: `rows`, and an input that holds the block's number. Rows `[B, 32, heads, size]`
/// replace the block. Rows `[B, 1, heads, size]` come with `keep` and `put`, both `[32, heads,
/// size]`, and the block becomes `block * keep + rows * put`.
struct Cache {
  std::string store;
  std::int64_t blocks = 1;
  bool operator==(const Cache&) const = default;
};

/// `softmax(queries × keysᵀ + mask) × values` for each head. Operands: queries `[B, T, H, d]`, keys
/// `[B, S, G, d]`, values `[B, S, G, e]` and a mask `[B, T, S]`; the result is `[B, T, H, e]`. Each
/// run of H / G heads shares one head of keys and values.
struct Attention {
  float softcap = 0;  ///< Unless it is 0, a score s first becomes `softcap * tanh(s / softcap)`.
  bool operator==(const Attention&) const = default;
};

/// Cuts each row of `[R, N]` into runs of `length`, and finds where each run's greatest lies, in
/// numbers that the chip holds exactly. The result is `[R, runs, 33]`.
///
/// Element `32 * i + lane` of a run is in that lane. For each of the 32 lanes the result has
/// `256 - i` of the first element that equals the greatest, or 0. The greatest itself follows.
struct PartialArgMax {
  static constexpr std::int64_t kLanes = 32;
  static constexpr std::int64_t kLongestLane = 256;
  std::int64_t length = kLanes;  ///< A multiple of 32, up to 8,192.
  bool operator==(const PartialArgMax&) const = default;
};

/// Holds the place of what an importer could not express, so that one refusal can list it together
/// with what lowering cannot do. Its operands are those that are not constant.
struct Unsupported {
  std::string type;    ///< As the model names the op.
  std::string reason;  ///< A whole message, with the op's type and shapes.
  Dims shape;
  bool operator==(const Unsupported&) const = default;
};

using Any =
    std::variant<Input, Constant, Unary, Clip, LeakyRelu, Power, Binary, Where, MatMul, Reduce,
                 Softmax, LayerNorm, RmsNorm, GroupNorm, Conv, ConvTranspose, MaxPool, AveragePool,
                 Resample, Reshape, Transpose, Broadcast, Slice, Concat, Pad, Embedding, Integers,
                 Unsupported, State, Cache, Attention, PartialArgMax>;

}  // namespace tw::ops
