#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "analysis/executor/supply.h"
#include "netlist/epochs.h"

namespace tw::executor {

/// An index into a Trace.
using ValueId = std::int32_t;
/// Stands for whatever depends on an entry that the host does not have.
inline constexpr ValueId kAbsent = -1;

/// How one tensor comes about.
struct Recipe {
  struct HostEntry {
    const Queue* queue;
    const Supply* supply;
    std::int64_t entry;
  };
  struct Zeros {
    const Queue* queue;
  };
  /// Its inputs are the op's operands and, for a gradient op, the sum so far.
  struct OpResult {
    const EpochOp* op;
  };
  /// Its input, after the TMs that the queue applies on writing.
  struct Written {
    const Queue* queue;
  };
  /// An entry of an aliased ram: t-slice i is slice `slices[i]` of input i.
  struct Resliced {
    const Queue* queue;
    std::vector<int> slices;
  };

  std::variant<HostEntry, Zeros, OpResult, Written, Resliced> what;
  std::vector<ValueId> inputs;
};

/// What running the programs would compute, inputs first, with queues and pointers resolved. It
/// holds no tensor, so that only the recipes behind the wanted outputs need ever be followed.
using Trace = std::vector<Recipe>;

inline ValueId append(Trace& trace, Recipe recipe) {
  trace.push_back(std::move(recipe));
  return static_cast<ValueId>(trace.size() - 1);
}

}  // namespace tw::executor
