#include "analysis/executor/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/output.h"
#include "compiler/device_run.h"
#include "compiler/host/model.h"
#include "compiler/open_netlist.h"
#include "compiler/problems_json.h"

namespace tw {
namespace {

struct RunArguments {
  std::string path;
  std::string inputs;
  std::string output;
  std::string queues;
  std::string program;
  std::string state;
  std::string final_state;
  std::optional<std::int64_t> seed;
  std::optional<std::int64_t> samples;
  std::optional<std::int64_t> threads;
  std::string device;
  std::string python;
  std::optional<std::int64_t> timeout;
  bool exact = false;
  bool errors = false;
  bool unverified = false;
};

void check_arguments(const RunArguments& arguments) {
  constexpr int kMaxThreads = 1024;
  const auto fail = [](std::string message) {
    throw BadInput({.rule = "bad-argument", .message = std::move(message)});
  };
  if (arguments.inputs.empty() != arguments.seed.has_value()) {
    fail("give either --inputs FILE.npz or --random SEED");
  }
  if (arguments.samples && !arguments.seed) {
    fail("--samples goes with --random; with --inputs, the arrays say how many there are");
  }
  if (arguments.seed && !(arguments.state.empty() && arguments.final_state.empty()))
    fail("--state and --save-state go with --inputs");
  if (arguments.errors && !arguments.final_state.empty())
    fail("--save-state does not go with --errors");
  if (arguments.output.empty() && !arguments.errors && arguments.final_state.empty())
    fail("-o FILE.npz is required");
  if (arguments.device.empty() && (!arguments.python.empty() || arguments.timeout))
    fail("--device-python and --timeout go with --device");
  if (!arguments.device.empty() && (arguments.exact || arguments.errors))
    fail("--exact and --errors are computed on the CPU, so they do not go with --device");
  if (arguments.threads && (*arguments.threads < 1 || *arguments.threads > kMaxThreads)) {
    fail(fmt::format("--threads takes 1 to {}", kMaxThreads));
  }
}

void print_errors(std::vector<OpError> errors) {
  constexpr std::size_t kShown = 20;
  std::ranges::sort(errors, [](const OpError& a, const OpError& b) {
    return a.own != b.own ? a.own > b.own : a.op < b.op;
  });
  fmt::print("\nError against --exact, as the op alone makes it and with what its inputs bring:\n");
  fmt::print("{:>9}  {:>9}  {:<9}  {:<8}  {}\n", "own", "total", "format", "fidelity", "op");
  for (const OpError& error : std::span(errors).first(std::min(kShown, errors.size()))) {
    fmt::print("{:>8.3f}%  {:>8.3f}%  {:<9}  {:<8}  {}\n", 100 * error.own, 100 * error.total,
               name_of(error.format), name_of(error.fidelity), error.op);
  }
  if (errors.size() > kShown) fmt::print("--json lists all {} ops.\n", errors.size());
}

/// Problems with a line are the netlist's; those of an array are the input file's.
Problems with_files(Problems problems, const std::string& netlist, const std::string& inputs) {
  for (Problem& problem : problems) {
    if (problem.file.empty()) problem.file = problem.line > 0 ? netlist : inputs;
  }
  return problems;
}

int run_netlist(const RunArguments& arguments, const Invocation& invocation) {
  check_arguments(arguments);
  OpenedNetlist opened = open_netlist(arguments.path, Question::values, invocation.target,
                                      invocation.target_options, invocation.monitor);
  print_warnings(opened.warnings);
  const Arrays inputs = arguments.seed ? Arrays() : read_npz(arguments.inputs);
  const Model whole = load_model(arguments.path, std::move(opened.netlist));
  const Model model =
      arguments.program.empty() ? whole : with_only_program(whole, arguments.program);
  RunOptions options{.exact = arguments.exact,
                     .keep_queues = !arguments.queues.empty(),
                     .measure_errors = arguments.errors,
                     .verify = !arguments.unverified,
                     .wide_accumulation = opened.target.features.wide_accumulation,
                     .threads = static_cast<int>(arguments.threads.value_or(0)),
                     .monitor = invocation.monitor,
                     .numerics = numerics_of(opened.target.arch, opened.target.runtime_kind)};
  if (!arguments.state.empty()) options.state = state_of(model.package, read_npz(arguments.state));
  options.keep_state = options.fetch_state = !arguments.final_state.empty();
  RunResult result;
  std::optional<DeviceRunner> runner;
  try {
    if (!arguments.device.empty()) {
      DeviceOptions device{arguments.device,
                           arguments.python.empty() ? invocation.python : arguments.python};
      if (arguments.timeout) device.timeout_seconds = static_cast<double>(*arguments.timeout);
      options = runner.emplace(whole.package.netlist, opened.target, device, invocation.monitor)
                    .attached(options);
    }
    result = arguments.seed ? run_random(model.package, *arguments.seed,
                                         arguments.samples.value_or(1), options)
                            : run_model(model, inputs, options);
  } catch (const Refusal& refusal) {
    throw Refusal(with_files(refusal.problems(), opened.file, opened.file));
  }
  print_warnings(with_files(result.warnings, opened.file, arguments.inputs));
  if (options.keep_queues) write_npz(arguments.queues, result.queues);
  if (!arguments.output.empty()) write_npz(arguments.output, result.outputs);
  if (options.keep_state)
    write_npz(arguments.final_state, state_arrays(model.package, result.state));
  const DeviceTime time = runner ? runner->time() : DeviceTime{};

  if (invocation.json) {
    nlohmann::ordered_json json = run_json(result);
    json["warnings"] = problems_json(result.warnings);
    if (time.samples > 0) {
      json["device"] = {{"samples", time.samples},
                        {"modelled_seconds", time.modelled_seconds},
                        {"measured_seconds", nullptr}};
      if (time.measured_seconds) json["device"]["measured_seconds"] = *time.measured_seconds;
    }
    print_json(json);
    return 0;
  }
  for (const auto& [name, array] : result.outputs) {
    fmt::print("{}: {} {}\n", name, array.dtype, shape_text(array.shape));
  }
  if (time.samples > 0) {
    fmt::print(
        "{} sample(s) at once: {:.3f} ms modelled; {}\n", time.samples, 1e3 * time.modelled_seconds,
        time.measured_seconds ? fmt::format("{:.3f} ms measured", 1e3 * *time.measured_seconds)
                              : "a simulator measures no time");
  }
  if (arguments.errors) print_errors(result.errors);
  return 0;
}

}  // namespace

void add_run_command(const AddCommand& add) {
  const auto arguments = std::make_shared<RunArguments>();
  add("run", "Compute a netlist's outputs, on this machine's CPU or on a device")
      .positional("NETLIST", arguments->path, "A compiled folder, or a netlist file")
      .option("--inputs", arguments->inputs, "An .npz of the model's inputs, or of queues by name")
      .option("--random", arguments->seed, "Fill the host's queues from this seed instead")
      .option("--samples", arguments->samples, "How many samples --random runs (default 1)")
      .option("-o,--output", arguments->output, "The .npz to write")
      .flag("--exact", arguments->exact, "Compute in float32 instead of the netlist's formats")
      .flag("--errors", arguments->errors, "Show each op's rounding error against --exact")
      .flag("--no-verify", arguments->unverified,
            "Do not compare with --exact, and so do not warn of an output that rounding spoils")
      .option("--dump-queues", arguments->queues,
              "Also write every queue that the host fills or reads to this .npz")
      .option("--state", arguments->state, "An .npz of the state to start from, in place of zeros")
      .option("--save-state", arguments->final_state,
              "Write the state after the last sample to this .npz")
      .option("--program", arguments->program, "The one program to run, such as a decoder's decode")
      .option("--device", arguments->device,
              "Run a Metalium folder's kernels on: card, wolfpine, or PATH/libttsim.so")
      .option("--device-python", arguments->python, "The Python that has ttnn (default: this one)")
      .option("--timeout", arguments->timeout, "Seconds that the device may take (default 900)")
      .option("--threads", arguments->threads, "Threads to use (default: one for each core)")
      .files([arguments] {
        return OwnFiles{
            .inputs = {arguments->path, arguments->inputs, arguments->state},
            .output_files = {arguments->output, arguments->queues, arguments->final_state}};
      })
      .run([arguments](const Invocation& invocation) {
        return run_netlist(*arguments, invocation);
      });
}

}  // namespace tw
