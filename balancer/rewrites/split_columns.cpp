#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "balancer/rewrites/pieces.h"
#include "balancer/rewrites/rewrites.h"
#include "balancer/rewrites/work.h"
#include "ir/tm_algebra.h"
#include "support/arithmetic.h"

namespace tw {
namespace {

bool repeats_columns(const Tm& tm) { return tm.kind == TmKind::broadcast && tm.axis == Axis::c; }

/// True when some columns of the operand are the same columns of a constant, or its only one.
bool is_constant_by_columns(const Dataflow& dataflow, const Edge& edge) {
  const Node& source = dataflow.nodes[edge.from];
  return source.is_divisible_constant() && std::ranges::all_of(edge.tms, [&](const Tm& tm) {
           return tm.kind == TmKind::broadcast && (source.shape.cols == 1 || !repeats_columns(tm));
         });
}

bool is_splittable(const Dataflow& dataflow, const Node& node, const Readers& readers) {
  const Compute* op = node.compute();
  if (op == nullptr || !op->kind.is<chip::Matmul>() || op->frozen || op->once || node.shape.t > 1)
    return false;
  return may_read_instead(dataflow, readers) &&
         std::all_of(op->operands.begin() + 1, op->operands.end(),
                     [&](const Edge& edge) { return is_constant_by_columns(dataflow, edge); });
}

class Splitter {
 public:
  Splitter(Dataflow dataflow, int microbatch) : pieces_(std::move(dataflow), microbatch) {}

  void split(NodeId id, int pieces, const Readers& readers) {
    const Node whole = pieces_.dataflow.nodes[id];
    std::vector<NodeId> parts;
    parts.reserve(pieces);
    for (int piece = 0; piece < pieces; ++piece)
      parts.push_back(add_piece(whole, piece, whole.shape.cols / pieces));
    const Edge joined{join(whole, std::move(parts)), {Tm::hstack(pieces)}};

    // What is left of the op is a NOP, which only outputs need.
    *pieces_.dataflow.nodes[id].compute() = copy_like(whole, chip::Copy{}, {joined});
    read_instead(pieces_.dataflow, readers, joined);
  }

  Dataflow finish() && { return compacted(std::move(pieces_.dataflow)); }

 private:
  NodeId add_piece(Node piece, int index, int cols) {
    const std::string suffix = fmt::format(".part{}", index);
    piece.shape.cols = cols;
    for (Edge& edge : std::span(piece.compute()->operands).subspan(1)) {
      if (std::erase_if(edge.tms, repeats_columns) > 0) {
        edge.tms = composed(edge.tms, Tms{Tm::broadcast(Axis::c, cols)});
      } else {
        edge.from =
            pieces_.add_constant_part(edge.from, Axis::c, {index * cols, cols}, piece, suffix);
      }
    }
    return pieces_.add(std::move(piece), suffix);
  }

  /// Makes `parts` the t-slices of one tensor, by a tree of splices.
  NodeId join(const Node& whole, std::vector<NodeId> parts) {
    constexpr std::size_t kMostOperands = 7;
    const std::vector<Node>& nodes = pieces_.dataflow.nodes;
    while (parts.size() > 1) {
      std::vector<NodeId> joined;
      const std::size_t group = ceil_div(parts.size(), ceil_div(parts.size(), kMostOperands));
      for (std::size_t first = 0; first < parts.size(); first += group) {
        Compute splice = copy_like(whole, chip::Splice{}, {});
        TileShape shape{0, whole.shape.rows, nodes[parts[first]].shape.cols};
        for (const NodeId part :
             std::span(parts).subspan(first, std::min(group, parts.size() - first))) {
          splice.operands.push_back({part});
          splice.kind.get<chip::Splice>().ranges.push_back({0, nodes[part].shape.t});
          shape.t += nodes[part].shape.t;
        }
        joined.push_back(pieces_.add(
            {whole.name, whole.source_name, shape, whole.format, std::move(splice)}, ".join"));
      }
      parts = std::move(joined);
    }
    return parts.front();
  }

  Pieces pieces_;
};

/// The fewest pieces that end both troubles, or 1.
int pieces_for(const Dataflow& dataflow, NodeId id, const Platform& target, int microbatch,
               double period) {
  constexpr int kMostPieces = 64;
  const Node& node = dataflow.nodes[id];
  const Node& weights = dataflow.nodes[node.compute()->operands[1].from];
  const double bytes =
      microbatch > 1 ? (tile_bytes(weights.format) * weights.shape.tiles()).real() : 0;
  const double work = work_of(dataflow, id, target).value_or(Cycles{}).real();
  const auto chip = static_cast<double>(target.grid.area());
  // Rows of cores that share weights gather them for every input. More rows than this would wait.
  const double gathering = std::max(1.0, bytes / target.noc.gather.bytes_per_cycle);
  const auto sharing_rows =
      static_cast<int>(std::clamp<double>(work / gathering, 1, node.shape.rows));
  for (const int pieces : divisors(node.shape.cols)) {
    if (pieces > kMostPieces) break;
    Node piece = node;
    piece.shape.cols /= pieces;
    const double holders = pieces * most_cores(piece, target, sharing_rows);
    const double cores = pieces * most_cores(piece, target);
    const bool fits = bytes / holders <= room_for_weights(target).real();
    if (fits && (3 * cores > chip || work / cores <= period)) return pieces;
  }
  return 1;
}

}  // namespace

Dataflow with_columns_split(Dataflow dataflow, const RewriteContext& context) {
  const auto count = static_cast<NodeId>(dataflow.nodes.size());
  const std::vector<Readers> readers = readers_of(dataflow);
  std::optional<Splitter> splitter;
  for (NodeId id = 0; id < count; ++id) {
    if (context.is_named(dataflow.nodes[id]) ||
        !is_splittable(dataflow, dataflow.nodes[id], readers[id]))
      continue;
    const int pieces = pieces_for(dataflow, id, context.target, context.microbatch,
                                  context.period_of(dataflow.nodes[id]));
    if (pieces == 1) continue;
    if (!splitter) splitter.emplace(dataflow, context.microbatch);
    splitter->split(id, pieces, readers[id]);
  }
  return splitter ? std::move(*splitter).finish() : std::move(dataflow);
}

}  // namespace tw
