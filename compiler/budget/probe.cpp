#include "compiler/budget/probe.h"

#include <algorithm>
#include <cmath>
#include <list>

#include "analysis/executor/sensitivity.h"
#include "backends/backend.h"
#include "compiler/host/model.h"
#include "netlist/emit/emit.h"
#include "support/arithmetic.h"

namespace tw::budget {
namespace {

/// The settings times the tile products of a run: about half a minute of one core.
constexpr std::int64_t kMostWork = 100'000'000;

std::int64_t work_of_a_run(const Dataflow& dataflow) {
  std::int64_t work = 0;
  for (const Node& node : dataflow.nodes) {
    const Compute* op = node.compute();
    if (op == nullptr) continue;
    work += node.shape.tiles() * (op->sparse() != nullptr ? 2 : inner_tiles(dataflow, *op));
  }
  return work;
}

/// Every op on one core, in one epoch. No chip could hold that, but the values are the same.
Package unmapped(Dataflow given, const Platform& target) {
  Problems unheard;
  const Dataflow dataflow = backend_of(target).adapted(std::move(given), unheard);
  Schedule schedule{.epochs = {{}}};
  for (NodeId id = 0; id < std::ssize(dataflow.nodes); ++id) {
    const Compute* op = dataflow.nodes[id].compute();
    if (op == nullptr) continue;
    schedule.epochs[0].ops.push_back(
        {id,
         {.u_kt = op->kind.is<chip::Matmul>() ? inner_tiles(dataflow, *op) : 1,
          .operands = std::vector<OperandConfig>(op->operands.size())}});
  }
  return emit(dataflow, schedule, target);
}

/// The model with `pins` on every knob that offers them.
Package variant_with(const PrecisionPins& pins, const std::vector<Knob>& knobs, const Start& start,
                     const Stages& stages) {
  Dataflow dataflow = start.dataflow;
  for (const Knob& knob : knobs) {
    if (std::ranges::count(knob.settings, pins, &Setting::pins) == 0) continue;
    for (const NodeId id : knob.ops) pin_precision(dataflow, id, pins);
  }
  CompileOptions options = start.options;
  options.precision.approximate = pins.approximate.value_or(options.precision.approximate);
  return unmapped(stages.finish(std::move(dataflow), options), start.mapping.target);
}

}  // namespace

Probed probe(std::vector<Knob> knobs, const Start& start, const Stages& stages,
             const Arrays& sample, const Monitor& monitor) {
  std::int64_t settings = 0;
  for (const Knob& knob : knobs) settings += std::ssize(knob.settings);
  knobs = bundled(std::move(knobs), start.dataflow,
                  ceil_div(settings * work_of_a_run(start.dataflow), kMostWork));

  using Variant = std::pair<PrecisionPins, Package>;
  std::list<Variant> variants;
  std::vector<Substitution> substitutions;
  for (const Knob& knob : knobs) {
    for (const Setting& setting : knob.settings) {
      auto variant = std::ranges::find(variants, setting.pins, &Variant::first);
      if (variant == variants.end()) {
        monitor.poll();
        variant = variants.emplace(variant, setting.pins,
                                   variant_with(setting.pins, knobs, start, stages));
      }
      Substitution& substitution = substitutions.emplace_back(Substitution{&variant->second});
      for (const NodeId id : knob.rounding_ops)
        substitution.ops.push_back(start.dataflow.nodes[id].name);
    }
  }
  const Platform& target = start.mapping.target;
  const Model model{variant_with({}, knobs, start, stages), start.mapping.host_ops};
  Sensitivities found = measure_sensitivities(
      model.package, substitutions, with_computed_inputs(model, sample),
      numerics_of(target.arch, target.runtime_kind), start.options.threads, monitor);

  auto error = found.added.begin();
  for (Knob& knob : knobs) {
    for (Setting& setting : knob.settings) setting.error = std::move(*error++);
    std::erase_if(knob.settings, [](const Setting& setting) {
      return !std::isfinite(setting.error.dot(setting.error));
    });
  }
  return {std::move(knobs), std::move(found.own)};
}

}  // namespace tw::budget
