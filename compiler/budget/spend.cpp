#include "compiler/budget/spend.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <utility>

#include "compiler/budget/calibration.h"
#include "compiler/budget/choose.h"
#include "compiler/budget/probe.h"
#include "compiler/budget/savings.h"

namespace tw {
namespace budget {
namespace {

/// Each round maps and runs one choice. The cost of movement is the least certain part of a saving,
/// so the rounds weigh it differently. Like choices also map a few percent apart.
constexpr std::array kMovementWeights{1.0, 1.0, 0.25, 4.0, 1.0, 2.0, 0.5, 8.0, 4.0, 2.0};
/// The rounds run at most so many samples. The result is checked on all.
constexpr std::int64_t kSamplesInARound = 8;
/// A round aims so far under the budget, for the forecast is not exact.
constexpr double kAim = 0.97;

/// The least budget that an error meets: on the samples, and within a tenth on others like them.
double budget_for(const MeasuredError& measured) {
  constexpr double kUnseenAllowance = 1.1;
  return std::max(measured.error, measured.cautious / kUnseenAllowance);
}

struct Candidate {
  CompileOptions options;
  Compiled mapping;
  MeasuredError measured;

  [[nodiscard]] double speed() const { return mapping.quoted().samples_per_second; }
};

/// The user's precision, and then others that may be more accurate, the slowest last.
std::vector<Precision> starting_points(const Precision& asked, const Platform& target) {
  using enum DataFormat;
  std::vector<Precision> points{asked};
  const auto add = [&](const Precision& precision) {
    if (precision != asked) points.push_back(precision);
  };
  add({});
  add({.fidelity = Fidelity::HiFi4});
  if (target.runtime_kind == RuntimeKind::buda)
    add({.format = Float16, .fidelity = Fidelity::HiFi4});
  if (target.features.wide_accumulation) add({.format = Float32, .fidelity = Fidelity::HiFi4});
  return points;
}

std::string describe(const Precision& precision) {
  return fmt::format("{} at {}{}", name_of(precision.format), name_of(precision.fidelity),
                     precision.approximate ? ", approximate" : "");
}

double rounded_up_to_two_digits(double value) {
  const double unit = std::pow(10, std::floor(std::log10(value)) - 1);
  return (std::floor(value / unit) + 1) * unit;
}

class Search {
 public:
  Search(const CompileOptions& options, const Platform& target, const Monitor& monitor,
         const Stages& stages)
      : options_(options),
        max_error_(options.budget.value().max_error),
        target_(target),
        monitor_(monitor),
        quiet_{.on_poll = monitor.on_poll},
        stages_(stages),
        calibration_(*options.budget.value().calibration, stages.lower(options, quiet_).host) {}

  [[nodiscard]] Compiled run() const {
    Candidate start = first_within_budget();
    const double speed_before = start.speed();
    std::vector<Candidate> lower = lower_than(start);
    Candidate best = fastest_checked(std::move(lower), std::move(start));
    if (monitor_.on_stage) best.mapping = stages_.map(best.options, monitor_);
    const Precision& precision = best.options.precision;
    Overrides& overrides = best.options.overrides;
    overrides.defaults = {.format = precision.format,
                          .weight_format = precision.weight_format.value_or(precision.format),
                          .fidelity = precision.fidelity,
                          .approximate = precision.approximate};
    best.mapping.budget = {max_error_, best.measured.error, calibration_.samples(), speed_before,
                           std::move(overrides)};
    return std::move(best.mapping);
  }

 private:
  [[nodiscard]] MeasuredError measure(const Compiled& mapping, std::int64_t samples) const {
    return calibration_.measure(mapping, samples, options_.threads, quiet_);
  }

  /// Nothing if that precision cannot be mapped.
  [[nodiscard]] std::optional<Candidate> tried(CompileOptions options, std::int64_t samples,
                                               const std::string& label, bool may_fail) const {
    monitor_.progress(fmt::format("{}: mapping", label));
    Candidate candidate{std::move(options)};
    try {
      candidate.mapping = stages_.map(candidate.options, quiet_);
    } catch (const Refusal& refusal) {
      if (!may_fail) throw;
      monitor_.progress(fmt::format("{}: {}", label, refusal.problems().front().message));
      return std::nullopt;
    }
    candidate.measured = measure(candidate.mapping, samples);
    monitor_.progress(fmt::format("{}: an error of {:.3g}, at {:.0f} samples/s", label,
                                  candidate.measured.error, candidate.speed()));
    return candidate;
  }

  [[nodiscard]] Candidate first_within_budget() const {
    double least = INFINITY;
    Precision most_accurate = options_.precision;
    for (const Precision& precision : starting_points(options_.precision, target_)) {
      CompileOptions options = options_;
      options.precision = precision;
      std::optional<Candidate> candidate =
          tried(std::move(options), calibration_.samples(), describe(precision),
                precision != options_.precision);
      if (!candidate) continue;
      if (candidate->measured.error <= max_error_) return std::move(*candidate);
      if (candidate->measured.error < least)
        std::tie(least, most_accurate) = std::pair(candidate->measured.error, precision);
    }
    throw Refusal(
        {.rule = "error-budget",
         .message = fmt::format("no precision keeps the error within {:g} on {}; the least is "
                                "{:.3g}, in {}",
                                max_error_, target_.name, least, describe(most_accurate)),
         .remedy =
             std::isfinite(least)
                 ? fmt::format("give --max-error {:.2g}", rounded_up_to_two_digits(least))
                 : "compile with no budget, and `run` the samples: it names the op at fault"});
  }

  /// The choices that kept within the budget in their rounds.
  [[nodiscard]] std::vector<Candidate> lower_than(const Candidate& first) const {
    monitor_.progress("finding what each change of precision saves");
    const Dataflow dataflow = stages_.lower(first.options, quiet_);
    const Start start{first.options, dataflow, first.mapping};
    CompileOptions lowest = first.options;
    lowest.precision = lowest_like(lowest.precision);
    std::vector<Knob> offered = knobs_of(start, stages_.lower(lowest, quiet_));
    offered =
        with_savings(std::move(offered), start, stages_.finish(dataflow, first.options), quiet_);
    if (offered.empty()) return {};
    auto [knobs, own] = probe(std::move(offered), start, stages_, calibration_.some(1), monitor_);

    std::vector<Candidate> kept;
    std::vector<Choice> seen{Choice(knobs.size())};
    // The forecast rests on one sample and on errors adding up, so each round corrects its scale.
    double scale = first.measured.error > 0 ? own.worst() / budget_for(first.measured) : 1;
    for (const double movement_weight : kMovementWeights) {
      const Forecast forecast = choose(knobs, own, kAim * max_error_ * scale, movement_weight);
      if (std::ranges::count(seen, forecast.choice) > 0) continue;
      CompileOptions options = first.options;
      options.overrides = overrides_for(start, knobs, forecast.choice);
      std::optional<Candidate> candidate =
          tried(std::move(options), kSamplesInARound, fmt::format("choice {}", seen.size()), true);
      seen.push_back(forecast.choice);
      const double error = candidate ? budget_for(candidate->measured) : INFINITY;
      if (error > 0) scale = std::isfinite(error) ? forecast.error / error : scale / 2;
      if (candidate) favour_bottlenecks(knobs, dataflow, candidate->mapping);
      if (candidate && error <= max_error_) kept.push_back(std::move(*candidate));
    }
    return kept;
  }

  [[nodiscard]] Candidate fastest_checked(std::vector<Candidate> candidates,
                                          Candidate start) const {
    std::ranges::stable_sort(candidates, std::greater(), &Candidate::speed);
    for (Candidate& candidate : candidates) {
      if (candidate.speed() <= start.speed()) break;
      if (calibration_.samples() > kSamplesInARound) {
        monitor_.progress(fmt::format("checking on all {} samples", calibration_.samples()));
        candidate.measured = measure(candidate.mapping, calibration_.samples());
      }
      if (candidate.measured.error <= max_error_) return std::move(candidate);
    }
    return start;
  }

  const CompileOptions& options_;
  double max_error_;
  const Platform& target_;
  const Monitor& monitor_;
  Monitor quiet_;  // For work whose steps would drown those of the search.
  const Stages& stages_;
  Calibration calibration_;
};

}  // namespace
}  // namespace budget

Compiled spend_budget(const CompileOptions& options, const Platform& target, const Monitor& monitor,
                      const budget::Stages& stages) {
  return budget::Search(options, target, monitor, stages).run();
}

}  // namespace tw
