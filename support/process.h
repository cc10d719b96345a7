#pragma once

#include <string>
#include <vector>

#include "support/monitor.h"

namespace tw {

struct ToolCommand {
  std::vector<std::string> words;     ///< The program's path, then its arguments.
  std::vector<std::string> settings;  ///< `NAME=value`, added to this process's environment.
  std::string folder;                 ///< Where it runs.
  std::string log;                    ///< The file that takes both its outputs.
  std::string missing_rule = "backend-missing";
};

struct ToolExit {
  int status = 0;
  int signal = 0;  ///< Not 0 if one ended it.
};

/// Runs `command` to its end, through no shell. Throws BadInput if it cannot start. If `monitor`
/// throws, the program gets SIGTERM and is waited for.
[[nodiscard]] ToolExit run_command(const ToolCommand& command, const Monitor& monitor = {});

}  // namespace tw
