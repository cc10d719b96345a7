#pragma once

#include <map>
#include <optional>
#include <string>

#include "compiler/lowering/draft.h"
#include "compiler/lowering/number_range.h"
#include "compiler/lowering/tiles/tiled.h"
#include "compiler/lowering/weight_pool.h"

namespace tw::lowering {

/// Appends nodes to a Draft, on behalf of one Graph node at a time.
class Builder {
 public:
  explicit Builder(NumberRange range, bool guards_sums = false, WeightPool* pool = nullptr)
      : range_(range), guards_sums_(guards_sums), pool_(pool) {}

  /// Every node that is added from now on gets `care`.
  void begin(std::string name, std::string source, Care care, bool compounds = false);
  /// Unless `mark_main` chose another, the last op since `begin` stands for the Graph node.
  void end();
  void mark_main(const Edge& edge) { main_ = edge.from; }
  /// Records where padding other than zero lies beside the elements of an op's result. In a block
  /// format it could take their exponent.
  void note_padding(const Tiled& result);
  /// No block format for the nodes [first, end).
  void keep_plain(NodeId first, NodeId end);

  /// A queue for `binding`, which shares one with an equal binding unless it holds indices.
  [[nodiscard]] Edge input(HostBinding binding, TileShape shape);
  /// The view that owns a new store, which has the name of `binding`.
  [[nodiscard]] Edge store(HostBinding binding, StateView view, TileShape shape);
  /// Any other view to read a store by.
  [[nodiscard]] Edge view(StateView view, TileShape shape);
  /// Zeros, for the caller to fill and hand to `constant`. Refuses an absurd size.
  [[nodiscard]] Tensor blank(TileShape shape) const;
  [[nodiscard]] Edge constant(Tensor tensor, Role role = Role::coefficient);
  /// One tile that takes the least positive number to 1 or more. With five exponent bits it
  /// saturates, and still does so.
  [[nodiscard]] Edge steepest_slope();
  [[nodiscard]] Edge op(Compute compute, TileShape shape);
  /// As `op`, unless an earlier call has already made the same.
  [[nodiscard]] Edge shared_op(Compute compute, TileShape shape);
  /// `edge` must come straight from an op.
  void output(HostBinding binding, const Edge& edge, std::optional<StateView> view = {});

  /// Refuses a tensor that is far beyond any chip's memory, before anything is allocated for it.
  void check_size(TileShape shape) const;
  /// Likewise for a sparse matrix with that many elements.
  void check_terms(std::int64_t terms) const;
  [[nodiscard]] TileShape shape_of(const Edge& edge) const;
  [[nodiscard]] const NumberRange& range() const { return range_; }
  /// True when long sums would drift, and are to be kept from it: see ops/long_products.h.
  [[nodiscard]] bool guards_sums() const { return guards_sums_; }
  /// True when the drift of this Graph node's sums adds to that of others: see `Foresight`.
  [[nodiscard]] bool compounds() const { return compounds_; }
  [[nodiscard]] const Dataflow& dataflow() const { return draft_.dataflow; }
  [[nodiscard]] Draft take() { return std::move(draft_); }

 private:
  Edge constant_as_it_is(Tensor tensor, Role role);
  Edge add(TileShape shape, std::variant<HostTensor, Compute> what, Role role);
  [[nodiscard]] bool same_operand(const Edge& a, const Edge& b) const;
  [[nodiscard]] bool same_op(const Compute& a, const Compute& b) const;

  NumberRange range_;
  bool guards_sums_;
  WeightPool* pool_;
  Draft draft_;
  std::string name_;
  std::string source_;
  Care care_ = Care::none;
  bool compounds_ = false;
  std::optional<NodeId> main_;
  std::optional<NodeId> last_op_;
  std::multimap<NodeId, NodeId> shared_readers_;
};

}  // namespace tw::lowering
