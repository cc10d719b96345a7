#include "compiler/advice/advise.h"

#include <fmt/core.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/read_model.h"

namespace tw {
namespace {

struct AdviseArguments {
  std::string folder;
  std::string inputs;
  std::string model;
  std::vector<std::string> shapes;
  std::optional<std::int64_t> threads;
};

void refuse_idle_flags(const AdviseArguments& arguments, const Invocation& invocation) {
  const TargetOptions& board = invocation.target_options;
  const bool adjusts =
      board.grid || board.chips || board.harvested_rows || board.kernels || board.runtime;
  if (adjusts && invocation.target.empty()) {
    throw BadInput({.rule = "bad-argument",
                    .message = "the folder's own target is kept as it is",
                    .remedy = "to try another, name it with --target too"});
  }
  if (!arguments.shapes.empty() && arguments.model.empty())
    throw BadInput(Problem{.rule = "bad-argument", .message = "--shape goes with --model"});
}

int run_advise(const AdviseArguments& arguments, const Invocation& invocation) {
  refuse_idle_flags(arguments, invocation);
  AdviceRequest request{
      .folder = arguments.folder,
      .reader = [&](const ModelSource& source) { return read_model(source, invocation).model; },
      .board = {invocation.target, invocation.target_options},
      .threads = parse_options({.threads = arguments.threads}).threads};
  if (!arguments.model.empty()) request.model = source_at(arguments.model, arguments.shapes);
  if (!arguments.inputs.empty()) request.inputs = read_npz(arguments.inputs);
  const Advice advice = advise(request, invocation.monitor);
  try {
    keep_advice(advice, arguments.folder, invocation.monitor);
  } catch (const Error& error) {
    // The advice took long to find, and holds even if the folder is not the user's to write.
    print_warnings(error.problems());
  }
  if (invocation.json) {
    print_json(advice_json(advice));
  } else {
    fmt::print("{}", advice_text(advice));
  }
  return 0;
}

}  // namespace

void add_advise_command(const AddCommand& add) {
  const auto arguments = std::make_shared<AdviseArguments>();
  add("advise", "Compile a folder's model with a few changes, and list those that make it faster")
      .positional("DIR", arguments->folder, "A compiled folder; its report gets the advice too")
      .option("--inputs", arguments->inputs, "An .npz on which to measure each change's error")
      .option("--model", arguments->model, "The model, if it is not where it was compiled from")
      .repeated("--shape", arguments->shapes, "With --model, as for `compile`")
      .option("--threads", arguments->threads, "One for each core by default")
      .run(
          [arguments](const Invocation& invocation) { return run_advise(*arguments, invocation); });
}

}  // namespace tw
