#pragma once

#include <string>
#include <vector>

namespace tw {

struct ToolCommand {
  std::vector<std::string> words;     ///< The program's path, then its arguments.
  std::vector<std::string> settings;  ///< `NAME=value`, added to this process's environment.
  std::string folder;                 ///< Where it runs.
  std::string log;                    ///< The file that takes both its outputs.
};

struct ToolExit {
  int status = 0;
  int signal = 0;  ///< Not 0 if one ended it.
};

/// Runs `command` to its end, through no shell. Throws BadInput if it cannot start.
[[nodiscard]] ToolExit run_command(const ToolCommand& command);

}  // namespace tw
