#pragma once

#include <map>
#include <string>
#include <vector>

#include "balancer/buffering/notes.h"
#include "compiler/driver/options.h"
#include "netlist/cost/estimate.h"
#include "netlist/package.h"
#include "support/error.h"

namespace tw {

/// What the search knew of one op of the netlist.
struct OpNote {
  std::string source_name;            ///< The model's node.
  std::vector<std::string> absorbed;  ///< The names of the ops that were fused into it.
  Streaming streaming;
  int alternatives = -1;  ///< An index into Compiled::alternatives.
};

/// A placed netlist with its tensors, and the reasons for it.
struct Compiled {
  Package package;
  Target target;
  TargetRequest request;
  std::string target_text;  ///< Of a target that came from a file.
  Policy policy = Policy::optimal;
  int microbatch = 1;

  Estimate estimate;
  SparseLoads sparse_loads;
  /// In cycles for each sample, as `estimate.cycles_per_sample` is.
  double work_bound = 0;
  double search_bound = 0;
  std::vector<BufferNote> buffering;
  std::vector<std::string> cut_reasons;  ///< Why each epoch of the schedule ends where it does.
  std::map<std::string, OpNote> ops;
  std::vector<std::vector<Alternative>> alternatives;
  Problems warnings;
};

}  // namespace tw
