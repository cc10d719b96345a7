#pragma once

#include <string>
#include <vector>

#include "arch/target.h"
#include "balancer/rewrites/node_names.h"
#include "cost/runtime.h"

namespace tw {

/// The part of a core's L1 that resident weights can count on.
[[nodiscard]] Bytes room_for_weights(const Platform& target);

/// An op that moves or adds up results of `like`, at its precision.
[[nodiscard]] Compute copy_like(const Node& like, ChipOp kind, std::vector<Edge> operands);

/// A NOP on `edge` that computes as `like` does.
[[nodiscard]] Node nop_on(const Dataflow& dataflow, Edge edge, const Compute& like,
                          std::string name);

/// Has the ops among `readers` take `replacement`, and then apply their own TMs.
void read_instead(Dataflow& dataflow, const Readers& readers, const Edge& replacement);

/// A Dataflow to which the pieces of its ops are being added.
class Pieces {
 public:
  Pieces(Dataflow whole, int microbatch);

  NodeId add(Node node, const std::string& suffix);
  /// Adds a range of the tile rows or columns of `constant`, for `reader`.
  NodeId add_constant_part(NodeId constant, Axis axis, SpliceRange range, const Node& reader,
                           const std::string& suffix);

  Dataflow dataflow;

 private:
  NodeNames names_;
  bool hoists_;
};

/// False when a reader unpads. That must stay first on its edge, so `read_instead` can put no TM
/// ahead of it.
[[nodiscard]] bool may_read_instead(const Dataflow& dataflow, const Readers& readers);

}  // namespace tw
