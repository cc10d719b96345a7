#include "compiler/advice/advice.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace tw {
namespace {

using Json = nlohmann::ordered_json;

Json precision_json(const ChangedOptions& options) {
  Json json = Json::object();
  if (options.approximate) json["approximate"] = true;
  if (!options.format.empty()) json["format"] = options.format;
  if (!options.weight_format.empty()) json["weight_format"] = options.weight_format;
  if (!options.fidelity.empty()) json["fidelity"] = options.fidelity;
  return json;
}

/// As Python's keywords.
Json options_json(const ChangedOptions& options, bool rebalanced) {
  Json json = precision_json(options);
  if (rebalanced && !json.empty()) json = {{"overrides", {{"ops", {{"*", json}}}}}};
  if (options.microbatch) json["microbatch"] = *options.microbatch;
  if (options.batch) json["batch"] = *options.batch;
  if (!options.target.empty()) json["target"] = options.target;
  return json;
}

Json outcome_json(const Outcome& outcome) {
  return {{"rate", outcome.rate},
          {"latency_seconds", outcome.latency},
          {"error", outcome.error ? Json(*outcome.error) : Json()}};
}

Json trials_json(const std::vector<Advice::Trial>& trials, const Advice& advice) {
  Json list = Json::array();
  for (const Advice::Trial& trial : trials) {
    Json json{{"flags", flags_of(trial.options, advice.rebalanced)},
              {"options", options_json(trial.options, advice.rebalanced)}};
    if (trial.refusal.empty()) {
      json["gain"] = advice.gain(trial);
      json.update(outcome_json(trial.outcome));
      json["inaccurate"] = trial.inaccurate;
    } else {
      json["refusal"] = trial.refusal;
    }
    list.push_back(std::move(json));
  }
  return list;
}

std::string row_text(const Advice& advice, const Advice::Trial& trial, const std::string& change) {
  const Outcome& outcome = trial.outcome;
  return fmt::format("{:>5.2f}  {:>10.1f}  {:>7.3g} ms  {}{}{}\n", advice.gain(trial), outcome.rate,
                     1e3 * outcome.latency,
                     outcome.error ? fmt::format("{:>8.2g}  ", *outcome.error) : "", change,
                     trial.inaccurate ? "  (inaccurate)" : "");
}

}  // namespace

void ChangedOptions::join(const ChangedOptions& other) {
  for (const auto word : {&ChangedOptions::target, &ChangedOptions::format,
                          &ChangedOptions::weight_format, &ChangedOptions::fidelity}) {
    if (!(other.*word).empty()) this->*word = other.*word;
  }
  if (other.microbatch) microbatch = other.microbatch;
  if (other.batch) batch = other.batch;
  approximate = approximate || other.approximate;
}

bool ChangedOptions::rounds() const { return !precision_json(*this).empty(); }

std::string overrides_for_rebalance(const ChangedOptions& options) {
  return options.rounds() ? options_json(options, true)["overrides"].dump() : "";
}

std::string flags_of(const ChangedOptions& options, bool rebalanced) {
  std::vector<std::string> flags;
  const Json keywords = options_json(options, rebalanced);
  for (const auto& [keyword, value] : keywords.items()) {
    std::string flag = "--" + keyword;
    std::ranges::replace(flag, '_', '-');
    if (value.is_string()) flag += ' ' + value.get<std::string>();
    if (value.is_number()) flag += ' ' + value.dump();
    if (value.is_object()) flag += fmt::format(" <(echo '{}')", value.dump());
    flags.push_back(std::move(flag));
  }
  return fmt::format("{}", fmt::join(flags, " "));
}

Json advice_json(const Advice& advice) {
  return {{"format_version", 1},
          {"model", advice.model},
          {"target", advice.target},
          {"unit", advice.of_decoder ? "tokens" : "samples"},
          {"rebalanced", advice.rebalanced},
          {"error_samples", advice.samples},
          {"baseline", outcome_json(advice.baseline)},
          {"changes", trials_json(advice.changes, advice)},
          {"in_vain", trials_json(advice.in_vain, advice)},
          {"notes", advice.notes}};
}

std::string advice_text(const Advice& advice) {
  std::string text =
      fmt::format("{} on {}; every rate is modelled\n\n gain  {:>10}     latency  {}change\n",
                  advice.model, advice.target, advice.of_decoder ? "tokens/s" : "samples/s",
                  advice.baseline.error ? "   error  " : "");
  text += row_text(advice, {.outcome = advice.baseline}, "none");
  for (const Advice::Trial& trial : advice.changes)
    text += row_text(advice, trial, flags_of(trial.options, advice.rebalanced));
  text += '\n';
  for (const Advice::Trial& trial : advice.in_vain) {
    const std::string flags = flags_of(trial.options, advice.rebalanced);
    text += trial.refusal.empty() ? fmt::format("no gain: {} gives {:.2f} times the rate\n", flags,
                                                advice.gain(trial))
                                  : fmt::format("refused: {}: {}\n", flags, trial.refusal);
  }
  for (const std::string& note : advice.notes) text += note + '\n';
  return text;
}

}  // namespace tw
