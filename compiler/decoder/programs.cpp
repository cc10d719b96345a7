#include "compiler/decoder/programs.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/decoder/head.h"
#include "compiler/decoder/rows.h"
#include "compiler/graph/patterns.h"
#include "compiler/lowering/tiles/tiling.h"
#include "compiler/passes/prune.h"

namespace tw {
namespace {

namespace names = decoder_names;

class ProgramBuilder {
 public:
  ProgramBuilder(const TokenModel& model, DecoderSize size, const std::string& program,
                 std::int64_t tokens)
      : model_(model),
        size_(size),
        prefix_(program + '.'),
        tokens_(tokens),
        rows_(size.batch * tokens),
        blocks_(lowering::tiles_for(Axis::c, size.context)) {
    for (const GraphNode& node : model.graph.nodes) {
      std::vector<RowValue> operands;
      for (const ValueId operand : node.operands) operands.push_back(values_[operand]);
      values_.push_back(is_any<ops::Input>(node)
                            ? RowValue{for_input(node), true}
                            : add_for_each_row(graph_, node, std::move(operands), rows_, prefix_));
    }
  }

  void add_choice() {
    std::int64_t piece = 0;
    for (const GraphOutput& output : model_.graph.outputs) {
      if (!output.name.starts_with(names::kLogits)) continue;
      const ValueId logits = output_of_model(output.name);
      const ValueId best = graph_.add(prefix_ + names::numbered("choice", piece),
                                      argmax_for(graph_[logits].shape[1]), {logits});
      graph_.outputs.push_back({prefix_ + names::numbered(names::kBest, piece++), best});
      graph_.outputs.push_back({prefix_ + output.name, logits});
    }
  }

  Graph finish() { return with_unique_names(pruned(std::move(graph_), IdleInputs::go)); }

 private:
  ValueId input(const std::string& name, Dims shape, const char* dtype = "float32") {
    const auto [known, is_new] = inputs_.try_emplace(name);
    if (is_new) known->second = graph_.add(prefix_ + name, ops::Input{std::move(shape), dtype});
    return known->second;
  }

  ValueId reshaped(ValueId value, Dims shape) {
    return graph_.add(graph_[value].name + ".shaped", ops::Reshape{std::move(shape)}, {value},
                      graph_[value].source);
  }

  [[nodiscard]] Dims for_all_rows(Dims shape) const {
    shape.insert(shape.begin(), rows_);
    return shape;
  }

  ValueId output_of_model(const std::string& name) {
    const auto output = std::ranges::find(model_.graph.outputs, name, &GraphOutput::name);
    ensure(output != model_.graph.outputs.end(), "a token's graph lacks an output");
    const auto [id, varies] = values_.at(output->value);
    return varies
               ? id
               : graph_.add(prefix_ + name, ops::Broadcast{for_all_rows(graph_[id].shape)}, {id});
  }

  ValueId for_input(const GraphNode& node) {
    const bool is_token = node.name == "token";
    const ValueId value =
        is_token || node.name == "position"
            ? input(is_token ? names::kTokens : names::kPositions, {size_.batch, tokens_}, "int64")
            : attention(next_layer_++);
    return reshaped(value, for_all_rows(node.shape));
  }

  /// `[B, T, heads, size]`.
  ValueId heads(const char* kind, int layer) {
    const ValueId value = output_of_model(names::numbered(kind, layer));
    return reshaped(value,
                    {size_.batch, tokens_, graph_[value].shape.at(1), graph_[value].shape.at(2)});
  }

  ValueId cached(const char* kind, int layer) {
    std::vector<ValueId> operands{heads(kind, layer), input(names::kBlock, {}, "int64")};
    if (const Dims shape = graph_[operands[0]].shape; tokens_ == 1) {
      for (const char* factor : {names::kKeep, names::kPut}) {
        operands.push_back(input(fmt::format("{}{}x{}", factor, shape[2], shape[3]),
                                 {ops::kBlockPositions, shape[2], shape[3]}));
      }
    }
    const std::string store = fmt::format("{}s.{}", kind, layer);
    const ValueId cache =
        graph_.add(prefix_ + store, ops::Cache{store, blocks_}, std::move(operands), store);
    graph_.outputs.push_back({store, cache});
    return cache;
  }

  ValueId attention(int layer) {
    const auto [scale, softcap, window] = model_.layers.at(layer);
    const std::string source = fmt::format("attention.{}", layer);
    const std::string name = prefix_ + source;
    const ValueId queries = graph_.add(
        name + ".scale", ops::Binary{ops::BinaryFunction::multiply},
        {heads("query", layer), graph_.add_constant(name + ".factor", {}, {scale})}, source);
    const ValueId keys = cached("key", layer);
    const ValueId values = cached("value", layer);
    const ValueId mask = input(names::kMask + std::to_string(window),
                               {size_.batch, tokens_, blocks_ * ops::kBlockPositions});
    return graph_.add(name, ops::Attention{softcap}, {queries, keys, values, mask}, source);
  }

  const TokenModel& model_;
  DecoderSize size_;
  std::string prefix_;
  std::int64_t tokens_;  // Of each sequence, in one call.
  std::int64_t rows_;
  std::int64_t blocks_;
  Graph graph_;
  std::vector<RowValue> values_;  // By node of the model's graph.
  std::map<std::string, ValueId> inputs_;
  int next_layer_ = 0;
};

}  // namespace

Graph decode_graph(const TokenModel& model, DecoderSize size) {
  ProgramBuilder builder(model, size, kDecode, 1);
  builder.add_choice();
  return builder.finish();
}

Graph prefill_graph(const TokenModel& model, DecoderSize size) {
  return ProgramBuilder(model, size, kPrefill, ops::kBlockPositions).finish();
}

}  // namespace tw
