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
  std::string stages;
  bool no_rewrites = false;
  OptionWords words;

  void add_to(Command& command);
  /// The files that these flags name, and the command's other `inputs`.
  [[nodiscard]] OwnFiles files_with(std::vector<std::string> inputs) const;
  /// Throws BadInput.
  [[nodiscard]] CompileOptions options() const;
};

/// Runs `search`, saves what it finds and prints its plan. The stages are dumped even if it fails.
void run_search(const SearchFlags& flags, const Invocation& invocation,
                const std::function<Compiled(const Monitor&)>& search);

}  // namespace tw
