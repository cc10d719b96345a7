#include "compiler/lowering/lower.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "compiler/graph/dims.h"
#include "compiler/graph/evaluate.h"
#include "compiler/graph/graph.h"
#include "compiler/graph/patterns.h"
#include "compiler/lowering/arrange.h"
#include "compiler/lowering/finish/absorb.h"
#include "compiler/lowering/finish/formats.h"
#include "compiler/lowering/finish/names.h"
#include "compiler/lowering/foresight.h"
#include "compiler/lowering/ops/angles.h"
#include "compiler/lowering/ops/concat.h"
#include "compiler/lowering/ops/convolution.h"
#include "compiler/lowering/ops/elementwise.h"
#include "compiler/lowering/ops/embedding.h"
#include "compiler/lowering/ops/functions.h"
#include "compiler/lowering/ops/long_products.h"
#include "compiler/lowering/ops/matmul.h"
#include "compiler/lowering/ops/pooling.h"
#include "compiler/lowering/ops/reductions.h"
#include "compiler/lowering/ops/resample.h"
#include "compiler/lowering/refusals.h"
#include "compiler/lowering/tiles/host_steps.h"
#include "compiler/lowering/views.h"
#include "compiler/lowering/warnings.h"

namespace tw {
namespace lowering {
namespace {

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
    if (!facts.range.saturates || facts.masking[node.operands[0]].replaced == 0)
      return softmax(builder, in[0], op.axis);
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
  const Dataflow& dataflow = builder.dataflow();
  const bool has_own_writer =
      dataflow.nodes[tensor.edge.from].compute() != nullptr && tensor.edge.tms.empty() &&
      std::ranges::count(dataflow.outputs, tensor.edge.from, &Output::from) == 0;
  if (!has_own_writer) tensor = applied(builder, OpKind::nop, tensor);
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

Draft draft_of(const Graph& graph, const Facts& facts, const LoweringOptions& options,
               const Monitor& monitor) {
  const bool has_bfloat16_sums =
      !options.wide_accumulation && !NumberRange::of(options.precision.format).saturates;
  Builder builder(facts.range, has_bfloat16_sums && !options.precision.approximate);
  const std::vector<Foresight> ahead = look_ahead(graph);
  std::vector<int> uses_left = use_counts(graph);
  std::vector<Value> values(graph.nodes.size());
  for (ValueId id = 0; id < graph.size(); ++id) {
    monitor.poll();
    const GraphNode& node = graph[id];
    NodeLowering lowering{builder, graph, node, ahead[id], facts, options, {}};
    for (const ValueId operand : node.operands) {
      lowering.in.push_back(--uses_left[operand] == 0 ? std::move(values[operand])
                                                      : values[operand]);
    }
    const auto first_new = std::ssize(builder.dataflow().nodes);
    builder.begin(node.name, node.source, care_for(facts, id));
    clean_huge_padding(lowering);
    values[id] = std::visit(lowering, node.op);
    builder.end();
    ensure(values[id].shape == node.shape, "lowering changed a result's shape");
    if (const Tiled* result = values[id].on_chip();
        result != nullptr && result->edge.from >= first_new)
      builder.note_padding(*result);
    if (auto* input = std::get_if<OnHost>(&values[id].where)) {
      input->is_image = ahead[id].image;
      if (facts.masking[id].replaced > 0) input->binding.saturation = {kHuge};
    }
  }
  for (const GraphOutput& output : graph.outputs) {
    builder.begin(output.name, graph[output.value].source, care_for(facts, output.value));
    lower_output(builder, output, values[output.value], facts.masking[output.value]);
  }
  return builder.take();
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

}  // namespace
}  // namespace lowering

Dataflow lower(const Graph& graph, const LoweringOptions& options, const Monitor& monitor,
               Problems* warnings) {
  using namespace lowering;
  // With a dest of 16 bits, an op whose buffers are all Float32 computes in Float16.
  const bool is_short =
      options.precision.format == DataFormat::Float32 && !options.wide_accumulation;
  const Facts facts(graph, is_short ? Precision{DataFormat::Float16} : options.precision);
  if (Problems problems = reasons_to_refuse(graph, facts, options.precision); !problems.empty()) {
    throw Refusal(std::move(problems));
  }
  if (warnings != nullptr)
    std::ranges::move(reasons_to_warn(graph, facts), std::back_inserter(*warnings));
  Draft draft = draft_of(graph, facts, options, monitor);
  absorb_readers(draft);
  assign_formats(draft, options);
  assign_names(draft);
  Dataflow dataflow = compacted(std::move(draft.dataflow));
  declare_idle_inputs(graph, dataflow.host);
  put_inputs_in_model_order(graph, dataflow.host);
  verify(dataflow);
  return dataflow;
}

}  // namespace tw
