#pragma once

// The rules that take in a whole netlist. Each group copes with names that do not resolve.

#include "arch/target.h"
#include "cost/runtime.h"
#include "netlist/netlist.h"
#include "netlist/rules/name_index.h"
#include "support/error.h"

namespace tw {

struct RuleContext {
  const Netlist& netlist;
  const NameIndex& names;
  const Platform& target;

  [[nodiscard]] bool has_device(int device) const {
    return device >= 0 && device < static_cast<int>(target.chips.size());
  }
};

/// Names, chips, and where ops sit.
void check_graphs(const RuleContext& context, Problems& problems);
/// Each queue's own fields, and aliases.
void check_queues(const RuleContext& context, Problems& problems);
/// Where queues lie in DRAM and host memory, over their lifetimes. Their sizes must be positive.
void check_memory(const RuleContext& context, Problems& problems);
/// Variables, loops and queue settings.
void check_programs(const RuleContext& context, Problems& problems);

}  // namespace tw
