#include "analysis/executor/evaluate.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "analysis/executor/error_tally.h"
#include "analysis/executor/ops/ops.h"
#include "arch/rounding.h"
#include "support/error.h"

namespace tw::executor {
namespace {

[[noreturn]] void refuse(const Queue& queue, std::string why) {
  throw Refusal({.rule = "cannot-run",
                 .subject = queue.name,
                 .message = std::move(why),
                 .line = queue.line.number});
}

/// The host's entry that an embedding looks into, if that is its table. It is never loaded whole.
const Recipe::HostEntry* host_table_of(const Trace& trace, const Recipe& recipe) {
  const auto* result = std::get_if<Recipe::OpResult>(&recipe.what);
  if (result == nullptr) return nullptr;
  const Op& op = *result->op->op;
  if (!op.kind.is<chip::Embedding>() || op.operands.empty() || !op.operands[0].tms.empty()) {
    return nullptr;
  }
  return std::get_if<Recipe::HostEntry>(&trace[recipe.inputs[0]].what);
}

/// Follows one recipe, given a value for each of its inputs.
struct Cook {
  const Trace& trace;
  const Recipe& recipe;
  std::vector<Value> inputs;
  bool exact;
  const Evaluation& how;
  const Workers& workers = how.workers;

  Value operator()(const Recipe::HostEntry& host) const {
    return Value::generate(host.queue->blocking.shape(), workers, 2, reader_of(host));
  }

  Value operator()(const Recipe::Zeros& zeros) const {
    return Value::zeros(zeros.queue->blocking.shape());
  }

  Value operator()(const Recipe::Written& written) const {
    const Tms& tms = written.queue->input_tms;
    if (const auto fault = fault_in(tms, inputs[0].shape())) refuse(*written.queue, *fault);
    return inputs[0].after(tms, workers);
  }

  Value operator()(const Recipe::Resliced& view) const {
    return Value::select(view.queue->blocking.shape(), inputs, [&](TileIndex at) -> const Tile& {
      return inputs[at.t][{view.slices[at.t], at.row, at.col}];
    });
  }

  Value operator()(const Recipe::OpResult& result) const {
    const Op& op = *result.op->op;
    OpCall call{.op = &op,
                .kind = op.kind,
                .attributes = op.attributes,
                .blocking = op.blocking,
                .packed = op.out_format,
                .tile = op.tile,
                .sum = inputs.size() > op.operands.size() ? &inputs.back() : nullptr,
                .exact = exact,
                .path = exact ? std::nullopt : Datapath::of(op, result.op->fused, how.numerics),
                .workers = workers};
    for (std::size_t index = 0; index < op.operands.size(); ++index) {
      const Tms& tms = op.operands[index].tms;
      if (const auto fault = fault_in(tms, inputs[index].shape())) call.refuse(*fault);
      call.operands.push_back(inputs[index].after(tms, workers));
    }
    if (is_elementwise(op.kind) && !op.operands.empty()) {
      const Extent given = result.op->sources[0].tile();
      const Extent arrives = transposes(op.operands[0].tms) ? given.transposed() : given;
      call.tile = {std::min(op.tile.rows, arrives.rows), std::min(op.tile.cols, arrives.cols)};
    }
    Value value = result_of(call, result.op->fused);
    if (how.finder != nullptr) how.finder->observe(call, value);
    return value;
  }

  [[nodiscard]] Value result_of(const OpCall& call, const FusedOp* fused) const {
    if (const Recipe::HostEntry* table = host_table_of(trace, recipe)) {
      return compute_embedding(call, {table->queue->blocking.shape(), reader_of(*table)});
    }
    return fused != nullptr ? compute_fused(call, *fused) : compute(call);
  }

  [[nodiscard]] Value::Filler reader_of(const Recipe::HostEntry& host) const {
    return [&host, exact = exact](TileIndex at, Tile& tile) {
      host.supply->hand_over(*host.queue, host.entry, at, exact, tile);
      if (!exact) round_to_format(tile, host.queue->format);
    };
  }
};

class Evaluator {
 public:
  Evaluator(const Trace& trace, std::span<const ValueId> wanted, const Evaluation& how)
      : trace_(trace), how_(how), uses_(trace.size()) {
    for (const ValueId id : wanted) ++uses_[id];
    for (auto id = static_cast<ValueId>(trace.size()); id-- > 0;) {
      if (uses_[id] == 0) continue;
      for (const ValueId input : needs_of(trace, id)) ++uses_[input];
    }
  }

  /// Depth first, so that one sample is finished, and its tensors dropped, before the next begins.
  Value take(ValueId wanted) {
    std::vector<ValueId> stack{wanted};
    while (!stack.empty()) {
      const ValueId id = stack.back();
      const std::size_t depth = stack.size();
      if (!live_.contains(id)) {
        const std::span<const ValueId> needs = needs_of(trace_, id);
        std::copy_if(needs.rbegin(), needs.rend(), std::back_inserter(stack),
                     [&](ValueId input) { return !live_.contains(input); });
        if (stack.size() > depth) continue;
        compute_value(id);
      }
      stack.pop_back();
    }
    const Live& live = live_[wanted];
    Value value = how_.exact ? live.exact : live.rounded;
    release(wanted);
    return value;
  }

  [[nodiscard]] std::vector<OpError> errors() const { return tally_.errors(); }

 private:
  struct Live {
    Value exact;
    Value rounded;
  };

  void compute_value(ValueId id) {
    Live live;
    if (how_.exact || how_.measure_errors) live.exact = cook(id, inputs_of(id, &Live::exact), true);
    if (!how_.exact || how_.measure_errors) {
      live.rounded = cook(id, inputs_of(id, &Live::rounded), false);
    }
    if (how_.measure_errors) measure(id, live);
    for (const ValueId input : needs_of(trace_, id)) release(input);
    live_.emplace(id, std::move(live));
  }

  [[nodiscard]] std::vector<Value> inputs_of(ValueId id, Value Live::* version) {
    const std::span<const ValueId> needs = needs_of(trace_, id);
    std::vector<Value> inputs(trace_[id].inputs.size() - needs.size());
    for (const ValueId input : needs) inputs.push_back(live_[input].*version);
    return inputs;
  }

  [[nodiscard]] Value cook(ValueId id, std::vector<Value> inputs, bool exact) const {
    return std::visit(Cook{trace_, trace_[id], std::move(inputs), exact, how_}, trace_[id].what);
  }

  void measure(ValueId id, const Live& live) {
    const auto* result = std::get_if<Recipe::OpResult>(&trace_[id].what);
    if (result == nullptr || is_raw(result->op->op->out_format)) return;
    const Op& op = *result->op->op;
    std::vector<Value> inputs = inputs_of(id, &Live::exact);
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      const ValueId input = trace_[id].inputs[index];
      if (!inputs[index].empty() && std::holds_alternative<Recipe::HostEntry>(trace_[input].what)) {
        inputs[index] = live_[input].rounded;
      }
    }
    std::vector<const Op*> producers;
    for (ValueId input : trace_[id].inputs) {
      while (std::holds_alternative<Recipe::Written>(trace_[input].what))
        input = trace_[input].inputs[0];
      if (const auto* producer = std::get_if<Recipe::OpResult>(&trace_[input].what))
        producers.push_back(producer->op->op);
    }
    tally_.add(op, std::move(producers),
               {live.exact, cook(id, std::move(inputs), false), live.rounded},
               how_.counted != nullptr ? &how_.counted->at(&op) : nullptr);
  }

  void release(ValueId id) {
    if (--uses_[id] == 0) live_.erase(id);
  }

  const Trace& trace_;
  const Evaluation& how_;
  std::vector<int> uses_;
  std::unordered_map<ValueId, Live> live_;
  ErrorTally tally_;
};

}  // namespace

std::span<const ValueId> needs_of(const Trace& trace, ValueId id) {
  return std::span(trace[id].inputs).subspan(host_table_of(trace, trace[id]) != nullptr ? 1 : 0);
}

Value follow(const Trace& trace, ValueId id, const Evaluation& how,
             const std::function<Value(ValueId)>& value_of) {
  const std::span<const ValueId> needs = needs_of(trace, id);
  std::vector<Value> inputs(trace[id].inputs.size() - needs.size());
  for (const ValueId input : needs) inputs.push_back(value_of(input));
  return std::visit(Cook{trace, trace[id], std::move(inputs), how.exact, how}, trace[id].what);
}

std::vector<OpError> evaluate(const Trace& trace, std::span<const ValueId> wanted,
                              const Evaluation& how,
                              const std::function<void(std::size_t, const Value&)>& deliver) {
  Evaluator evaluator(trace, wanted, how);
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    deliver(index, evaluator.take(wanted[index]));
  }
  return evaluator.errors();
}

}  // namespace tw::executor
