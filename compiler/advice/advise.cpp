#include "compiler/advice/advise.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>
#include <utility>

#include "backends/platform.h"
#include "compiler/advice/changes.h"
#include "compiler/advice/errors.h"
#include "compiler/budget/summary.h"
#include "compiler/choose_target.h"
#include "compiler/decoder/compile_decoder.h"
#include "compiler/driver/driver.h"
#include "compiler/driver/same_target.h"
#include "compiler/driver/save.h"
#include "compiler/open_netlist.h"
#include "compiler/report_files.h"
#include "netlist/io/package_files.h"
#include "netlist/io/writer.h"
#include "support/files.h"

namespace tw {
namespace {

/// A smaller gain is within what the search finds or misses by chance.
constexpr double kLeastGain = 1.03;
/// An error is too high if `run` would warn of it, and the change has at least doubled it.
constexpr double kHighError = 0.05;
constexpr double kErrorGrowth = 2;

Outcome pace_of(const Compiled& compiled) {
  const double clock = compiled.target.clock_hz;
  if (const auto& decoder = compiled.recipe.source.decoder) {
    const double step =
        std::ranges::find(compiled.programs, kDecode, &ProgramTime::name)->total().real() / clock;
    return {static_cast<double>(decoder->batch) / step, step};
  }
  return {compiled.quoted().samples_per_second, compiled.quoted().latency.real() / clock};
}

std::set<std::pair<std::string, Dims>> arrays_of(const HostInterface& host) {
  std::set<std::pair<std::string, Dims>> arrays;
  for (const auto* bindings : {&host.inputs, &host.outputs}) {
    for (const HostBinding& binding : *bindings) {
      if (!binding.computed) arrays.emplace(binding.name, binding.shape);
    }
  }
  return arrays;
}

class Adviser {
 public:
  Adviser(const AdviceRequest& request, const Monitor& monitor)
      : request_(request),
        monitor_(monitor),
        quiet_{.on_poll = monitor.on_poll},
        opened_(open_netlist(request.folder, Question::timing, {}, {}, monitor)),
        own_target_(request_for(opened_.target, request.folder, {})) {
    const std::optional<Recipe> recorded = read_recipe(request.folder);
    recipe_ = recorded.value_or(Recipe{{.name = source_at(request.folder).name}});
    recipe_.options.threads = request.threads;
    read_model(recorded.has_value());
    advice_.model = recipe_.source.name;
    advice_.target = opened_.target.name;
    advice_.of_decoder = recipe_.source.decoder.has_value();
  }

  Advice run() && {
    monitor_.progress("mapping it again as it is");
    Compiled baseline = mapped(own_target_, {});
    advice_.baseline = pace_of(baseline);
    compare_with_folder(baseline);
    if (request_.inputs) {
      const auto [error, samples] = measure(baseline);
      advice_.baseline.error = error;
      advice_.samples = samples;
    }
    baseline.package.constants.clear();

    for (const ChangedOptions& change : options_to_try(baseline, advice_.rebalanced))
      attempt(change, own_target_);
    attempt_together();
    if (request_.board.spec.empty()) {
      for (const ChangedOptions& change : boards_to_try(baseline, advice_.rebalanced))
        attempt(change, request_on(change.target, baseline));
    } else {
      attempt({.target = request_.board.spec}, request_.board);
    }
    std::ranges::stable_sort(advice_.changes, {}, [&](const Advice::Trial& trial) {
      return std::tuple(trial.inaccurate, !trial.options.target.empty(), is_joint(trial),
                        -trial.outcome.rate);
    });
    add_closing_notes();
    return std::move(advice_);
  }

 private:
  /// Leaves `model_` empty, and says why, if the model is not to be had.
  void read_model(bool has_recipe) {
    ModelSource& source = recipe_.source;
    if (request_.model) {
      source.name = request_.model->name;
      source.location = request_.model->location;
      if (!request_.model->shapes.empty()) source.shapes = request_.model->shapes;
      if (!has_recipe) take_options_from_netlist();
    }
    const bool is_gone = source.location.starts_with('/') && !path_exists(source.location);
    if (request_.model || (!source.location.empty() && !is_gone)) {
      model_ = request_.reader(source);
      if (!source.decoder) model_->graph = with_state(std::move(model_->graph), source.state);
      return;
    }
    const std::string why = is_gone ? fmt::format("{} is no longer there", source.location)
                                    : "the folder does not say where its model is";
    if (source.decoder || !source.state.empty()) {
      throw BadInput({.rule = "no-model",
                      .message = why + ", and a netlist that keeps state cannot be rebalanced",
                      .remedy = "name the model with --model, or in Python with source=",
                      .file = request_.folder});
    }
    advice_.rebalanced = true;
    // Rebalancing keeps the netlist's precision, and its ops no longer have the model's names.
    recipe_.options.overrides = {};
    advice_.notes.push_back(fmt::format(
        "Since {}, only what `rebalance` can change was tried. For the rest, name the model with "
        "--model, or in Python with source=.",
        why));
  }

  void take_options_from_netlist() {
    if (!opened_.netlist.graphs.empty())
      recipe_.options.microbatch = opened_.netlist.graphs.front().input_count;
    advice_.notes.emplace_back(
        "The folder does not say how it was compiled, so the default options are assumed, but for "
        "its target and microbatch.");
  }

  [[nodiscard]] Compiled mapped(const TargetRequest& target, const ChangedOptions& change) const {
    const CompileOptions options = changed(recipe_.options, change, advice_.rebalanced);
    if (!model_) return rebalance(request_.folder, target, options, quiet_);
    const std::optional<ModelSource::Decoder>& decoder = recipe_.source.decoder;
    if (!decoder) return compile(model_->graph, target, options, quiet_);
    return compile_decoder(*model_, {change.batch.value_or(decoder->batch), decoder->context},
                           target, options, quiet_);
  }

  void compare_with_folder(const Compiled& baseline) {
    if (model_ && arrays_of(baseline.package.host) != arrays_of(load_host(request_.folder))) {
      throw BadInput(
          {.rule = "other-model",
           .subject = recipe_.source.name,
           .message = fmt::format("its inputs and outputs are not those of {}", request_.folder),
           .remedy = "name the folder's own model with --model, and its shapes with --shape"});
    }
    if (to_yaml(baseline.package.netlist) == to_yaml(opened_.netlist)) return;
    if (advice_.of_decoder) {
      advice_.notes.emplace_back(
          "Compiling it again with no change gives another netlist than the folder's. Gains are "
          "against the new one.");
      return;
    }
    // A change must beat both, or its gain would be none, or not its own.
    const Outcome own = pace_of_folder();
    const double ratio = advice_.baseline.rate / own.rate;
    if (ratio < 1) advice_.baseline = own;
    advice_.notes.push_back(fmt::format(
        "{} it again with no change gives another netlist than the folder's, at {:.2f} times its "
        "rate. Gains are against the faster of the two.",
        model_ ? "Compiling" : "Rebalancing", ratio));
  }

  [[nodiscard]] Outcome pace_of_folder() const {
    Compiled own{.package = {opened_.netlist}, .target = opened_.target};
    Netlist& netlist = own.package.netlist;
    own.estimate = estimate(netlist, own.target);
    Problems unheard;
    own.simulation =
        simulate_result(netlist, own.target,
                        {.quick = true, .threads = request_.threads, .monitor = quiet_}, unheard);
    return pace_of(own);
  }

  [[nodiscard]] SampledError measure(const Compiled& compiled) const {
    return sampled_error(compiled, request_.inputs.value(), request_.threads, quiet_);
  }

  void attempt(const ChangedOptions& change, const TargetRequest& target) {
    monitor_.progress("trying " + flags_of(change, advice_.rebalanced));
    Advice::Trial trial{change};
    try {
      const Compiled compiled = mapped(target, change);
      trial.outcome = pace_of(compiled);
      if (compiled.target.runtime_kind != opened_.target.runtime_kind) {
        advice_.notes.push_back(
            fmt::format("On {} the runtime is {}, not {}. Their times are modelled apart, so that "
                        "gain is the least sure.",
                        compiled.target.name, word_of(compiled.target.runtime_kind),
                        word_of(opened_.target.runtime_kind)));
      }
      if (advice_.baseline.error && advice_.gain(trial) >= kLeastGain) {
        const double error = trial.outcome.error.emplace(measure(compiled).error);
        trial.inaccurate = !(error <= std::max(kHighError, kErrorGrowth * *advice_.baseline.error));
      }
    } catch (const Error& refusal) {
      // The inputs and the options were right for the baseline, so the change is at fault.
      trial.refusal = refusal.problems().front().message;
    }
    const bool gains = trial.refusal.empty() && advice_.gain(trial) >= kLeastGain;
    (gains ? advice_.changes : advice_.in_vain).push_back(std::move(trial));
  }

  /// Gains do not multiply, so the changes that are worth making are also compiled together.
  void attempt_together() {
    ChangedOptions together;
    int count = 0;
    for (const Advice::Trial& trial : advice_.changes) {
      if (trial.inaccurate) continue;
      together.join(trial.options);
      ++count;
    }
    if (count < 2) return;
    joint_flags_ = flags_of(together, advice_.rebalanced);
    attempt(together, own_target_);
  }

  [[nodiscard]] bool is_joint(const Advice::Trial& trial) const {
    return flags_of(trial.options, advice_.rebalanced) == joint_flags_;
  }

  void add_closing_notes() {
    std::vector<std::string>& notes = advice_.notes;
    if (advice_.changes.empty()) {
      notes.emplace_back("None of the changes that were tried is worth making.");
      return;
    }
    if (advice_.rebalanced) {
      notes.emplace_back("To make a change, add it to `tilewright rebalance DIR -o NEW`.");
    } else {
      notes.push_back(fmt::format(
          "To make a change, add it to the options of `{}`.{}",
          advice_.of_decoder ? "compile_decoder" : "compile",
          path_exists(join_path(request_.folder, kOverridesFile))
              ? " Give the folder's overrides.yaml as --overrides, in place of --max-error."
              : ""));
    }
    const auto rounds = [](const Advice::Trial& trial) { return trial.options.rounds(); };
    if (!request_.inputs && std::ranges::any_of(advice_.changes, rounds))
      notes.emplace_back("Some of these cost accuracy. Give --inputs to measure how much.");
    if (!advice_.rebalanced && !advice_.of_decoder &&
        std::ranges::any_of(advice_.changes, &Advice::Trial::inaccurate))
      notes.emplace_back(
          "`compile --max-error` chooses precision op by op, within a bound on the error.");
  }

  const AdviceRequest& request_;
  const Monitor& monitor_;
  Monitor quiet_;  // The steps of each compile would drown those of the advice.
  OpenedNetlist opened_;
  TargetRequest own_target_;
  Recipe recipe_;
  std::optional<TokenModel> model_;
  std::string joint_flags_;
  Advice advice_;
};

}  // namespace

Advice advise(const AdviceRequest& request, const Monitor& monitor) {
  if (!path_exists(join_path(request.folder, kPlanFile))) {
    throw BadInput({.rule = "not-compiled",
                    .message = "this is no folder that compile or rebalance wrote",
                    .remedy = "`rebalance` makes one of a bare netlist",
                    .file = request.folder});
  }
  if (!request.board.spec.empty())
    static_cast<void>(load_platform(request.board.spec, request.board.options));
  return Adviser(request, monitor).run();
}

void keep_advice(const Advice& advice, const std::string& folder, const Monitor& monitor) {
  monitor.progress("writing " + join_path(folder, kReportFile));
  add_to_folder(
      folder, kAdviceFile,
      advice_json(advice).dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
  add_to_folder(folder, kReportFile, report_files({folder}, {}, {}, monitor).html);
}

}  // namespace tw
