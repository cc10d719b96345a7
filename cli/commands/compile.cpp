#include <charconv>
#include <memory>
#include <optional>
#include <utility>

#include "backends/platform.h"
#include "cli/commands.h"
#include "cli/read_model.h"
#include "cli/search_flags.h"
#include "compiler/driver/driver.h"
#include "compiler/graph/state.h"
#include "support/files.h"

namespace tw {
namespace {

struct CompileArguments {
  std::string model;
  std::vector<std::string> shapes;
  std::vector<std::string> state;
  std::string max_error;
  std::string calibration;
  SearchFlags search;
};

Graph graph_of(const CompileArguments& arguments, const Invocation& invocation) {
  ImportedModel imported =
      read_model({.location = arguments.model, .shapes = arguments.shapes}, invocation);
  // Which files hold a model's tensors is known only once the model has been read.
  refuse_overwriting(arguments.search.files_with(std::move(imported.data_files)));
  return std::move(imported.model.graph);
}

StatePairs state_pairs(const std::vector<std::string>& flags) {
  StatePairs pairs;
  for (const std::string& flag : flags) {
    const std::size_t mark = flag.find('=');
    if (mark == std::string::npos)
      throw BadInput(Problem{"bad-argument", flag, "--state takes INPUT=OUTPUT"});
    pairs.emplace_back(flag.substr(0, mark), flag.substr(mark + 1));
  }
  return pairs;
}

std::optional<ErrorBudget> read_budget(const CompileArguments& arguments) {
  std::optional<double> max_error;
  if (const std::string& text = arguments.max_error; !text.empty()) {
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data(), end, max_error.emplace()).ptr != end) {
      throw BadInput({.rule = "bad-argument",
                      .message = "--max-error takes a fraction, such as 0.05, not '" + text + "'"});
    }
  }
  if (arguments.calibration.empty()) return error_budget(max_error, std::nullopt);
  return error_budget(max_error, read_npz(arguments.calibration));
}

int run_compile(const CompileArguments& arguments, const Invocation& invocation) {
  if (invocation.target.empty()) {
    throw BadInput(Problem{.rule = "bad-argument",
                           .message = "--target is required",
                           .remedy = "`tilewright targets` lists them"});
  }
  CompileOptions options = arguments.search.options();
  options.budget = read_budget(arguments);
  const TargetRequest request{invocation.target, invocation.target_options};
  static_cast<void>(
      load_platform(request.spec, request.options));  // A wrong one should not wait for the import.
  const StatePairs state = state_pairs(arguments.state);
  run_search(arguments.search, invocation, [&](const Monitor& monitor) {
    Compiled result =
        compile(with_state(graph_of(arguments, invocation), state), request, options, monitor);
    result.recipe.source = source_at(arguments.model, arguments.shapes);
    result.recipe.source.state = state;
    return result;
  });
  return 0;
}

}  // namespace

void add_compile_command(const AddCommand& add) {
  const auto arguments = std::make_shared<CompileArguments>();
  OptionWords& words = arguments->search.words;
  Command command =
      add("compile", "Map a model onto a target, and write a folder with its netlist");
  command
      .positional("MODEL", arguments->model,
                  "An .onnx file, a .json graph, or owner/name on Hugging Face")
      .repeated("--shape", arguments->shapes, "NAME=1x128, for an input with symbolic dimensions")
      .repeated("--state", arguments->state,
                "INPUT=OUTPUT: that output stays on the chip, and is the next sample's input")
      .option("--format", words.format,
              "Of activations and weights; Float16_b (bfloat16) by default")
      .option("--weight-format", words.weight_format, "Of the weights alone")
      .option("--fidelity", words.fidelity, "LoFi, HiFi2, HiFi3 (the default) or HiFi4")
      .flag("--approximate", words.approximate,
            "Allow the chip's quick exp, and its tables for GELU, tanh and sigmoid")
      .option("--max-error", arguments->max_error,
              "Choose each op's precision for speed, within this relative error, such as 0.05")
      .option("--calibration", arguments->calibration,
              "An .npz of inputs on which --max-error is measured")
      .option("--input-memory", words.input_memory, "Where inputs wait: dram (the default) or host")
      .option("--output-memory", words.output_memory,
              "host or dram; by default host, if they are small");
  arguments->search.add_to(command);
  command.files([arguments] {
    return arguments->search.files_with({arguments->model, arguments->calibration});
  });
  command.run(
      [arguments](const Invocation& invocation) { return run_compile(*arguments, invocation); });
}

}  // namespace tw
