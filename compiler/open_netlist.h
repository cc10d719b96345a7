#pragma once

#include <cstdint>
#include <string>

#include "arch/target.h"
#include "cost/runtime.h"
#include "ir/ops/sparse_encoding.h"
#include "netlist/netlist.h"
#include "support/error.h"
#include "support/monitor.h"

namespace tw {

/// What a command asks of a netlist. A broken rule stops it only if it spoils that answer.
enum class Question : std::uint8_t {
  text,    ///< What it says. No rule is checked.
  values,  ///< What it computes.
  timing,  ///< Also where its tiles travel, and when.
};

struct OpenedNetlist {
  std::string file;  ///< The netlist's own file, also when a folder was named.
  Netlist netlist;
  Platform target;
  Problems warnings;
};

/// Opens a netlist or a compiled folder. `target` and `options` are the user's; with an empty
/// `target`, a folder's own is used, and a bare netlist gets whole chips of the architecture that
/// it names. Throws BadInput, or Refusal with every broken rule that spoils the answer.
[[nodiscard]] OpenedNetlist open_netlist(const std::string& path, Question question,
                                         const std::string& target = {},
                                         const TargetOptions& options = {},
                                         const Monitor& monitor = {});

/// Returns the broken rules that leave `question` answerable, and throws the others as a Refusal.
[[nodiscard]] Problems warnings_for(const Netlist& netlist, const Platform& target,
                                    Question question, const std::string& file,
                                    const Monitor& monitor = {});

}  // namespace tw
