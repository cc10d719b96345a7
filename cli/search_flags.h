#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "compiler/driver/compiled.h"
#include "support/staged_folder.h"

namespace tw {

/// What `compile` and `rebalance` both take.
struct SearchFlags {
  std::string output;
  std::string overrides;
  bool no_rewrites = false;
  OptionWords words;

  void add_to(Command& command);
  /// The files that these flags name, and the command's other `inputs`.
  [[nodiscard]] OwnFiles files_with(std::vector<std::string> inputs) const;
  /// Throws BadInput.
  [[nodiscard]] CompileOptions options() const;
};

/// Saves `compiled` and prints its plan.
void finish_search(const Compiled& compiled, StagedFolder& folder, const SearchFlags& flags,
                   const Invocation& invocation);

}  // namespace tw
