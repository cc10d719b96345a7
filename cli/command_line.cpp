#include "cli/command_line.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <list>
#include <new>
#include <utility>

#include "analysis/simulator/kernel_script.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/target_flags.h"
#include "support/error.h"

namespace tw {

Command& Command::positional(const std::string& name, std::string& value, const std::string& help) {
  return required(name, value, help);
}

Command& Command::positional(const std::string& name, std::vector<std::string>& values,
                             const std::string& help) {
  app_->add_option(name, values, help)->required();
  return *this;
}

Command& Command::required(const std::string& flags, std::string& value, const std::string& help) {
  app_->add_option(flags, value, help)->required();
  return *this;
}

Command& Command::option(const std::string& flags, std::string& value, const std::string& help) {
  app_->add_option(flags, value, help);
  return *this;
}

Command& Command::option(const std::string& flags, std::optional<std::int64_t>& value,
                         const std::string& help) {
  app_->add_option_function<std::int64_t>(
      flags, [&value](std::int64_t given) { value = given; }, help);
  return *this;
}

Command& Command::repeated(const std::string& flags, std::vector<std::string>& values,
                           const std::string& help) {
  app_->add_option(flags, values, help)->allow_extra_args(false);
  return *this;
}

Command& Command::flag(const std::string& flags, bool& value, const std::string& help) {
  app_->add_flag(flags, value, help);
  return *this;
}

Command& Command::files(std::function<OwnFiles()> named) {
  hooks_->files = std::move(named);
  return *this;
}

void Command::run(Action action) { hooks_->action = std::move(action); }

namespace {

constexpr int kRefused = 1;
constexpr int kBadInput = 2;
constexpr int kInterrupted = 130;

struct Interrupted : std::exception {};

// A signal handler can reach nothing but a global.
volatile std::sig_atomic_t stop_requested = 0;

/// The first signal unwinds the work, so that temporary files are removed. A second one kills.
void request_stop(int signal) {
  stop_requested = 1;
  static_cast<void>(std::signal(signal, SIG_DFL));
}

Monitor terminal_monitor() {
  for (const int signal : {SIGINT, SIGTERM}) static_cast<void>(std::signal(signal, request_stop));
  // Writing then fails with an error that can be reported.
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
  return {.on_progress = [](std::string_view message) { fmt::print(stderr, "{}\n", message); },
          .on_poll =
              [] {
                if (stop_requested != 0) throw Interrupted();
              }};
}

int parse_and_run(const std::vector<std::string>& arguments, const ModelImporter& importer,
                  const std::string& python) {
  CLI::App app("Maps neural networks onto Tenstorrent's Grayskull, Wormhole and Blackhole.",
               "tilewright");
  app.set_version_flag("--version", "tilewright " TILEWRIGHT_VERSION);
  app.require_subcommand(0, 1);

  Invocation invocation{.monitor = terminal_monitor(), .importer = importer, .python = python};
  TargetFlags flags;
  std::list<std::pair<CLI::App*, Command::Hooks>> commands;
  const AddCommand add = [&](const std::string& name, const std::string& summary) {
    auto& [subcommand, hooks] =
        commands.emplace_back(app.add_subcommand(name, summary), Command::Hooks{});
    subcommand->option_defaults()->group("Target");
    Command command(*subcommand, hooks);
    command.option("--target", invocation.target, "A board, a chip or a YAML file; see `targets`")
        .option("--grid", flags.grid, "Use only ROWSxCOLUMNS cores of each chip")
        .option("--chips", flags.chips, "Use only this many of the board's chips")
        .option("--harvested-rows", flags.harvested_rows,
                "NoC rows (3,7) or the card's mask (0x88)")
        .option("--kernels", flags.kernels, "Kernel times: fitted (the default) or vendor")
        .option("--runtime", flags.runtime,
                "buda, or metalium; by default buda, but for Blackhole");
    subcommand->option_defaults()->group("Options");
    command.flag("--json", invocation.json, "Print one JSON value on standard output");
    return command;
  };
  for (const auto add_command :
       {add_compile_command, add_advise_command, add_rebalance_command, add_run_command,
        add_check_command, add_estimate_command, add_simulate_command, add_explain_command,
        add_report_command, add_diff_command, add_calibrate_command, add_targets_command}) {
    add_command(add);
  }

  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    throw BadInput(Problem{
        .rule = "bad-argument", .message = error.what(), .remedy = "--help lists the arguments"});
  }
  invocation.target_options = parse_target_flags(flags);
  for (const auto& [subcommand, hooks] : commands) {
    if (!subcommand->parsed()) continue;
    OwnFiles files = hooks.files ? hooks.files() : OwnFiles{};
    files.target = invocation.target;
    refuse_overwriting(files);
    return hooks.action(invocation);
  }
  fmt::print(stderr, "{}", app.help());
  throw BadInput(Problem{.rule = "bad-argument", .message = "no command was given"});
}

}  // namespace

int run_command_line(const std::vector<std::string>& arguments, const ModelImporter& importer,
                     const std::string& python) {
  const bool json = std::ranges::find(arguments, "--json") != arguments.end();
  const auto fail = [json](int code, const Problems& problems) {
    print_failure(problems, json);
    return code;
  };
  int code = 0;
  try {
    code = parse_and_run(arguments, importer, python);
  } catch (const Refusal& refusal) {
    code = fail(kRefused, refusal.problems());
  } catch (const BadInput& bad_input) {
    code = fail(kBadInput, bad_input.problems());
  } catch (const Interrupted&) {
    code = fail(kInterrupted,
                {{.rule = "interrupted", .message = "stopped before anything was written"}});
  } catch (const std::bad_alloc&) {
    code = fail(kRefused, {{.rule = "out-of-memory", .message = "this machine ran out of memory"}});
  } catch (const std::exception& error) {
    code = fail(kBadInput, {{.rule = "internal",
                             .message = error.what(),
                             .remedy = "please report this, with the input"}});
  }
  if (std::fflush(stdout) != 0 && code == 0) {
    print_failure({{.rule = "write-failed", .message = "standard output could not be written"}},
                  false);
    return kBadInput;
  }
  return code;
}

}  // namespace tw
