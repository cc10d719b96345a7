#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/profile/profile.h"
#include "balancer/buffering/notes.h"
#include "compiler/driver/model_source.h"
#include "compiler/driver/options.h"
#include "compiler/driver/timing.h"
#include "cost/epoch_time.h"
#include "netlist/package.h"
#include "support/error.h"

namespace tw {

struct Graph;

/// What the search knew of one op of the netlist.
struct OpNote {
  std::string source_name;            ///< The model's node.
  std::vector<std::string> absorbed;  ///< The names of the ops that were fused into it.
  Streaming streaming;
  int alternatives = -1;  ///< An index into Compiled::alternatives.
};

/// The pace of a netlist before it was rebalanced.
struct Original {
  std::string target;  ///< Its own, if it cannot run on the result's.
  bool on_same_target = true;
  Throughput estimate;
  /// Only if the result is slower than `estimate`; otherwise it could not change which is faster.
  std::optional<Simulation> simulation;

  [[nodiscard]] Throughput quoted() const { return slower_of(estimate, simulation); }
};

/// One run of one of several programs, for which the host waits before it starts the next.
struct ProgramTime {
  std::string name;
  int epochs = 0;
  Cycles estimated;   ///< All its epochs, with their switches.
  Cycles simulated;   ///< The same; 0 if it was not simulated.
  Cycles transfers;   ///< The host's pushes before them, and its reads after.
  Cycles dram_limit;  ///< Reading its constants and caches once, over all channels.

  [[nodiscard]] Cycles total() const { return std::max(estimated, simulated) + transfers; }
};

/// What came of an ErrorBudget.
struct SpentBudget {
  double max_error = 0;
  double error = 0;  ///< Of the worst output, over all the calibration samples.
  std::int64_t samples = 0;
  double samples_per_second_before = 0;  ///< At the precision from which the search started.
  Overrides overrides;                   ///< They give the same netlist with no budget.
};

/// A placed netlist with its tensors, and the reasons for it.
struct Compiled {
  Package package;
  std::shared_ptr<const Graph> host_ops;  ///< Null if the host computes nothing.
  Platform target;
  TargetRequest request;
  std::string target_text;  ///< Of a target that came from a file.
  Policy policy = Policy::optimal;
  int microbatch = 1;

  Estimate estimate;
  std::optional<Simulation> simulation;  ///< A warning says why, if there is none.
  std::optional<Original> original;      ///< Of a rebalanced netlist whose time is defined.
  /// In cycles for each sample, as `estimate.cycles_per_sample` is.
  double work_bound = 0;
  double search_bound = 0;
  /// The model's own, for each sample. A netlist does not tell them from its padding and pickers.
  std::optional<std::int64_t> multiply_adds;
  std::vector<ProgramTime> programs;  ///< Empty if it has one.
  std::vector<BufferNote> buffering;
  std::vector<std::string> cut_reasons;  ///< Why each epoch of the schedule ends where it does.
  std::map<std::string, OpNote> ops;
  std::vector<std::vector<Alternative>> alternatives;
  Problems warnings;
  std::optional<SpentBudget> budget;
  Recipe recipe;  ///< The caller says where the model came from.
  ModelNotes notes;
  Profile profile;

  /// Also of the op's copy on another chip. Null for an op that the search added.
  [[nodiscard]] const OpNote* note_of(const std::string& op) const {
    auto note = ops.find(op);
    if (note == ops.end()) note = ops.find(op.substr(0, op.rfind("_copy")));
    return note != ops.end() ? &note->second : nullptr;
  }
  [[nodiscard]] Throughput quoted() const { return slower_of(estimate, simulation); }
};

}  // namespace tw
