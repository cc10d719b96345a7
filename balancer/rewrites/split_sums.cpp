#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "balancer/rewrites/pieces.h"
#include "balancer/rewrites/rewrites.h"
#include "ir/tm_algebra.h"
#include "support/arithmetic.h"

namespace tw {
namespace {

constexpr int kMostPieces = 16;

bool is_splittable(const Dataflow& dataflow, const Node& node) {
  const Compute* op = node.compute();
  if (op == nullptr || !op->kind.is<chip::Matmul>() || op->frozen || op->once || node.shape.t > 1 ||
      op->kind.product()->accumulate || op->kind.product()->sfpu_op || is_integer(op->acc_format))
    return false;
  const Edge& weights = op->operands[1];
  return dataflow.nodes[weights.from].is_divisible_constant() && weights.tms.empty();
}

/// The fewest pieces in which a column of the weights fits a core, or 1 if no equal ones do.
int pieces_for(const Dataflow& dataflow, const Node& node, const Platform& target) {
  const Node& weights = dataflow.nodes[node.compute()->operands[1].from];
  // Rows of cores can share a column, as far as the activation has rows to give them.
  const int holders = std::min(node.shape.rows, target.grid.rows);
  const Bytes column = tile_bytes(weights.format) * weights.shape.rows;
  for (const int pieces : divisors(weights.shape.rows)) {
    if (pieces > kMostPieces) break;
    if (column <= room_for_weights(target) * pieces * holders) return pieces;
  }
  return 1;
}

/// One part of the sum. Its format is that in which the whole op would spill its partial sums.
NodeId add_term(Pieces& pieces, Node term, int index, int count) {
  const std::string suffix = fmt::format(".term{}", index);
  Compute& op = *term.compute();
  const int depth = pieces.dataflow.nodes[op.operands[1].from].shape.rows / count;
  const Edge activation = op.operands[0];
  Node columns{term.name,
               term.source_name,
               {1, term.shape.rows, depth},
               pieces.dataflow.nodes[activation.from].format};
  Compute select = copy_like(term, chip::Splice{Axis::z, {{index, 1}}},
                             {{activation.from, composed(activation.tms, Tms{Tm::hslice(count)})}});
  select.intermed_format = columns.format;

  columns.what = std::move(select);
  op.operands[0] = {pieces.add(std::move(columns), suffix + ".input")};
  op.operands[1].from =
      pieces.add_constant_part(op.operands[1].from, Axis::r, {index * depth, depth}, term, suffix);
  if (index > 0) {
    op.kind.product()->bias = false;
    op.operands.resize(2);
  }
  op.attributes.relu_mode = ReluMode::none;
  op.attributes.relu_threshold = 0;
  term.format = op.intermed_format;
  return pieces.add(std::move(term), suffix);
}

/// The op itself becomes the last addition, so its readers and its ReLU stay as they are.
void split(Pieces& pieces, NodeId id, int count) {
  const Node whole = pieces.dataflow.nodes[id];
  NodeId total = add_term(pieces, whole, 0, count);
  for (int index = 1; index < count; ++index) {
    const NodeId term = add_term(pieces, whole, index, count);
    const Node& like = pieces.dataflow.nodes[term];
    Compute sum = copy_like(like, OpKind::add, {{total}, {term}});
    if (index + 1 < count) {
      total = pieces.add({whole.name, whole.source_name, whole.shape, like.format, std::move(sum)},
                         fmt::format(".sum{}", index));
      continue;
    }
    sum.attributes.copy_relu(whole.compute()->attributes);
    pieces.dataflow.nodes[id].what = std::move(sum);
  }
}

}  // namespace

Dataflow with_sums_split(Dataflow dataflow, const RewriteContext& context) {
  // One input reads each weight once, wherever it lies.
  if (context.microbatch == 1) return dataflow;
  std::optional<Pieces> pieces;
  for (NodeId id = 0; std::cmp_less(id, dataflow.nodes.size()); ++id) {
    const Node& node = dataflow.nodes[id];
    if (context.is_named(node) || !is_splittable(dataflow, node)) continue;
    const int count = pieces_for(dataflow, node, context.target);
    if (count == 1) continue;
    if (!pieces) pieces.emplace(dataflow, context.microbatch);
    split(*pieces, id, count);
  }
  return pieces ? compacted(std::move(pieces->dataflow)) : std::move(dataflow);
}

}  // namespace tw
