#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "arch/target.h"
#include "support/monitor.h"

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's own name.
class App;
}

namespace tw {

/// Turns a model file that is not graph JSON into graph JSON inside `folder`, and returns that
/// file's path. `shapes` holds the values of `--shape`. Only the Python package has one.
using ModelImporter = std::function<std::string(
    const std::string& model, const std::vector<std::string>& shapes, const std::string& folder)>;

/// What every command is given.
struct Invocation {
  bool json = false;   ///< Print one JSON value and nothing else on standard output.
  std::string target;  ///< Empty when `--target` was not given.
  TargetOptions target_options;
  Monitor monitor;
  ModelImporter importer;
};

/// Declares a subcommand's arguments. It hides CLI11, whose header is slow to compile. Bound
/// variables must live until the action has run.
class Command {
 public:
  using Action = std::function<int(const Invocation&)>;

  Command(CLI::App& app, Action& action) : app_(&app), action_(&action) {}

  Command& positional(const std::string& name, std::string& value, const std::string& help);
  Command& positional(const std::string& name, std::vector<std::string>& values,
                      const std::string& help);
  Command& required(const std::string& flags, std::string& value, const std::string& help);
  Command& option(const std::string& flags, std::string& value, const std::string& help);
  Command& option(const std::string& flags, std::optional<std::int64_t>& value,
                  const std::string& help);
  Command& repeated(const std::string& flags, std::vector<std::string>& values,
                    const std::string& help);
  Command& flag(const std::string& flags, bool& value, const std::string& help);
  /// `action` returns the exit code, or throws Refusal or BadInput.
  void run(Action action);

 private:
  CLI::App* app_;
  Action* action_;
};

/// Adds a subcommand, which already takes `--json`, `--target` and the options that adjust a
/// target.
using AddCommand = std::function<Command(const std::string& name, const std::string& summary)>;

}  // namespace tw
