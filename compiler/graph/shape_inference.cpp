#include "compiler/graph/shape_inference.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <functional>
#include <utility>

#include "compiler/graph/dims.h"
#include "compiler/graph/graph.h"
#include "compiler/graph/op_schema.h"
#include "support/error.h"

namespace tw {
namespace {

template <class Kind, class... Kinds>
concept OneOf = (std::same_as<Kind, Kinds> || ...);

class ShapeInference {
 public:
  ShapeInference(const ops::Any& op, std::span<const Dims> operands, const std::string& name)
      : op_(op), operands_(operands), name_(name) {}

  [[nodiscard]] Dims result() const {
    return std::visit(
        [this](const auto& op) {
          ops::for_each_field(op, [this](const char* key, const auto& field) {
            if (!in_range(field)) fail(fmt::format("`{}` is out of range", key));
          });
          Dims shape = shape_of(op);
          check_size(shape);
          return shape;
        },
        op_);
  }

 private:
  static bool in_range(std::int64_t value) {
    return value >= -kMaxElements && value <= kMaxElements;
  }
  static bool in_range(float value) { return !std::isnan(value); }
  static bool in_range(double value) { return std::abs(value) <= 0x1p53; }
  static bool in_range(const std::string& /*text*/) { return true; }
  static bool in_range(const ops::AxisMap& map) { return in_range(map.weights); }
  template <std::ranges::range Values>
  static bool in_range(const Values& values) {
    return std::ranges::all_of(values, [](const auto& value) { return in_range(value); });
  }

  [[noreturn]] void fail(std::string_view why) const {
    std::string shapes;
    for (const Dims& shape : operands_)
      shapes += (shapes.empty() ? " of " : ", ") + dims_text(shape);
    throw BadInput(Problem{.rule = "bad-shape",
                           .subject = name_,
                           .message = fmt::format("{}{}: {}", op_name(op_), shapes, why)});
  }
  void require(bool holds, std::string_view why) const {
    if (!holds) fail(why);
  }

  void check_size(const Dims& shape) const {
    if (shape.size() > kMaxRank) fail(fmt::format("the result has over {} axes", kMaxRank));
    std::int64_t elements = 1;
    for (const std::int64_t size : shape) {
      if (size < 1) fail(fmt::format("every size must be positive, unlike {}", dims_text(shape)));
      if (size > kMaxElements / elements) {
        fail(fmt::format("{} has over {} elements", dims_text(shape), kMaxElements));
      }
      elements *= size;
    }
  }

  void expect_operands(std::size_t count) const {
    if (operands_.size() == count) return;
    fail(fmt::format("it takes {} operand{}", count, count == 1 ? "" : "s"));
  }
  [[nodiscard]] const Dims& only_operand() const {
    expect_operands(1);
    return operands_[0];
  }
  void check_axis(std::int64_t axis) const {
    if (axis < 0 || axis >= std::ssize(operands_[0])) fail(fmt::format("it has no axis {}", axis));
  }

  [[nodiscard]] Dims broadcast_operands(std::size_t count) const {
    expect_operands(count);
    std::optional<Dims> shape = Dims{};
    for (const Dims& operand : operands_) {
      shape = broadcast_shape(*shape, operand);
      require(shape.has_value(), "the shapes do not broadcast");
    }
    return *shape;
  }

  template <OneOf<ops::Input, ops::State> Kind>
  [[nodiscard]] Dims shape_of(const Kind& op) const {
    expect_operands(0);
    return op.shape;
  }

  [[nodiscard]] Dims filled(const Dims& shape, std::int64_t given) const {
    expect_operands(0);
    check_size(shape);
    if (given != volume(shape)) {
      fail(fmt::format("{} values do not fill {}", given, dims_text(shape)));
    }
    return shape;
  }
  [[nodiscard]] Dims shape_of(const ops::Constant& op) const {
    return filled(op.shape, op.values ? std::ssize(*op.values) : 0);
  }
  [[nodiscard]] Dims shape_of(const ops::Integers& op) const {
    return filled(op.shape, std::ssize(op.numbers));
  }

  template <OneOf<ops::Unary, ops::Clip, ops::LeakyRelu, ops::Power> Kind>
  [[nodiscard]] Dims shape_of(const Kind& /*op*/) const {
    return only_operand();
  }
  [[nodiscard]] Dims shape_of(const ops::Binary& /*op*/) const { return broadcast_operands(2); }
  [[nodiscard]] Dims shape_of(const ops::Where& /*op*/) const { return broadcast_operands(3); }

  [[nodiscard]] Dims shape_of(const ops::MatMul& /*op*/) const {
    expect_operands(2);
    const Dims& a = operands_[0];
    const Dims& b = operands_[1];
    require(a.size() >= 2 && b.size() >= 2, "each operand needs two axes or more");
    require(a.back() == b.end()[-2], "the inner sizes differ");
    std::optional<Dims> shape = broadcast_shape({a.begin(), a.end() - 2}, {b.begin(), b.end() - 2});
    require(shape.has_value(), "the leading axes do not broadcast");
    shape->insert(shape->end(), {a.end()[-2], b.back()});
    return *shape;
  }

  [[nodiscard]] Dims shape_of(const ops::Reduce& op) const {
    Dims shape = only_operand();
    require(std::ranges::adjacent_find(op.axes, std::greater_equal()) == op.axes.end(),
            "`axes` must ascend");
    for (const std::int64_t axis : op.axes) {
      check_axis(axis);
      shape[axis] = 1;
    }
    return shape;
  }

  template <OneOf<ops::Softmax, ops::LayerNorm, ops::RmsNorm> Kind>
  [[nodiscard]] Dims shape_of(const Kind& op) const {
    const Dims& shape = only_operand();
    check_axis(op.axis);
    return shape;
  }

  [[nodiscard]] Dims shape_of(const ops::GroupNorm& op) const {
    const Dims& shape = only_operand();
    check_axis(1);
    require(op.groups > 0 && shape[1] % op.groups == 0, "`groups` must divide the channels");
    return shape;
  }

  /// The input's shape, once it and the window are known to be sound.
  [[nodiscard]] const Dims& image(const ops::Window& window) const {
    require(operands_[0].size() == 4, "the input must be [N, C, H, W]");
    for (const ops::Pair& pair : {window.kernel, window.strides, window.dilations}) {
      require(std::ranges::min(pair) > 0, "`kernel`, `strides` and `dilations` must be positive");
    }
    return operands_[0];
  }
  static std::int64_t reach(const ops::Window& window, int side) {
    return ((window.kernel[side] - 1) * window.dilations[side]) + 1;
  }
  [[nodiscard]] Dims slide(const ops::Window& window) const {
    Dims shape = image(window);
    for (const int side : {0, 1}) {
      require(window.pads_before[side] >= 0 && window.pads_after[side] >= 0, "a pad is negative");
      const std::int64_t padded =
          shape[2 + side] + window.pads_before[side] + window.pads_after[side];
      require(padded >= reach(window, side), "the kernel is larger than the padded input");
      shape[2 + side] = ((padded - reach(window, side)) / window.strides[side]) + 1;
    }
    return shape;
  }

  [[nodiscard]] const Dims& weights(const ops::Window& window, std::int64_t groups) const {
    require(operands_.size() == 2 || operands_.size() == 3, "it takes 2 or 3 operands");
    const Dims& shape = operands_[1];
    require(shape.size() == 4 && ops::Pair{shape[2], shape[3]} == window.kernel,
            "the weights need four axes, of which the last two are `kernel`");
    require(groups > 0 && shape[0] % groups == 0, "`groups` must divide the weights' first axis");
    return shape;
  }
  void check_bias(std::int64_t channels) const {
    require(operands_.size() == 2 || operands_[2] == Dims{channels},
            "the bias needs one value for each output channel");
  }

  [[nodiscard]] Dims shape_of(const ops::Conv& op) const {
    const Dims& filters = weights(op.window, op.groups);
    Dims shape = slide(op.window);
    require(shape[1] == filters[1] * op.groups, "the weights are for another number of channels");
    shape[1] = filters[0];
    check_bias(shape[1]);
    return shape;
  }

  [[nodiscard]] Dims shape_of(const ops::ConvTranspose& op) const {
    const ops::Window& window = op.window;
    const Dims& filters = weights(window, op.groups);
    Dims shape = image(window);
    require(shape[1] == filters[0], "the weights are for another number of channels");
    shape[1] = filters[1] * op.groups;
    check_bias(shape[1]);
    for (const int side : {0, 1}) {
      shape[2 + side] = ((shape[2 + side] - 1) * window.strides[side]) + reach(window, side) -
                        window.pads_before[side] - window.pads_after[side];
    }
    return shape;
  }

  [[nodiscard]] Dims shape_of(const ops::MaxPool& op) const {
    expect_operands(1);
    return slide(op.window);
  }

  [[nodiscard]] Dims shape_of(const ops::AveragePool& op) const {
    expect_operands(1);
    require(std::ranges::min(op.counted_before) >= 0 && std::ranges::min(op.counted_after) >= 0,
            "the counted padding is negative");
    return slide(op.window);
  }

  [[nodiscard]] Dims shape_of(const ops::Resample& op) const {
    Dims shape = only_operand();
    const auto within = [](const Dims& positions, std::int64_t size) {
      return std::ranges::all_of(positions, [size](auto at) { return at >= 0 && at < size; });
    };
    std::int64_t previous = -1;
    for (const ops::AxisMap& map : op.maps) {
      check_axis(map.axis);
      require(std::exchange(previous, map.axis) < map.axis, "the maps' axes must ascend");
      require(map.to.size() == map.from.size() && map.to.size() == map.weights.size(),
              "`to`, `from` and `weights` differ in length");
      require(within(map.to, map.size) && within(map.from, shape[map.axis]),
              "a position lies outside its axis");
      shape[map.axis] = map.size;
      check_size(shape);
    }
    return shape;
  }

  [[nodiscard]] Dims shape_of(const ops::Reshape& op) const {
    check_size(op.shape);
    if (volume(op.shape) != volume(only_operand())) {
      fail(fmt::format("{} has another number of elements", dims_text(op.shape)));
    }
    return op.shape;
  }

  [[nodiscard]] Dims shape_of(const ops::Transpose& op) const {
    const Dims& shape = only_operand();
    if (!std::ranges::is_permutation(op.permutation, identity_permutation(shape.size()))) {
      fail(fmt::format("{} does not name each axis once", dims_text(op.permutation)));
    }
    return permuted(shape, op.permutation);
  }

  [[nodiscard]] Dims shape_of(const ops::Broadcast& op) const {
    if (broadcast_shape(only_operand(), op.shape) != op.shape) {
      fail(fmt::format("it does not repeat to {}", dims_text(op.shape)));
    }
    return op.shape;
  }

  [[nodiscard]] Dims shape_of(const ops::Slice& op) const {
    Dims shape = only_operand();
    check_axis(op.axis);
    require(op.step != 0, "`step` is zero");
    const std::int64_t last = op.start + ((op.count - 1) * op.step);
    require(std::min(op.start, last) >= 0 && std::max(op.start, last) < shape[op.axis],
            "the slice leaves its axis");
    shape[op.axis] = op.count;
    return shape;
  }

  [[nodiscard]] Dims shape_of(const ops::Concat& op) const {
    require(!operands_.empty(), "it takes an operand or more");
    check_axis(op.axis);
    Dims shape = operands_[0];
    for (Dims piece : operands_.subspan(1)) {
      require(piece.size() == shape.size(), "the ranks differ");
      piece[op.axis] = shape[op.axis] += piece[op.axis];
      require(piece == shape, "the other axes differ");
    }
    return shape;
  }

  [[nodiscard]] Dims shape_of(const ops::Pad& op) const {
    Dims shape = only_operand();
    require(op.before.size() == shape.size() && op.after.size() == shape.size(),
            "`before` and `after` need an amount for each axis");
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      require(op.before[axis] >= 0 && op.after[axis] >= 0, "an amount is negative");
      shape[axis] += op.before[axis] + op.after[axis];
    }
    return shape;
  }

  [[nodiscard]] Dims shape_of(const ops::Embedding& /*op*/) const {
    expect_operands(2);
    check_axis(0);
    Dims shape = operands_[1];
    shape.insert(shape.end(), operands_[0].begin() + 1, operands_[0].end());
    return shape;
  }

  [[nodiscard]] Dims shape_of(const ops::Cache& op) const {
    require(!operands_.empty() && operands_[0].size() == 4, "its rows need four axes");
    Dims shape = operands_[0];
    require(shape[1] == 1 || shape[1] == ops::kBlockPositions, "it takes 1 or 32 positions");
    expect_operands(shape[1] == 1 ? 4 : 2);
    require(volume(operands_[1]) == 1, "the block's number must be one element");
    for (const Dims& factor : operands_.subspan(2)) {
      require(factor == Dims{ops::kBlockPositions, shape[2], shape[3]},
              "`keep` and `put` need the shape of one row's block");
    }
    require(!op.store.empty(), "`store` is empty");
    require(op.blocks > 0 && op.blocks <= kMaxElements / ops::kBlockPositions,
            "`blocks` is out of range");
    shape[1] = op.blocks * ops::kBlockPositions;
    return shape;
  }

  [[nodiscard]] Dims shape_of(const ops::Attention& op) const {
    expect_operands(4);
    for (const Dims& operand : operands_.first(3))
      require(operand.size() == 4, "queries, keys and values need four axes");
    const Dims& queries = operands_[0];
    const Dims& keys = operands_[1];
    const Dims& values = operands_[2];
    require(keys[0] == queries[0] && keys[3] == queries[3] && queries[2] % keys[2] == 0,
            "the keys do not suit the queries");
    require(std::equal(keys.begin(), keys.end() - 1, values.begin()),
            "the values do not suit the keys");
    require(operands_[3] == Dims{queries[0], queries[1], keys[1]},
            "the mask needs an element for each query and key");
    require(op.softcap >= 0 && std::isfinite(op.softcap), "`softcap` is out of range");
    return {queries[0], queries[1], queries[2], values[3]};
  }

  [[nodiscard]] Dims shape_of(const ops::PartialArgMax& op) const {
    const Dims& shape = only_operand();
    require(shape.size() == 2, "it needs two axes");
    constexpr std::int64_t kLanes = ops::PartialArgMax::kLanes;
    require(op.length > 0 && op.length % kLanes == 0 &&
                op.length <= kLanes * ops::PartialArgMax::kLongestLane,
            "`length` must be a multiple of 32, up to 8192");
    return {shape[0], ((shape[1] - 1) / op.length) + 1, kLanes + 1};
  }

  [[nodiscard]] static Dims shape_of(const ops::Unsupported& op) { return op.shape; }

  const ops::Any& op_;
  std::span<const Dims> operands_;
  const std::string& name_;
};

}  // namespace

Dims infer_shape(const ops::Any& op, std::span<const Dims> operands, const std::string& name) {
  return ShapeInference(op, operands, name).result();
}

}  // namespace tw
