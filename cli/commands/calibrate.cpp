#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "arch/kernels/calibration.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "ir/text/write_values.h"
#include "support/files.h"

namespace tw {
namespace {

using Json = nlohmann::ordered_json;

struct CalibrateArguments {
  std::string table;
  bool fit = false;
  std::string output;
};

Json errors_json(const ErrorSummary& errors) {
  return {{"rows", errors.rows},
          {"mean_error", errors.mean},
          {"p95_error", errors.p95},
          {"worst_error", errors.worst}};
}

Json calibration_json(const Calibration& calibration, const std::optional<ErrorSummary>& held_out) {
  Json json = errors_json(calibration.all);
  if (held_out) json["held_out"] = errors_json(*held_out);
  for (const Calibration::Group& group : calibration.by_kernel) {
    Json entry{{"arch", group.arch}, {"op", name_of(group.kernel)}};
    entry.update(errors_json(group.errors));
    json["by_op"].push_back(std::move(entry));
  }
  return json;
}

void print_calibration(const Calibration& calibration,
                       const std::optional<ErrorSummary>& held_out) {
  const auto print_row = [](std::string_view arch, std::string_view op,
                            const ErrorSummary& errors) {
    fmt::print("{:<12} {:<18} {:>6} {:>6.1f}% {:>6.1f}% {:>6.1f}%\n", arch, op, errors.rows,
               100 * errors.mean, 100 * errors.p95, 100 * errors.worst);
  };
  fmt::print("{:<12} {:<18} {:>6} {:>7} {:>7} {:>7}\n", "arch", "op", "rows", "mean", "p95",
             "worst");
  for (const Calibration::Group& group : calibration.by_kernel)
    print_row(group.arch, name_of(group.kernel), group.errors);
  print_row("all", "", calibration.all);
  if (held_out) print_row("all", "left out of a fit", *held_out);
}

void check_arguments(const CalibrateArguments& arguments, const Invocation& invocation) {
  const auto refuse = [](const char* message) {
    throw BadInput(Problem{.rule = "bad-argument", .message = message});
  };
  if (arguments.fit && arguments.output.empty())
    refuse("--fit needs -o FILE, to write the formulas to");
  if (!arguments.fit && !arguments.output.empty()) refuse("-o names the file that --fit writes");
  if (arguments.fit && invocation.target_options.kernels == KernelSource::vendor) {
    refuse("--fit makes fitted kernels, so it cannot go with --kernels vendor");
  }
}

int run_calibrate(const CalibrateArguments& arguments, const Invocation& invocation) {
  check_arguments(arguments, invocation);
  const std::vector<Measurement> rows =
      parse_measurements(read_file(arguments.table), arguments.table);
  std::optional<Target> chosen;
  if (!invocation.target.empty())
    chosen = load_target(invocation.target, invocation.target_options);
  std::vector<Target> targets =
      calibration_targets(invocation.target_options.kernels.value_or(KernelSource::fitted),
                          chosen ? &*chosen : nullptr);
  std::optional<ErrorSummary> held_out;
  if (arguments.fit) {
    const KernelFormulas formulas = fit_kernels(rows, targets, invocation.monitor);
    held_out = cross_validate(rows, targets, invocation.monitor).all;
    targets = with_formulas(targets, formulas);
    write_file(arguments.output, kernel_formulas_yaml(formulas));
  }
  const Calibration calibration = calibrate(rows, targets);
  if (invocation.json) {
    print_json(calibration_json(calibration, held_out));
  } else {
    print_calibration(calibration, held_out);
  }
  return 0;
}

}  // namespace

void add_calibrate_command(const AddCommand& add) {
  const auto arguments = std::make_shared<CalibrateArguments>();
  add("calibrate", "Score the kernel model on measured kernel times, or fit it to them")
      .positional("CSV", arguments->table, "The measurements")
      .flag("--fit", arguments->fit, "Fit new formulas, and score those")
      .option("-o,--output", arguments->output, "Where --fit writes them")
      .files([arguments] {
        return OwnFiles{.inputs = {arguments->table}, .output_files = {arguments->output}};
      })
      .run([arguments](const Invocation& invocation) {
        return run_calibrate(*arguments, invocation);
      });
}

}  // namespace tw
