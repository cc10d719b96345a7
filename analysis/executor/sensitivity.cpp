#include "analysis/executor/sensitivity.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/executor/evaluate.h"
#include "analysis/executor/host_bindings.h"
#include "analysis/executor/queue_arrays.h"
#include "analysis/executor/tile_math.h"
#include "analysis/executor/tracer.h"
#include "support/parallel.h"

namespace tw {
namespace executor {
namespace {

/// The recipes of one sample.
class TracedSample {
 public:
  TracedSample(const Package& package, const Arrays& sample, const Monitor& monitor)
      : package_(package),
        epochs_(resolve_epochs(package.netlist)),
        supplies_(supplies_of(package, sample)),
        tracer_(package.netlist, epochs_, supplies_, monitor) {
    tracer_.run_programs();
    for (const HostBinding& binding : package.host.outputs) {
      if (binding.computed) continue;
      const Queue& queue = queue_of(package.netlist, binding);
      if (!outputs_.contains(&queue)) outputs_[&queue] = tracer_.state_of(queue).collect(1).at(0);
    }
    last_reader_.assign(trace().size(), kAbsent);
    for (const auto& [queue, id] : outputs_) last_reader_[id] = end();
    for (ValueId id = end(); id-- > 0;) {
      if (const std::string* name = op_name(id)) ops_[*name] = id;
      if (!is_needed(id)) continue;
      for (const ValueId need : needs_of(trace(), id))
        last_reader_[need] = std::max(last_reader_[need], id);
    }
  }

  [[nodiscard]] const Trace& trace() const { return tracer_.trace(); }
  [[nodiscard]] ValueId end() const { return static_cast<ValueId>(trace().size()); }
  [[nodiscard]] ValueId id_of(const std::string& op) const { return ops_.at(op); }
  [[nodiscard]] bool is_needed(ValueId id) const { return last_reader_[id] != kAbsent; }
  [[nodiscard]] ValueId last_reader(ValueId id) const { return last_reader_[id]; }

  /// Null unless an op makes that value.
  [[nodiscard]] const std::string* op_name(ValueId id) const {
    const auto* result = std::get_if<Recipe::OpResult>(&trace()[id].what);
    return result != nullptr ? &result->op->op->name : nullptr;
  }

  [[nodiscard]] std::vector<Value> all_values(const Evaluation& how) const {
    std::vector<Value> values(end());
    for (ValueId id = 0; id < end(); ++id) {
      if (is_needed(id))
        values[id] = follow(trace(), id, how, [&](ValueId need) { return values[need]; });
    }
    return values;
  }

  [[nodiscard]] Arrays outputs(const std::function<Value(ValueId)>& value_of) const {
    Arrays queues;
    for (const auto& [queue, id] : outputs_)
      append_entry(queues[queue->name] = empty_array(*queue, 1), *queue, value_of(id));
    return model_outputs(package_.host, queues, {});
  }

 private:
  static Supplies supplies_of(const Package& package, const Arrays& sample) {
    Supplies supplies = constant_supplies(package);
    Problems unheard;
    add_model_inputs(package, sample, {}, supplies, unheard);
    return supplies;
  }

  const Package& package_;
  std::vector<Epoch> epochs_;
  Supplies supplies_;
  Tracer tracer_;
  std::map<const Queue*, ValueId> outputs_;
  std::map<std::string, ValueId> ops_;
  std::vector<ValueId> last_reader_;
};

/// The model's values as they are, from which each substitution departs.
struct Baseline {
  const TracedSample& model;
  Numerics numerics;
  std::vector<Value> exact;
  std::vector<Value> rounded;

  /// What `variant` makes of the rounded operands of `op`, with its own constants and inputs.
  [[nodiscard]] Value substitute(const TracedSample& variant, const std::string& op,
                                 const Workers& workers) const {
    const Evaluation how{.workers = workers, .numerics = numerics};
    const std::function<Value(ValueId)> operand = [&](ValueId id) {
      const std::string* producer = variant.op_name(id);
      return producer != nullptr ? rounded[model.id_of(*producer)]
                                 : follow(variant.trace(), id, how, operand);
    };
    return follow(variant.trace(), variant.id_of(op), how, operand);
  }

  [[nodiscard]] Arrays outputs_with(const TracedSample& variant, std::span<const std::string> ops,
                                    const Workers& workers) const {
    std::vector<Value> moved(model.end());
    const auto has_moved = [&](ValueId id) { return !moved[id].empty(); };
    const auto value_of = [&](ValueId id) { return has_moved(id) ? moved[id] : exact[id]; };
    for (ValueId id = 0; id < model.end(); ++id) {
      if (!model.is_needed(id)) continue;
      const std::span<const ValueId> needs = needs_of(model.trace(), id);
      if (std::ranges::any_of(needs, has_moved))
        moved[id] = follow(model.trace(), id, {.exact = true, .workers = workers}, value_of);
      if (const std::string* op = model.op_name(id);
          op != nullptr && std::ranges::count(ops, *op) > 0) {
        const Value before = value_of(id);
        const Value changed = substitute(variant, *op, workers);
        moved[id] = Value::generate(before.shape(), workers, 1, [&](TileIndex at, Tile& tile) {
          combine(tile = changed[at], rounded[id][at], OpKind::subtract);
          combine(tile, before[at], OpKind::add);
        });
      }
      for (const ValueId need : needs) {
        if (model.last_reader(need) == id) moved[need] = {};
      }
    }
    return model.outputs(value_of);
  }
};

}  // namespace
}  // namespace executor

Sensitivities measure_sensitivities(const Package& model,
                                    std::span<const Substitution> substitutions,
                                    const Arrays& sample, const Numerics& numerics, int threads,
                                    const Monitor& monitor) {
  using namespace executor;
  const TracedSample traced(model, sample, monitor);
  std::map<const Package*, TracedSample> variants;
  for (const Substitution& each : substitutions)
    variants.try_emplace(each.variant, *each.variant, sample, monitor);

  TilePool pool;
  const Workers all{thread_count(threads), &monitor, &pool};
  const Baseline baseline{traced, numerics, traced.all_values({.exact = true, .workers = all}),
                          traced.all_values({.workers = all, .numerics = numerics})};
  const Arrays exact = traced.outputs([&](ValueId id) { return baseline.exact[id]; });
  Sensitivities found{{traced.outputs([&](ValueId id) { return baseline.rounded[id]; }), exact},
                      std::vector<ErrorSketch>(substitutions.size())};

  constexpr std::size_t kReports = 10;
  std::size_t reported = 0;
  std::vector<TilePool> pools(all.threads);
  const Monitor deaf;
  parallel_for(substitutions.size(), threads, [&](std::size_t index, int worker) {
    if (worker == 0 && index * kReports >= reported * substitutions.size()) {
      reported = (index * kReports / substitutions.size()) + 1;
      monitor.progress(fmt::format("measuring what each change of precision costs: {} of {}", index,
                                   substitutions.size()));
    }
    const Substitution& each = substitutions[index];
    const Workers one{1, worker == 0 ? &monitor : &deaf, &pools[worker]};
    found.added[index] = {baseline.outputs_with(variants.at(each.variant), each.ops, one), exact};
  });
  return found;
}

}  // namespace tw
