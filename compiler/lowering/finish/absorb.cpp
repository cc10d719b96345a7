#include "compiler/lowering/finish/absorb.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/lowering/tiles/tile_moves.h"
#include "ir/ops/epilogue.h"

namespace tw::lowering {
namespace {

// The kernel adds row 0 of each bias tile to every row.
bool is_bias(const Dataflow& dataflow, const Edge& edge) {
  const Node& node = dataflow.nodes[edge.from];
  if (!node.is_constant() || node.shape.t * node.shape.rows > 1 || transposes(edge.tms))
    return false;
  const std::vector<float>& values = node.host()->data->values;
  return std::equal(values.begin() + node.host()->data->cols(), values.end(), values.begin());
}

// Makes `producer` do the work of `reader` too, if it can.
bool absorb(const Dataflow& dataflow, Compute& producer, const Compute& reader) {
  // The rest waits until formats are known, and the balancer can tell what pays.
  const bool is_dense_product = producer.kind.traits().multiplies && producer.sparse() == nullptr;
  if (is_sfpu(reader.kind) || !(is_dense_product || is_binary(producer.kind))) return false;
  const Edge& addend = reader.operands.back();
  const bool adds_bias = is_dense_product && is_binary(reader.kind) && is_bias(dataflow, addend);
  return absorb_epilogue(producer, reader.kind, reader.attributes, adds_bias ? &addend : nullptr);
}

void absorb_biases_and_relus(Draft& draft) {
  Dataflow& dataflow = draft.dataflow;
  std::vector<std::vector<NodeId>> readers = live_readers(dataflow);
  std::vector<NodeId> stand_in(dataflow.nodes.size());
  std::iota(stand_in.begin(), stand_in.end(), 0);
  for (NodeId id = 0; id < std::ssize(dataflow.nodes); ++id) {
    Compute* reader = dataflow.nodes[id].compute();
    if (reader == nullptr || readers[id].empty()) continue;
    for (Edge& operand : reader->operands) operand.from = stand_in[operand.from];
    const Edge& edge = reader->operands.front();
    Compute* producer = dataflow.nodes[edge.from].compute();
    if (producer == nullptr || !edge.tms.empty() || readers[edge.from].size() > 1) continue;
    if (!absorb(dataflow, *producer, *reader)) continue;
    stand_in[id] = edge.from;
    draft.needs[edge.from].join(draft.needs[id]);
    readers[edge.from] = readers[id];
  }
  for (Output& output : dataflow.outputs) output.from = stand_in[output.from];
}

bool takes_columns(const Compute& op) {
  const auto* splice = op.kind.as<chip::Splice>();
  return splice != nullptr && splice->axis == Axis::c && op.operands.size() == 1 &&
         op.operands.front().tms.empty();
}

// True when `id` is a matmul by constants whose readers each take columns, and all together no
// more than there are.
bool is_read_in_parts(const Dataflow& dataflow, NodeId id, const std::vector<NodeId>& readers) {
  const Node& node = dataflow.nodes[id];
  if (node.compute() == nullptr || !node.compute()->kind.is<chip::Matmul>() || node.shape.t > 1)
    return false;
  for (const Edge& edge : std::span(node.compute()->operands).subspan(1)) {
    const Node& constant = dataflow.nodes[edge.from];
    if (!constant.is_constant() || constant.shape.cols != node.shape.cols || transposes(edge.tms))
      return false;
  }
  int columns = 0;
  for (const NodeId reader : readers) {
    if (reader == kHostReader || !takes_columns(*dataflow.nodes[reader].compute())) return false;
    columns += dataflow.nodes[reader].shape.cols;
  }
  return columns <= node.shape.cols;
}

NodeId add_columns_of(Draft& draft, NodeId constant, SpliceRange range) {
  Node part = draft.dataflow.nodes[constant];
  const Tensor& whole = *part.host()->data;
  part.shape.cols = range.length;
  Tensor tensor = Tensor::zeros(part.shape);
  for (std::int64_t row = 0; row < whole.rows(); ++row) {
    std::copy_n(
        whole.values.begin() + (row * whole.cols()) + (std::int64_t{range.begin} * kTileSide),
        tensor.cols(), &tensor.at(0, row, 0));
  }
  std::get<HostTensor>(part.what).data = std::make_shared<const Tensor>(std::move(tensor));
  draft.dataflow.nodes.push_back(std::move(part));
  draft.roles.push_back(draft.roles[constant]);
  draft.needs.push_back(draft.needs[constant]);
  return static_cast<NodeId>(draft.roles.size()) - 1;
}

// Query, key and value often come from one matmul.
void split_products(Draft& draft) {
  std::vector<Node>& nodes = draft.dataflow.nodes;
  const std::vector<std::vector<NodeId>> readers = live_readers(draft.dataflow);
  for (NodeId id = 0; id < std::ssize(readers); ++id) {
    if (readers[id].empty() || !is_read_in_parts(draft.dataflow, id, readers[id])) continue;
    for (const NodeId reader : readers[id]) {
      const SpliceRange range = nodes[reader].compute()->kind.get<chip::Splice>().ranges.front();
      Compute part = *nodes[id].compute();
      for (Edge& edge : std::span(part.operands).subspan(1))
        edge.from = add_columns_of(draft, edge.from, range);
      nodes[reader] = {
          nodes[id].name, nodes[id].source_name, nodes[reader].shape, {}, std::move(part)};
      draft.roles[reader] = draft.roles[id];
      draft.needs[reader].join(draft.needs[id]);
    }
    // The whole weight is dead, and there may be many like it.
    std::get<HostTensor>(nodes[nodes[id].compute()->operands[1].from].what).data.reset();
  }
}

}  // namespace

void absorb_readers(Draft& draft) {
  absorb_biases_and_relus(draft);
  split_products(draft);
}

}  // namespace tw::lowering
