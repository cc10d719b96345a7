#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "arch/firmware/fit.h"
#include "arch/kernels/calibration.h"
#include "backends/platform.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "compiler/calibration/movement.h"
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

void print_movement(const MovementMeasurements& measured, const MovementScore& score,
                    bool as_json) {
  Json json{{"rows", measured.pipes.size()},
            {"same_bucket", score.same_bucket},
            {"within_a_bucket", score.within_a_bucket},
            {"times", Json::array()}};
  std::string text = fmt::format(
      "{} pipes, simulated: {:.0f}% in the measured bucket of 4 bytes a cycle, {:.0f}% within "
      "one\n",
      measured.pipes.size(), 100 * score.same_bucket, 100 * score.within_a_bucket);
  for (std::size_t index = 0; index < measured.times.size(); ++index) {
    const NetlistTime& time = measured.times[index];
    const std::string what = time.name + (time.op.empty() ? ": period" : ": kernel of " + time.op);
    const double modelled = score.modelled[index];
    json["times"].push_back({{"what", what}, {"measured", time.cycles}, {"modelled", modelled}});
    text += fmt::format("{:<40} {:>8.0f} measured {:>8.0f} modelled {:>+4.0f}%\n", what,
                        time.cycles, modelled, 100 * ((modelled / time.cycles) - 1));
  }
  if (as_json) {
    print_json(json);
  } else {
    fmt::print("{}", text);
  }
}

void calibrate_movement(const CalibrateArguments& arguments, const Invocation& invocation) {
  Platform target = load_platform(invocation.target.empty() ? "wormhole_b0" : invocation.target,
                                  invocation.target_options);
  if (target.runtime_kind != RuntimeKind::buda) {
    throw BadInput(Problem{
        .rule = "bad-argument",
        .message = "a folder's measurements are of Buda's streams, and this target runs Metalium"});
  }
  const MovementMeasurements measured = read_movement(arguments.table, target);
  if (arguments.fit) {
    target = fit_movement(measured, std::move(target));
    write_file(arguments.output, firmware_yaml(target));
  }
  print_movement(measured, score_movement(measured, target), invocation.json);
}

int run_calibrate(const CalibrateArguments& arguments, const Invocation& invocation) {
  check_arguments(arguments, invocation);
  if (is_folder(arguments.table) && path_exists(join_path(arguments.table, "pipe_rates.tsv"))) {
    calibrate_movement(arguments, invocation);
    return 0;
  }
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
  add("calibrate", "Score the cost model on measured times, or fit it to them")
      .positional("CSV", arguments->table,
                  "Kernel times; or a folder with pipe_rates.tsv, for data movement")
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
