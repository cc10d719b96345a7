#include "analysis/diff/diff.h"

#include <array>
#include <nlohmann/json.hpp>

#include "netlist/io/package_files.h"
#include "netlist/io/reader.h"

namespace tw {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const Shift& shift) { return {{"before", shift.before}, {"after", shift.after}}; }

Json json_of(const std::vector<Shift>& shifts) {
  Json list = Json::array();
  for (const Shift& shift : shifts) {
    list.push_back({{"name", shift.name}, {"before", shift.before}, {"after", shift.after}});
  }
  return list;
}

Json json_of(const TimeShift& time) {
  Json stretches = Json::array();
  for (const Stretch& stretch : time.stretches) {
    const auto side = [](const auto& epochs, const std::string& limiter, double cycles) {
      return Json{{"epochs", epochs}, {"limiter", limiter}, {"cycles_per_sample", cycles}};
    };
    stretches.push_back(
        {{"before", side(stretch.epochs_before, stretch.limiter_before, stretch.cycles.before)},
         {"after", side(stretch.epochs_after, stretch.limiter_after, stretch.cycles.after)}});
  }
  return {{"cycles_per_sample", json_of(time.cycles_per_sample)},
          {"samples_per_second", json_of(time.samples_per_second)},
          {"latency_cycles", json_of(time.latency_cycles)},
          {"epochs", json_of(time.epochs)},
          {"by_cause", json_of(time.by_cause)},
          {"stretches", stretches},
          {"op_paces", json_of(time.op_paces)}};
}

Json json_of(const Change& change) {
  constexpr std::array kKinds{"added", "removed", "changed"};
  const auto value = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json fields = Json::array();
  for (const FieldChange& field : change.fields) {
    fields.push_back(
        {{"key", field.key}, {"before", value(field.before)}, {"after", value(field.after)}});
  }
  return {{"kind", kKinds[static_cast<std::size_t>(change.kind)]},
          {"part", change.part},
          {"name", change.name},
          {"fields", fields}};
}

}  // namespace

Json diff_json(const Diff& diff) {
  Json changes = Json::array();
  for (const Change& change : diff.changes) changes.push_back(json_of(change));
  return {{"identical", diff.changes.empty()},
          {"changes", changes},
          {"time", diff.time ? json_of(*diff.time) : Json()}};
}

}  // namespace tw
