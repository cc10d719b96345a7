#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "netlist/netlist.h"

namespace tw {

/// Finds the parts of a netlist by name. Of two with one name it knows the first.
class NameIndex {
 public:
  explicit NameIndex(const Netlist& netlist);

  // Null for a name that is not there.
  [[nodiscard]] const Queue* queue(std::string_view name) const;
  [[nodiscard]] const Op* op(std::string_view name) const;
  [[nodiscard]] const OpGraph* graph(std::string_view name) const;
  [[nodiscard]] const OpGraph* graph_of_op(std::string_view name) const;

  /// The op that writes `queue`, or null.
  [[nodiscard]] const Op* writer(const Queue& queue) const;
  /// Whether `queue` holds plain rows because its writer untilizes.
  [[nodiscard]] bool is_untilized(const Queue& queue) const;

 private:
  template <class Part>
  using Table = std::unordered_map<std::string_view, const Part*>;

  Table<Queue> queues_;
  Table<Op> ops_;
  Table<OpGraph> graphs_;
  Table<OpGraph> graphs_of_ops_;
};

}  // namespace tw
