#include "netlist/lift/unstream.h"

#include <algorithm>
#include <utility>

#include "ir/mapping/configure.h"
#include "ir/tm_algebra.h"

namespace tw {
namespace {

/// The streamings that the operands' last slices suggest, largest first.
std::vector<Streaming> suspected(const Compute& op) {
  std::vector<Streaming> found;
  for (const auto& [from, tms] : op.operands) {
    if (tms.empty() || !tms.back().is_slice()) continue;
    const Axis axis = tms.back().kind == TmKind::vslice ? Axis::r : Axis::c;
    // A slice of a broadcast repeats an operand for a streaming along the other axis.
    found.push_back({axis, tms.back().factor});
    if (contains(tms, TmKind::broadcast)) found.push_back({across(axis), tms.back().factor});
  }
  std::ranges::stable_sort(found, std::greater(), &Streaming::factor);
  return found;
}

/// Guesses at an operand's TMs from before the op was streamed.
std::vector<Tms> guesses(const Tms& tms, bool follows, Streaming streaming) {
  const auto [axis, factor] = streaming;
  std::vector<Tms> found;
  for (std::size_t index = 0; index < tms.size(); ++index) {
    const Tm& tm = tms[index];
    if (tm.kind != TmKind::broadcast || tm.factor % factor != 0) continue;
    Tms once = tms;
    if (tm.axis != Axis::z) once.push_back(stack_along(tm.axis, factor));
    once[index].factor /= factor;
    if (follows) once.push_back(Tm::broadcast(axis, factor));
    found.push_back(simplified(std::move(once)));
  }
  if (follows) found.push_back(composed(tms, Tms{stack_along(axis, factor)}));
  return found;
}

/// Makes `node` whole along `streaming`, if streaming the result that way reads the same tiles.
bool try_unstream(Dataflow& dataflow, Node& node, Streaming streaming) {
  Compute& op = *node.compute();
  if (node.shape.t % streaming.factor != 0 || !can_stream(op, streaming.axis)) return false;
  Compute whole = op;
  const OpConfig streamed{.streaming = streaming};
  for (int operand = 0; std::cmp_less(operand, op.operands.size()); ++operand) {
    const Edge& edge = op.operands[operand];
    const TileShape source = dataflow.nodes[edge.from].shape;
    const bool follows = role_of(op, operand).follows(streaming.axis);
    const auto matches = [&](const Tms& guess) {
      whole.operands[operand].tms = guess;
      return shape_after(source, guess) &&
             equivalent(source, edge.tms, reading_tms(dataflow, whole, operand, streamed));
    };
    if (std::ranges::none_of(guesses(edge.tms, follows, streaming), matches)) return false;
  }
  // Whole is only better if it does not trade one operand's slices for another's stacks.
  const auto weight = [](const Compute& compute) {
    std::ptrdiff_t count = 0;
    for (const Edge& edge : compute.operands) {
      count += std::ranges::count_if(edge.tms,
                                     [](const Tm& tm) { return tm.is_slice() || tm.is_stack(); });
    }
    return count;
  };
  if (weight(whole) >= weight(op)) return false;

  node.shape = *shape_after(node.shape, stack_along(streaming.axis, streaming.factor));
  for (Step& step : whole.steps) step.size = node.shape.slice();
  op = std::move(whole);
  return true;
}

}  // namespace

Dataflow unstreamed(Dataflow dataflow) {
  const std::vector<Readers> readers = readers_of(dataflow);
  for (NodeId id = 0; std::cmp_less(id, dataflow.nodes.size()); ++id) {
    Node& node = dataflow.nodes[id];
    if (node.compute() == nullptr || node.compute()->kind.is<chip::Splice>() ||
        !readers[id].outputs.empty())
      continue;
    const auto edge_of = [&](Readers::Operand use) -> Edge& {
      return dataflow.nodes[use.consumer].compute()->operands[use.operand];
    };
    // An unpad must come first on its edge, so no slice may be put before it.
    if (std::ranges::any_of(readers[id].operands, [&](Readers::Operand use) {
          return contains(edge_of(use).tms, TmKind::unpad);
        }))
      continue;
    for (const Streaming streaming : suspected(*node.compute())) {
      if (!try_unstream(dataflow, node, streaming)) continue;
      for (const Readers::Operand use : readers[id].operands) {
        edge_of(use).tms =
            composed(Tms{slice_along(streaming.axis, streaming.factor)}, edge_of(use).tms);
      }
      break;
    }
  }
  return dataflow;
}

}  // namespace tw
