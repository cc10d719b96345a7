#pragma once

#include <cmath>
#include <map>
#include <optional>
#include <string>

#include "compiler/lowering/draft.h"

namespace tw::lowering {

/// The largest magnitudes that constants take. Masks stay finite, so that zero times one is zero.
struct NumberRange {
  float limit = 0;   ///< A constant beyond this...
  float huge = 0;    ///< ...becomes this.
  float hidden = 0;  ///< Added to padding, so that it loses to any sum of a few huge values.
  float tiny = 0;    ///< The least that is sure not to become zero.

  [[nodiscard]] static NumberRange of(DataFormat format);
  [[nodiscard]] float finite(float value) const {
    return std::abs(value) > limit ? std::copysign(huge, value) : value;
  }
};

/// Appends nodes to a Draft, on behalf of one Graph node at a time.
class Builder {
 public:
  explicit Builder(NumberRange range) : range_(range) {}

  void begin(std::string name, std::string source);
  /// Unless `mark_main` chose another, the last op since `begin` stands for the Graph node.
  void end();
  void mark_main(const Edge& edge) { main_ = edge.from; }
  /// The edge carries small integers, which nothing on the way to it may round.
  void mark_exact(const Edge& edge) { draft_.exact_nodes.push_back(edge.from); }

  /// A queue for `binding`, which shares one with an equal binding unless it holds indices.
  [[nodiscard]] Edge input(HostBinding binding, TileShape shape);
  /// Zeros, for the caller to fill and hand to `constant`. Refuses an absurd size.
  [[nodiscard]] Tensor blank(TileShape shape) const;
  [[nodiscard]] Edge constant(Tensor tensor, Role role = Role::coefficient);
  [[nodiscard]] Edge op(Compute compute, TileShape shape);
  /// As `op`, unless an earlier call has already made the same.
  [[nodiscard]] Edge shared_op(Compute compute, TileShape shape);
  /// `edge` must come straight from an op.
  void output(HostBinding binding, const Edge& edge);

  /// Refuses a tensor that is far beyond any chip's memory, before anything is allocated for it.
  void check_size(TileShape shape) const;
  /// Likewise for a sparse matrix with that many elements.
  void check_terms(std::int64_t terms) const;
  [[nodiscard]] TileShape shape_of(const Edge& edge) const;
  [[nodiscard]] const NumberRange& range() const { return range_; }
  [[nodiscard]] const Dataflow& dataflow() const { return draft_.dataflow; }
  [[nodiscard]] Draft take() { return std::move(draft_); }

 private:
  Edge add(TileShape shape, std::variant<HostTensor, Compute> what, Role role);
  [[nodiscard]] bool same_operand(const Edge& a, const Edge& b) const;
  [[nodiscard]] bool same_op(const Compute& a, const Compute& b) const;

  NumberRange range_;
  Draft draft_;
  std::string name_;
  std::string source_;
  std::optional<NodeId> main_;
  std::optional<NodeId> last_op_;
  std::multimap<NodeId, NodeId> shared_readers_;
};

}  // namespace tw::lowering
