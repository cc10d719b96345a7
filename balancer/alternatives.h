#pragma once

#include <vector>

#include "arch/units.h"
#include "ir/schedule.h"

namespace tw {

class CandidateTable;
struct MappingProblem;

/// A way in which an op could have run, for explaining the way that it does.
struct Alternative {
  Extent grid;
  Extent mblock;
  Extent ublock;
  Streaming streaming;
  int u_kt = 1;
  bool resident = true;  ///< Its constants stay in L1.
  Cycles pace;
  Bytes l1;
};

struct Alternatives {
  std::vector<int> list_of;                     ///< By NodeId; -1 for a node that is no op.
  std::vector<std::vector<Alternative>> lists;  ///< The fastest on each grid, by cores.
};

[[nodiscard]] Alternatives alternatives_of(const MappingProblem& problem,
                                           const CandidateTable& table);

}  // namespace tw
