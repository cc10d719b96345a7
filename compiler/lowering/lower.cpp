#include "compiler/lowering/lower.h"

#include <algorithm>
#include <deque>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "compiler/graph/dims.h"
#include "compiler/graph/evaluate.h"
#include "compiler/graph/graph.h"
#include "compiler/graph/patterns.h"
#include "compiler/graph/state.h"
#include "compiler/lowering/arrange.h"
#include "compiler/lowering/finish/absorb.h"
#include "compiler/lowering/finish/formats.h"
#include "compiler/lowering/finish/names.h"
#include "compiler/lowering/foresight.h"
#include "compiler/lowering/long_vectors.h"
#include "compiler/lowering/ops/angles.h"
#include "compiler/lowering/ops/attention.h"
#include "compiler/lowering/ops/concat.h"
#include "compiler/lowering/ops/convolution.h"
#include "compiler/lowering/ops/elementwise.h"
#include "compiler/lowering/ops/embedding.h"
#include "compiler/lowering/ops/functions.h"
#include "compiler/lowering/ops/long_products.h"
#include "compiler/lowering/ops/matmul.h"
#include "compiler/lowering/ops/partial_argmax.h"
#include "compiler/lowering/ops/pooling.h"
#include "compiler/lowering/ops/reductions.h"
#include "compiler/lowering/ops/resample.h"
#include "compiler/lowering/ops/state.h"
#include "compiler/lowering/refusals.h"
#include "compiler/lowering/tiles/host_steps.h"
#include "compiler/lowering/views.h"
#include "compiler/lowering/warnings.h"

namespace tw {
namespace lowering {
namespace {

/// The program's parameter for the input `block`, which numbers a block of a cache.
std::string parameter_for(const Graph& graph, ValueId block) {
  std::set<ValueId> earlier;
  for (const GraphNode& node : graph.nodes) {
    if (is_any<ops::Cache>(node) && node.operands[1] < block) earlier.insert(node.operands[1]);
  }
  return earlier.empty() ? "$p_block" : "$p_block_" + std::to_string(earlier.size());
}

// A visitor of ops::Any: one Graph node's result from its operands'.
struct NodeLowering {
  Builder& builder;
  const Graph& graph;
  const GraphNode& node;
  const Foresight& ahead;
  const Facts& facts;
  const LoweringOptions& options;
  std::vector<Value> in;

  Value operator()(const ops::Input& op) const {
    return {op.shape, OnHost{{.name = node.name, .shape = op.shape, .dtype = op.dtype}}};
  }
  Value operator()(const ops::Constant& op) const { return {op.shape, Known{op.values}}; }
  Value operator()(const ops::Integers& op) const {
    return {op.shape, Known{evaluate(node, {}).values}};
  }

  Value operator()(const ops::Unary& op) const {
    const bool is_sine = op.function == ops::UnaryFunction::sin;
    if (options.reduces_angles || (!is_sine && op.function != ops::UnaryFunction::cos))
      return function(builder, op.function, in[0]);
    return with_turns_removed(builder, is_sine ? OpKind::sine : OpKind::cosine, in[0],
                              facts.bounds[node.operands[0]]);
  }
  Value operator()(const ops::Clip& op) const { return clip(builder, in[0], op.low, op.high); }
  Value operator()(const ops::LeakyRelu& op) const {
    return unary(builder, chip::Function{OpKind::lrelu, op.slope}, in[0]);
  }
  Value operator()(const ops::Power& op) const {
    return power(builder, in[0], op.exponent, facts.bounds[node.operands[0]].may_be_zero());
  }
  Value operator()(const ops::Binary& op) const {
    return function(builder, op.function, in[0], in[1]);
  }
  Value operator()(const ops::Where&) const { return where(builder, in[0], in[1], in[2]); }

  Value operator()(const ops::MatMul&) const {
    if (ahead.returned && builder.guards_sums()) {
      if (std::optional<Value> scores = centred_scores(builder, in[0], in[1]))
        return std::move(*scores);
    }
    return matmul(builder, in[0], in[1], ahead.head_size);
  }
  Value operator()(const ops::Reduce& op) const {
    return reduce(builder, op.function, in[0], op.axes);
  }
  Value operator()(const ops::Softmax& op) const {
    const bool hides_masks =
        !facts.range.saturates || facts.masking[node.operands[0]].replaced == 0;
    if (ahead.wrapped && hides_masks && wrapped_tiling(node.shape))
      return softmax_in_place(builder, in[0]);
    if (hides_masks) return softmax(builder, in[0], op.axis);
    // Padding can sink no lower than masked scores do, so in a wholly masked row it gets a share.
    const Value scores = in[0].on_chip() == nullptr
                             ? in[0]
                             : Value{node.shape, cleaned(builder, settled(builder, in[0]), kAxes)};
    Value shares = softmax(builder, scores, op.axis);
    std::get<Tiled>(shares.where).zeroed = {};
    return shares;
  }
  Value operator()(const ops::LayerNorm& op) const {
    return normalise(builder, in[0], leading(op.axis), op.epsilon, true);
  }
  Value operator()(const ops::RmsNorm& op) const {
    return normalise(builder, in[0], leading(op.axis), op.epsilon, false);
  }
  Value operator()(const ops::GroupNorm& op) const {
    return normalise(builder, in[0], leading(1) * op.groups, op.epsilon, true);
  }

  Value operator()(const ops::Conv& op) const {
    return biased(convolution(builder, op, in[0], in[1], node.shape));
  }
  Value operator()(const ops::ConvTranspose& op) const {
    return biased(transposed_convolution(builder, op, in[0], in[1], node.shape));
  }
  Value operator()(const ops::MaxPool& op) const {
    return max_pool(builder, op, in[0], node.shape);
  }
  Value operator()(const ops::AveragePool& op) const {
    return average_pool(builder, op, in[0], node.shape);
  }

  Value operator()(const ops::Resample& op) const { return resample(builder, op, in[0]); }
  Value operator()(const ops::Reshape&) const { return reshaped(in[0], node.shape); }
  Value operator()(const ops::Transpose& op) const {
    return with_axes_permuted(builder, in[0], op.permutation);
  }
  Value operator()(const ops::Broadcast&) const { return expanded(builder, in[0], node.shape); }
  Value operator()(const ops::Slice& op) const { return slice(builder, op, in[0]); }
  Value operator()(const ops::Concat& op) const { return concat(builder, in, op.axis); }
  Value operator()(const ops::Pad& op) const { return pad(builder, op, in[0]); }
  Value operator()(const ops::Embedding&) const {
    if (is_plain_lookup(graph, node)) return embedding(builder, in[0], in[1]);
    return embedding_by_matmul(builder, in[0], in[1], *facts.integers.index_range(node));
  }
  Value operator()(const ops::State&) const { return previous_state(builder, node, ahead.image); }
  Value operator()(const ops::Cache&) const {
    return cache(builder, node, in, parameter_for(graph, node.operands[1]));
  }
  Value operator()(const ops::Attention& op) const { return attention(builder, op, in); }
  Value operator()(const ops::PartialArgMax& op) const {
    return partial_argmax(builder, op, in[0]);
  }
  Value operator()(const ops::Unsupported&) const {
    fail_internally("an unsupported op was not refused");
  }

  [[nodiscard]] std::int64_t leading(std::int64_t axes) const {
    return volume(std::span(node.shape).first(axes));
  }
  [[nodiscard]] Value biased(const Value& image) const {
    if (in.size() < 3) return image;
    return binary(builder, OpKind::add, image, reshaped(in[2], {node.shape[1], 1, 1}));
  }
};

std::optional<Restoration> restoration_of(const Masking& masking, const NumberRange& range) {
  // A constant is sure to have been replaced; an input seldom holds a mask.
  const float replaced =
      masking.replaced_constant > 0 ? masking.replaced_constant : masking.replaced;
  if (replaced == 0) return std::nullopt;
  return Restoration{range.masked,
                     std::clamp(replaced / kHuge, 1.0F, std::numeric_limits<float>::max())};
}

void lower_output(Builder& builder, const GraphOutput& output, const Value& value,
                  const Masking& masking) {
  Tiled tensor = settled(builder, value);
  if (!host_reads(tensor.tiling, value.shape)) tensor = compact(builder, {value.shape, tensor});
  tensor = with_own_writer(builder, tensor);
  HostRoute route = *host_reads(tensor.tiling, value.shape);
  builder.output({.name = output.name,
                  .shape = value.shape,
                  .dtype = output.dtype,
                  .steps = std::move(route.steps),
                  .extent = std::move(route.extent),
                  .restoration = restoration_of(masking, builder.range())},
                 tensor.edge);
}

Care care_for(const Facts& facts, ValueId id) {
  if (facts.integers.needs_exactness(id)) return Care::exact;
  return facts.masking[id].after_input || facts.magnified[id] ? Care::plain : Care::none;
}

void clean_huge_padding(NodeLowering& lowering) {
  if (!could_overflow_padding(lowering.graph, lowering.node)) return;
  for (std::size_t index = 0; index < lowering.in.size(); ++index) {
    Value& value = lowering.in[index];
    if (value.on_chip() != nullptr && lowering.facts.masking[lowering.node.operands[index]].huge)
      value.where = cleaned(lowering.builder, settled(lowering.builder, value), kAxes);
  }
}

/// With a dest of 16 bits, an op whose buffers are all Float32 computes in Float16.
Precision precision_in_dest(const LoweringOptions& options) {
  const bool is_short =
      options.precision.format == DataFormat::Float32 && !options.wide_accumulation;
  return is_short ? Precision{DataFormat::Float16} : options.precision;
}

bool must_guard_sums(const LoweringOptions& options) {
  const bool has_bfloat16_sums =
      !options.wide_accumulation && !NumberRange::of(options.precision.format).saturates;
  return has_bfloat16_sums && !options.precision.approximate;
}

/// Lowers a graph one node at a time. Its arguments must outlive it.
class Drafter {
 public:
  Drafter(const Graph& graph, const LoweringOptions& options, Problems* warnings,
          WeightPool* pool = nullptr)
      : graph_(graph),
        options_(options),
        facts_(graph, precision_in_dest(options)),
        builder_(facts_.range, must_guard_sums(options), pool),
        ahead_(look_ahead(graph)),
        uses_left_(use_counts(graph)),
        values_(graph.nodes.size()) {
    if (Problems problems = reasons_to_refuse(graph, facts_, options.precision); !problems.empty())
      throw Refusal(std::move(problems));
    if (warnings != nullptr)
      std::ranges::move(reasons_to_warn(graph, facts_), std::back_inserter(*warnings));
  }

  [[nodiscard]] bool has_more() const { return next_ < graph_.size(); }
  /// The elements of the constants that the nodes so far have read.
  [[nodiscard]] std::int64_t constants_read() const { return constants_read_; }

  /// Returns the node that it lowered.
  ValueId step() {
    const ValueId id = next_++;
    const GraphNode& node = graph_[id];
    NodeLowering lowering{builder_, graph_, node, ahead_[id], facts_, options_, {}};
    for (const ValueId operand : node.operands) {
      const bool last = --uses_left_[operand] == 0 && !is_any<ops::State>(graph_[operand]);
      lowering.in.push_back(last ? std::move(values_[operand]) : values_[operand]);
      if (is_any<ops::Constant>(graph_[operand])) constants_read_ += volume(graph_[operand].shape);
    }
    const auto first_new = std::ssize(builder_.dataflow().nodes);
    builder_.begin(node.name, node.source, care_for(facts_, id), ahead_[id].compounds);
    clean_huge_padding(lowering);
    Value& value = values_[id] = std::visit(lowering, node.op);
    builder_.end();
    ensure(value.shape == node.shape, "lowering changed a result's shape");
    if (const Tiled* result = value.on_chip(); result != nullptr && result->edge.from >= first_new)
      builder_.note_padding(*result);
    if (auto* input = std::get_if<OnHost>(&value.where)) {
      input->is_image = ahead_[id].image;
      input->wraps = ahead_[id].wrapped;
      if (facts_.masking[id].replaced > 0) input->binding.saturation = {kHuge};
    }
    return id;
  }

  Draft finish() {
    for (const GraphOutput& output : graph_.outputs) {
      const Value& value = values_[output.value];
      builder_.begin(output.name, graph_[output.value].source, care_for(facts_, output.value));
      if (const GraphNode* state = state_fed_by(graph_, output)) {
        write_state(builder_, *state, values_[state - graph_.nodes.data()], value);
      } else if (!stays_on_chip(graph_, output)) {
        lower_output(builder_, output, value, facts_.masking[output.value]);
      }
    }
    Draft draft = builder_.take();
    absorb_readers(draft);
    return draft;
  }

 private:
  const Graph& graph_;
  const LoweringOptions& options_;
  Facts facts_;
  Builder builder_;
  std::vector<Foresight> ahead_;
  std::vector<int> uses_left_;
  std::vector<Value> values_;
  ValueId next_ = 0;
  std::int64_t constants_read_ = 0;
};

void bind_parameters(const Graph& graph, HostInterface& host) {
  std::set<ValueId> bound;
  for (const GraphNode& node : graph.nodes) {
    const auto* cache = node.as<ops::Cache>();
    if (cache == nullptr || !bound.insert(node.operands[1]).second) continue;
    const GraphNode& block = graph[node.operands[1]];
    host.inputs.push_back({.name = block.name,
                           .shape = block.shape,
                           .dtype = block.as<ops::Input>()->dtype,
                           .queue = parameter_for(graph, node.operands[1]),
                           .table_rows = cache->blocks});
  }
}

// An input that nothing reads is still one that the caller may pass.
void declare_idle_inputs(const Graph& graph, HostInterface& host) {
  for (const GraphNode& node : graph.nodes) {
    const auto* input = node.as<ops::Input>();
    if (input == nullptr || std::ranges::count(host.inputs, node.name, &HostBinding::name) > 0)
      continue;
    host.inputs.push_back({.name = node.name, .shape = input->shape, .dtype = input->dtype});
  }
}

// Callers may pass inputs by position.
void put_inputs_in_model_order(const Graph& graph, HostInterface& host) {
  std::ranges::stable_sort(host.inputs, {}, [&](const HostBinding& binding) {
    return std::ranges::find(graph.nodes, binding.name, &GraphNode::name);
  });
}

Dataflow finished(Draft draft, const Graph& graph, const LoweringOptions& options) {
  assign_formats(draft, options);
  assign_names(draft);
  Dataflow dataflow = compacted(std::move(draft.dataflow));
  bind_parameters(graph, dataflow.host);
  declare_idle_inputs(graph, dataflow.host);
  put_inputs_in_model_order(graph, dataflow.host);
  verify(dataflow);
  return dataflow;
}

void mark_shared_weights(std::vector<Draft>& drafts, WeightPool& pool) {
  std::map<const Tensor*, std::set<const Draft*>> users;
  std::vector<HostTensor*> weights;
  for (Draft& draft : drafts) {
    for (std::size_t id = 0; id < draft.roles.size(); ++id) {
      auto* host = std::get_if<HostTensor>(&draft.dataflow.nodes[id].what);
      if (!is_weight(draft.roles[id]) || !host->data) continue;
      // It may have been cut from a larger one since the pool saw it.
      host->data = pool.one_of(std::move(host->data));
      users[host->data.get()].insert(&draft);
      weights.push_back(host);
    }
  }
  for (HostTensor* weight : weights) weight->shared = users[weight->data.get()].size() > 1;
}

}  // namespace
}  // namespace lowering

Dataflow lower(const Graph& graph, const LoweringOptions& options, const Monitor& monitor,
               Problems* warnings) {
  lowering::Drafter drafter(graph, options, warnings);
  for (; drafter.has_more(); drafter.step()) monitor.poll();
  return lowering::finished(drafter.finish(), graph, options);
}

std::vector<Dataflow> lower_together(std::vector<Graph> graphs, const LoweringOptions& options,
                                     const Monitor& monitor, Problems& warnings) {
  using namespace lowering;
  WeightPool pool;
  std::deque<Drafter> drafters;
  for (const Graph& graph : graphs) drafters.emplace_back(graph, options, &warnings, &pool);
  // The one that lags goes next, so that all are done with a weight at about the same time.
  const auto lead = [](const Drafter& each) {
    return std::pair(!each.has_more(), each.constants_read());
  };
  for (auto next = drafters.begin(); next->has_more();
       next = std::ranges::min_element(drafters, {}, lead)) {
    monitor.poll();
    GraphNode& node = graphs[next - drafters.begin()].nodes[next->step()];
    if (auto* constant = std::get_if<ops::Constant>(&node.op)) constant->values.reset();
  }
  std::vector<Draft> drafts;
  for (Drafter& drafter : drafters) drafts.push_back(drafter.finish());
  mark_shared_weights(drafts, pool);
  std::vector<Dataflow> dataflows;
  for (std::size_t index = 0; index < drafts.size(); ++index)
    dataflows.push_back(finished(std::move(drafts[index]), graphs[index], options));
  return dataflows;
}

}  // namespace tw
