#include "compiler/driver/explain.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <utility>

#include "support/text.h"

namespace tw {
namespace {

using Json = nlohmann::ordered_json;

std::int64_t number(const Json& object, const char* key) {
  return object.at(key).get<std::int64_t>();
}
std::string word(const Json& object, const char* key) { return object.at(key).get<std::string>(); }
std::int64_t cores_of(const Json& way) {
  return std::int64_t{way.at("grid").at(0).get<int>()} * way.at("grid").at(1).get<int>();
}

std::string pair_text(const Json& object, const char* key) {
  return fmt::format("{}x{}", object.at(key).at(0).get<int>(), object.at(key).at(1).get<int>());
}

std::string streaming_text(const Json& way) {
  const Json& streaming = way.at("streaming");
  return streaming.is_string()
             ? "none"
             : fmt::format("{}: {}", streaming.begin().key(), streaming.begin()->get<int>());
}

/// The period that the epoch's other ops and shared links would allow.
std::int64_t period_without(const Json& epoch, const Json& op) {
  if (number(op, "pace") < number(epoch, "period")) return number(epoch, "period");
  std::int64_t period = 0;
  for (const Json& other : epoch.at("ops")) {
    if (&other != &op) period = std::max(period, number(other, "pace"));
  }
  return period;
}

std::string limit_text(const Json& epoch, const Json& op) {
  const std::int64_t pace = number(op, "pace");
  const std::int64_t period = std::max<std::int64_t>(1, number(epoch, "period"));
  const std::string own =
      pace > number(op, "kernel")
          ? fmt::format(
                "Moving its operands or its result takes {} cycles an input, and its kernel {}.",
                pace, number(op, "kernel"))
          : fmt::format("Its kernel takes {} cycles an input.", pace);
  if (pace >= period) return own + " That sets the period of its epoch.";
  return fmt::format("{} It is busy {}% of the time: {} sets the period of {}.", own,
                     100 * pace / period, word(epoch, "limiter"), period);
}

/// The other grids that are nearest in size, each with what it would do to the epoch.
Json next_best(const Json& ways, const Json& epoch, const Json& op) {
  constexpr std::size_t kShown = 6;
  std::vector<Json> others;
  for (const Json& way : ways) {
    if (way.at("grid") != op.at("grid")) others.push_back(way);
  }
  std::ranges::stable_sort(others, {},
                           [&](const Json& way) { return std::abs(cores_of(way) - cores_of(op)); });
  others.resize(std::min(others.size(), kShown));
  std::ranges::stable_sort(others, {}, cores_of);
  for (Json& way : others) {
    way["epoch_period"] = std::max(number(way, "pace"), period_without(epoch, op));
    way["cores_short"] =
        std::max<std::int64_t>(0, cores_of(way) - cores_of(op) - number(epoch, "free_cores"));
  }
  return others;
}

Json explain_in(const Json& choices, const std::string& name) {
  Json found = Json::array();
  std::vector<std::string> known;
  for (const Json& epoch : choices.at("epochs")) {
    for (const Json& op : epoch.at("ops")) {
      auto names = op.at("absorbed").get<std::vector<std::string>>();
      names.insert(names.end(), {word(op, "name"), word(op, "source")});
      known.insert(known.end(), names.begin(), names.end());
      if (name.empty() || std::ranges::find(names, name) == names.end()) continue;
      Json& entry = found.emplace_back(op);
      const std::int64_t list = number(op, "alternatives");
      entry["alternatives"] =
          list < 0 ? Json::array() : next_best(choices.at("alternatives").at(list), epoch, op);
      entry.update({{"epoch", epoch.at("name")},
                    {"period", epoch.at("period")},
                    {"limiter", epoch.at("limiter")},
                    {"limit", limit_text(epoch, op)},
                    {"l1_available", choices.at("l1_bytes")}});
    }
  }
  if (!found.empty()) return {{"ops", std::move(found)}};
  const std::string nearest = nearest_word(name, known);
  throw Refusal(Problem{.rule = "unknown-op",
                        .subject = name,
                        .message = "no op has this name, in the netlist or in the model",
                        .remedy = nearest.empty() ? "" : fmt::format("did you mean {}?", nearest)});
}

std::string way_row(const Json& way, const std::string& effect) {
  return fmt::format("  {:<6} {:<7} {:<7} {:<10} {:>4} {:>10} {:>7}  {}\n", pair_text(way, "grid"),
                     pair_text(way, "mblock"), pair_text(way, "ublock"), streaming_text(way),
                     number(way, "u_kt"), number(way, "pace"), number(way, "l1_bytes") / 1024,
                     effect);
}

std::string op_text(const Json& op) {
  std::string type = word(op, "type");
  for (std::size_t step = 0; step < op.at("steps").size(); ++step)
    type += (step == 0 ? ": " : ", ") + op.at("steps").at(step).get<std::string>();
  std::string text = fmt::format("{} ({}) in {}, at core {}, {} {}\n  {}\n\n", word(op, "name"),
                                 type, word(op, "epoch"), op.at("place").dump(), word(op, "format"),
                                 word(op, "fidelity"), word(op, "limit"));
  text += "  grid   mblock  ublock  streaming  u_kt       pace  L1 KiB\n" + way_row(op, "chosen");
  for (const Json& way : op.at("alternatives")) {
    const std::int64_t period = number(way, "epoch_period");
    std::string effect =
        period == number(op, "period") ? "same period" : fmt::format("period {}", period);
    if (number(way, "cores_short") > 0)
      effect += fmt::format(", but {} more cores than are free", number(way, "cores_short"));
    if (!way.at("resident").get<bool>()) effect += ", reading its weights for every input";
    text += way_row(way, effect);
  }
  return text;
}

}  // namespace

Json explain(const Compiled& compiled, const std::string& name) {
  return explain_in(choices_json(compiled), name);
}

Json explain(std::string_view choices, const std::string& name, const std::string& file) {
  const auto unreadable = [&file](std::string rule, std::string message) {
    return BadInput(Problem{.rule = std::move(rule),
                            .message = std::move(message),
                            .remedy = "compile the model again",
                            .file = file});
  };
  try {
    constexpr int kDeepest = 8;
    const Json parsed = Json::parse(choices, [&](int depth, Json::parse_event_t, Json&) {
      if (depth > kDeepest) throw unreadable("bad-value", "it is nested too deeply");
      return true;
    });
    if (const std::int64_t version = number(parsed, "format_version");
        version > kChoicesFormatVersion) {
      throw unreadable("newer-version",
                       fmt::format("its format_version is {}, and this tilewright reads up to {}",
                                   version, kChoicesFormatVersion));
    }
    Json explanation = explain_in(parsed, name);
    static_cast<void>(
        explanation_text(explanation));  // Finds any missing key here, where it can be reported.
    return explanation;
  } catch (const Json::exception& error) {
    throw unreadable("bad-value", error.what());
  }
}

std::string explanation_text(const Json& explanation) {
  std::string text;
  for (const Json& op : explanation.at("ops")) text += (text.empty() ? "" : "\n") + op_text(op);
  return text;
}

}  // namespace tw
