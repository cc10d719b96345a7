#include "compiler/lowering/ops/concat.h"

#include <algorithm>
#include <utility>

#include "compiler/lowering/arrange.h"
#include "compiler/lowering/tiles/relayout.h"

namespace tw::lowering {
namespace {

struct Stretch {
  Edge edge;
  TileRange range;
};

Edge spliced(Builder& builder, std::vector<Stretch> stretches, Axis along) {
  constexpr std::size_t kMostOperands = 8;
  while (stretches.size() > 1) {
    std::vector<Stretch> groups;
    for (std::size_t first = 0; first < stretches.size(); first += kMostOperands) {
      const auto group =
          std::span(stretches).subspan(first, std::min(kMostOperands, stretches.size() - first));
      if (group.size() == 1) {
        groups.push_back(group.front());
        continue;
      }
      Compute splice{.kind = chip::Splice{along}};
      int length = 0;
      for (const auto& [edge, range] : group) {
        splice.operands.push_back(edge);
        splice.kind.get<chip::Splice>().ranges.push_back({range.begin, range.length()});
        length += range.length();
      }
      const TileShape shape = with_tiles(builder.shape_of(group.front().edge), along, length);
      groups.push_back({builder.op(std::move(splice), shape), {0, length}});
    }
    stretches = std::move(groups);
  }
  return stretches.front().edge;
}

// What all pieces have in common: how the other axes lie, and the direction of the joined one.
class Frame {
 public:
  Frame(Builder& builder, const std::vector<Value>& pieces, std::int64_t axis) : axis_(axis) {
    const Value& model = *std::ranges::max_element(pieces, {}, [axis](const Value& piece) {
      return std::tuple{piece.values() == nullptr, piece.on_chip() != nullptr, piece.shape[axis]};
    });
    view_ =
        with_straight_axis(builder, {model.shape, settled_one_to_one(builder, model).tensor}, axis);
    along_ = main_direction(view_.axes[axis]);
    alone_ = count(view_.axes[axis], along_) == count(view_.tensor.tiling.digits, along_);
    std::int64_t longest = 0;
    for (const Value& piece : pieces) longest = std::max(longest, piece.shape[axis]);
    if (longest > model.shape[axis] || alone_) {
      view_.axes[axis] = {Digit::strided(along_, longest)};
      Dims shape = model.shape;
      shape[axis] = longest;
      view_.tensor.tiling = packed(view_.rejoined().tiling, along_);
      view_.axes = *by_axis(view_.tensor.tiling.digits, shape);
    }
  }

  [[nodiscard]] Axis along() const { return along_; }

  // The tiling for one piece, by axis.
  [[nodiscard]] Aligned tiling_for(const Value& piece) const {
    Aligned own = view_;
    Tiling& tiling = own.tensor.tiling;
    if (const std::optional<Digits> digits = own_digits(piece)) {
      own.axes[axis_] = *digits;
      tiling.origin[along_] = piece.on_chip()->tiling.origin[along_];
      tiling.shape = with_tiles(tiling.shape, along_, piece.on_chip()->tiling.shape.along(along_));
    } else {
      Offsets offsets = weighted_offsets(view_.axes[axis_], {{1, 1, 1}});
      offsets.resize(piece.shape[axis_]);
      own.axes[axis_] = merged({{along_, std::move(offsets)}});
      if (alone_) tiling = packed(own.rejoined().tiling, along_);
    }
    own.tensor = own.rejoined();
    return own;
  }

  // `digit` places the joined axis from `origin`, in a result of `shape`.
  [[nodiscard]] Tiling result(Digit digit, int origin, TileShape shape) const {
    Aligned whole = view_;
    whole.axes[axis_] = {std::move(digit)};
    whole.tensor.tiling.origin[along_] = origin;
    whole.tensor.tiling.shape = shape;
    return whole.rejoined().tiling;
  }

 private:
  // A piece that has the direction to its joined axis alone may keep its gaps.
  [[nodiscard]] std::optional<Digits> own_digits(const Value& piece) const {
    if (!alone_ || piece.on_chip() == nullptr) return std::nullopt;
    const Digits& digits = piece.on_chip()->tiling.digits;
    const std::optional<std::vector<Digits>> axes = by_axis(digits, piece.shape);
    const std::int64_t size = piece.shape[axis_];
    if (!axes || count((*axes)[axis_], along_) != size || count(digits, along_) != size)
      return std::nullopt;
    return (*axes)[axis_];
  }

  std::int64_t axis_;
  Aligned view_;
  Axis along_ = Axis::z;
  bool alone_ = false;
};

}  // namespace

Value concat(Builder& builder, const std::vector<Value>& pieces, std::int64_t axis) {
  if (pieces.size() == 1) return pieces.front();
  const Frame frame(builder, pieces, axis);
  const Axis along = frame.along();
  std::vector<Stretch> stretches;
  Digit digit{.axis = along};
  PerAxis<bool> zeroed = kZeroed;
  int tiles = 0;
  for (const Value& piece : pieces) {
    const Aligned own = frame.tiling_for(piece);
    const Tiled tensor = placed(builder, piece, own.tensor.tiling);
    const TileRange range = occupied_tiles(tensor.tiling, along);
    const int start = ((tiles - range.begin) * tile_span(along)) + tensor.tiling.origin[along];
    for (const int offset : weighted_offsets(own.axes[axis], {{1, 1, 1}}))
      digit.offsets.push_back(start + offset);
    for (const Axis side : {Axis::r, Axis::c}) zeroed[side] = zeroed[side] && tensor.is_clean(side);
    stretches.push_back({tensor.edge, range});
    tiles += range.length();
  }
  const int origin = digit.offsets.front();
  for (int& offset : digit.offsets) offset -= origin;
  Dims shape = pieces.front().shape;
  shape[axis] = digit.size();

  const Edge edge = spliced(builder, std::move(stretches), along);
  Tiled result{edge, frame.result(std::move(digit), origin, builder.shape_of(edge)), zeroed};
  builder.note_padding(result);
  // Gaps between rows would stay with every later matmul, and every attention would close them.
  if (along == Axis::r) result = relayout(builder, result, packed(result.tiling, Axis::r));
  return {std::move(shape), std::move(result)};
}

}  // namespace tw::lowering
