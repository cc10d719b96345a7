#pragma once

#include <string>
#include <unordered_set>

#include "ir/dataflow.h"

namespace tw {

/// Hands out names that no node or output of a Dataflow has.
class NodeNames {
 public:
  explicit NodeNames(const Dataflow& dataflow) {
    for (const Node& node : dataflow.nodes) taken_.insert(node.name);
    for (const Output& output : dataflow.outputs) taken_.insert(output.name);
  }

  std::string claim(const std::string& wanted) {
    std::string name = wanted;
    for (int copy = 1; !taken_.insert(name).second; ++copy)
      name = wanted + '_' + std::to_string(copy);
    return name;
  }

 private:
  std::unordered_set<std::string> taken_;
};

}  // namespace tw
