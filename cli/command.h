#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "arch/target.h"
#include "cli/own_files.h"
#include "compiler/decoder/token_model.h"
#include "compiler/driver/model_source.h"
#include "support/monitor.h"

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's own name.
class App;
}

namespace tw {

struct ImportedModel {
  TokenModel model;                     ///< Unless it is a decoder, only its graph.
  std::vector<std::string> data_files;  ///< Those beside the model that hold its tensors.
};

/// Reads a model that is not graph JSON. Only the Python package has one.
using ModelImporter = std::function<ImportedModel(const ModelSource&)>;

/// What every command is given.
struct Invocation {
  bool json = false;   ///< Print one JSON value and nothing else on standard output.
  std::string target;  ///< Empty when `--target` was not given.
  TargetOptions target_options;
  Monitor monitor;
  ModelImporter importer;
  std::string python;  ///< In which `--device` looks for ttnn, unless it is told another.
};

/// Declares a subcommand's arguments. It hides CLI11, whose header is slow to compile. Bound
/// variables must live until the action has run.
class Command {
 public:
  using Action = std::function<int(const Invocation&)>;

  /// What is left to do once the arguments are parsed.
  struct Hooks {
    Action action;
    std::function<OwnFiles()> files;
  };

  Command(CLI::App& app, Hooks& hooks) : app_(&app), hooks_(&hooks) {}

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
  /// A command that writes says here what it reads and writes, and then never runs over an input.
  Command& files(std::function<OwnFiles()> named);
  /// `action` returns the exit code, or throws Refusal or BadInput.
  void run(Action action);

 private:
  CLI::App* app_;
  Hooks* hooks_;
};

/// Adds a subcommand, which already takes `--json`, `--target` and the options that adjust a
/// target.
using AddCommand = std::function<Command(const std::string& name, const std::string& summary)>;

}  // namespace tw
