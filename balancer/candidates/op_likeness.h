#pragma once

#include <tuple>

#include "balancer/candidates/problem.h"

namespace tw {

/// All of an op that its candidates depend on. It is equal for the same op of two layers: names and
/// the values of constants do not count.
struct OpLikeness {
  OpLikeness(const MappingProblem& problem, NodeId id);

  struct Value {
    TileShape shape;
    DataFormat format = DataFormat::Float16_b;
    bool constant = false;
    std::optional<std::pair<Memory, QueueLayout>> host;
    bool shared = false;  ///< It is a constant of the host's that has other readers.

    std::optional<Blocking> fixed;  ///< Of a constant whose queue another program has blocked.

    bool operator==(const Value&) const = default;
  };

  Value result;
  std::optional<NodeId> only;  ///< For an op that is like no other.
  std::vector<Value> operands;
  Compute op;                                  ///< Without names, and without its producers.
  std::vector<std::pair<Tms, Value>> readers;  ///< Those that restrict how it may be streamed.
  std::vector<std::tuple<bool, Memory, bool>> outputs;

  bool operator==(const OpLikeness&) const = default;
};

}  // namespace tw
