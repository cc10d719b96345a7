#include "compiler/decoder/compile_decoder.h"

#include <algorithm>
#include <utility>

#include "compiler/decoder/factors.h"
#include "compiler/decoder/head.h"
#include "compiler/driver/for_target.h"
#include "compiler/driver/model_facts.h"
#include "compiler/driver/stateful.h"
#include "compiler/host/split.h"
#include "compiler/lowering/lower.h"
#include "compiler/passes/guard_branches.h"
#include "compiler/passes/simplify.h"

namespace tw {
namespace {

void append_graph(Graph& whole, const Graph& part) {
  const ValueId first = whole.size();
  for (GraphNode node : part.nodes) {
    for (ValueId& operand : node.operands) operand += first;
    whole.nodes.push_back(std::move(node));
  }
  for (GraphOutput output : part.outputs) {
    output.value += first;
    whole.outputs.push_back(std::move(output));
  }
}

/// The host reads them only to sample.
void leave_logits_on_chip(Dataflow& decode) {
  const std::string name = std::string(kDecode) + '.' + decoder_names::kLogits;
  for (const HostBinding& binding : decode.host.outputs) {
    if (binding.name.starts_with(name))
      std::ranges::find(decode.outputs, binding.queue, &Output::name)->on_demand = true;
  }
}

Problems with_remedy_for_memory(Problems problems) {
  for (Problem& problem : problems) {
    if (problem.rule == "out-of-memory")
      problem.remedy =
          "the caches grow with the batch and the context, and a weight format of Bfp8_b about "
          "halves the weights";
  }
  return problems;
}

}  // namespace

Compiled compile_decoder(TokenModel model, DecoderSize size, const TargetRequest& request,
                         const CompileOptions& options, const Monitor& monitor) {
  const Platform target = load_platform(request.spec, request.options);
  const ValueId logits =
      std::ranges::find(model.graph.outputs, decoder_names::kLogits, &GraphOutput::name)->value;
  const ModelSource::Decoder decoder{size.batch, size.context, model.graph[logits].shape.at(0)};
  model = with_factors_in_weights(std::move(model));
  model.graph = with_head_in_pieces(std::move(model.graph));
  std::vector<Graph> graphs;
  graphs.push_back(decode_graph(model, size));
  graphs.push_back(prefill_graph(model, size));
  model = {};

  std::vector<HostSplit> splits;
  Graph host_ops;
  for (Graph& graph : graphs) {
    HostSplit& split = splits.emplace_back(split_off_host_ops(tidied(std::move(graph), monitor)));
    graph = with_branches_guarded(simplified(std::exchange(split.chip, {}), monitor));
    if (split.host) append_graph(host_ops, *split.host);
  }

  // Lowering frees each weight as it goes, so no other copy of a graph may hold one.
  std::vector<Graph> outlines = graphs;
  for (Graph& outline : outlines) {
    for (GraphNode& node : outline.nodes) {
      if (auto* constant = std::get_if<ops::Constant>(&node.op)) constant->values.reset();
    }
  }

  monitor.progress("lowering to chip ops");
  Problems warnings;
  std::vector<Dataflow> dataflows = lower_together(
      std::move(graphs), lowering_options(target, options.precision, warnings), monitor, warnings);
  leave_logits_on_chip(dataflows.front());
  std::vector<NamedProgram> programs;
  ModelFacts facts;
  for (const char* name : {kDecode, kPrefill}) {
    Dataflow& dataflow = dataflows[programs.size()];
    dataflow.host = with_computed_arrays(std::move(dataflow.host), splits[programs.size()]);
    facts.add(outlines[programs.size()], dataflow);
    programs.push_back({name, with_arithmetic_settled(std::move(dataflow), target, options)});
  }
  try {
    Compiled result = map_programs(std::move(programs), request, options, monitor);
    if (!host_ops.outputs.empty())
      result.host_ops = std::make_shared<const Graph>(std::move(host_ops));
    result.warnings.insert(result.warnings.begin(), warnings.begin(), warnings.end());
    result.recipe = {{.decoder = decoder}, options};
    facts.annotate(result);
    return result;
  } catch (const Refusal& refusal) {
    throw Refusal(with_remedy_for_memory(refusal.problems()));
  }
}

}  // namespace tw
