#pragma once

#include <map>
#include <vector>

#include "netlist/rules/netlist_rules.h"
#include "netlist/rules/variables.h"

namespace tw {

/// What one graph does with one queue.
struct QueueUse {
  const Queue* queue = nullptr;
  const Op* reader = nullptr;  ///< One of them.
  const Op* writer = nullptr;
  bool feeds_flat_reader = false;  ///< An embedding or a tilizer reads it.
};
/// By the queue's name.
using QueueUses = std::map<std::string_view, QueueUse>;

[[nodiscard]] std::map<const OpGraph*, QueueUses> queue_uses(const RuleContext& context);

/// The rules on the queue settings of one `execute` of `graph`.
void check_settings(const Execute& execute, SourceLine line, const OpGraph& graph,
                    const QueueUses& uses, const Variables& variables, Problems& problems);

}  // namespace tw
