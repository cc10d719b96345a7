#include <nlohmann/json.hpp>

#include "backends/buda/streams/resources.h"
#include "compiler/driver/explain.h"

namespace tw {
namespace {

using Json = nlohmann::ordered_json;

Json pair_of(Extent extent) { return {extent.rows, extent.cols}; }

/// As an overrides file spells it.
Json streaming_json(Streaming streaming) {
  if (streaming.factor == 1) return "none";
  return {{streaming.axis == Axis::r ? "r" : "c", streaming.factor}};
}

Json alternatives_json(const std::vector<Alternative>& ways) {
  Json list = Json::array();
  for (const Alternative& way : ways) {
    list.push_back({{"grid", pair_of(way.grid)},
                    {"mblock", pair_of(way.mblock)},
                    {"ublock", pair_of(way.ublock)},
                    {"streaming", streaming_json(way.streaming)},
                    {"u_kt", way.u_kt},
                    {"resident", way.resident},
                    {"pace", way.pace.count},
                    {"l1_bytes", way.l1.count}});
  }
  return list;
}

Json op_json(const EpochOp& resolved, const OpEstimate& priced, const CoreUse& resources,
             const OpNote& note) {
  const Op& op = *resolved.op;
  Json steps = Json::array();
  for (std::size_t schedule = 0;
       resolved.fused != nullptr && schedule < resolved.fused->schedules.size(); ++schedule) {
    for (const SubOp& step : resolved.fused->schedules[schedule])
      steps.push_back(name_of(step.kind.type()));
  }
  return {{"name", op.name},
          {"source", note.source_name},
          {"absorbed", note.absorbed},
          {"type", op.kind.label()},
          {"steps", std::move(steps)},
          {"grid", pair_of(op.blocking.grid)},
          {"place", {op.location.row, op.location.col}},
          {"grid_transpose", op.grid_transpose},
          {"mblock", pair_of(op.blocking.mblock)},
          {"ublock", pair_of(op.blocking.ublock)},
          {"streaming", streaming_json(note.streaming)},
          {"u_kt", std::max(1, op.attributes.u_kt)},
          {"format", name_of(op.out_format)},
          {"fidelity", name_of(op.fidelity)},
          {"kernel", priced.kernel.count},
          {"pace", priced.pace.count},
          {"l1_bytes", resources.l1.total().count},
          {"alternatives", note.alternatives}};
}

}  // namespace

Json choices_json(const Compiled& compiled) {
  RouteCache routes;
  const std::vector<Epoch> resolved = resolve_epochs(compiled.package.netlist);
  Json epochs = Json::array();
  for (std::size_t index = 0; index < resolved.size(); ++index) {
    const Epoch& epoch = resolved[index];
    const EpochEstimate& priced = compiled.estimate.epochs[index];
    const std::vector<CoreUse> resources =
        compiled.target.runtime->measure(epoch, compiled.target, routes, {});
    Json ops = Json::array();
    for (std::size_t op = 0; op < epoch.ops.size(); ++op) {
      const std::string& name = epoch.ops[op].op->name;
      const OpNote* note = compiled.note_of(name);
      ops.push_back(op_json(epoch.ops[op], priced.ops[op], resources[op],
                            note != nullptr ? *note : OpNote{}));
      if (const auto known = compiled.notes.ops.find(name); known != compiled.notes.ops.end())
        ops.back()["kind"] = known->second.kind;
    }
    const std::int64_t cores = compiled.target.grid.area() * std::ssize(epoch.graphs);
    epochs.push_back({{"name", priced.name},
                      {"period", priced.period.count},
                      {"limiter", priced.limiter.text},
                      {"free_cores", (cores - priced.cores) / std::ssize(epoch.graphs)},
                      {"ops", std::move(ops)}});
  }
  Json alternatives = Json::array();
  for (const std::vector<Alternative>& ways : compiled.alternatives)
    alternatives.push_back(alternatives_json(ways));
  return {{"format_version", kChoicesFormatVersion},
          {"l1_bytes", compiled.target.core.l1_usable.count},
          {"epochs", std::move(epochs)},
          {"alternatives", std::move(alternatives)},
          {"padding", compiled.notes.padding}};
}

}  // namespace tw
