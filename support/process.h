#pragma once

#include <optional>
#include <string>
#include <string_view>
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

/// A running program, started through no shell. If it is still running when this goes, as when a
/// monitor throws, it gets SIGTERM and is waited for.
class ChildProcess {
 public:
  /// Its standard input is a socket, on which it may also answer. Throws BadInput if it cannot
  /// start.
  explicit ChildProcess(ToolCommand command);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  /// Sends a line, and waits for one byte in answer. False if the program has ended instead.
  [[nodiscard]] bool ask(std::string_view line, const Monitor& monitor = {});
  /// Ends its input, and waits for it to end.
  ToolExit finish(const Monitor& monitor = {});

 private:
  bool has_ended();

  ToolCommand command_;
  int id_ = 0;
  int socket_ = -1;
  std::optional<ToolExit> exit_;
};

/// Runs `command` to its end, through no shell. Throws BadInput if it cannot start. If `monitor`
/// throws, the program gets SIGTERM and is waited for.
[[nodiscard]] ToolExit run_command(const ToolCommand& command, const Monitor& monitor = {});

}  // namespace tw
