#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "balancer/rewrites/pieces.h"
#include "balancer/rewrites/rewrites.h"

namespace tw {
namespace {

/// The tile rows of each piece, for grids of up to `most_cores` rows that take `rows_per_core`
/// each.
std::vector<int> piece_heights(int rows, int most_cores, int rows_per_core) {
  const auto has_a_grid = [=](int height) {
    for (int cores = 1; cores <= most_cores; ++cores) {
      if (height % cores == 0 && height / cores <= rows_per_core) return true;
    }
    return false;
  };
  std::vector<int> heights;
  while (!has_a_grid(rows)) {
    heights.push_back(std::min(most_cores, rows / rows_per_core) * rows_per_core);
    rows -= heights.back();
  }
  heights.push_back(rows);
  return heights;
}

/// `binding` for only the indices of the tile rows `range`.
HostBinding narrowed(HostBinding binding, SpliceRange range) {
  const std::int64_t count = binding.extent.back();
  // A piece that is all padding repeats the last index, since a binding cannot be empty.
  const std::int64_t begin = std::min(count - 1, std::int64_t{range.begin} * kTileSide);
  const std::int64_t end = std::min(count, begin + (std::int64_t{range.length} * kTileSide));
  binding.steps.push_back({HostStep::Kind::crop, {0, 0, begin, 0, 0, count - end}});
  binding.extent.back() = end - begin;
  return binding;
}

class LookupSplitter {
 public:
  LookupSplitter(Dataflow dataflow, const Platform& target)
      : pieces_(std::move(dataflow), 1), dataflow_(pieces_.dataflow), target_(target) {}

  Dataflow run() && {
    const std::vector<Readers> readers = readers_of(dataflow_);
    for (NodeId id = 0; std::cmp_less(id, readers.size()); ++id) {
      const Compute* op = dataflow_.nodes[id].compute();
      if (op != nullptr && op->kind.is<chip::Embedding>() && !op->frozen) split(id, readers[id]);
    }
    return dataflow_.nodes.size() == readers.size() ? std::move(dataflow_)
                                                    : compacted(std::move(dataflow_));
  }

 private:
  void split(NodeId id, const Readers& readers) {
    const Node whole = dataflow_.nodes[id];
    const std::vector<int> heights =
        piece_heights(whole.shape.rows, std::max(target_.grid.rows, target_.grid.cols),
                      target_.runtime->limits().lookup_indices / kTileSide);
    std::vector<HostBinding>& inputs = dataflow_.host.inputs;
    const std::string indices = dataflow_.nodes[whole.compute()->operands[1].from].name;
    const auto bound = std::ranges::find(inputs, indices, &HostBinding::queue);
    if (heights.size() == 1 || bound == inputs.end()) return;

    // The first piece keeps the names.
    const HostBinding all = std::exchange(*bound, narrowed(*bound, {0, heights.front()}));
    dataflow_.nodes[id].shape.rows = heights.front();
    std::vector<NodeId> parts{id};
    for (int begin = heights.front(); parts.size() < heights.size();) {
      const int height = heights[parts.size()];
      const std::string suffix = ".part" + std::to_string(parts.size());
      Node part = whole;
      part.shape.rows = height;
      for (Edge& edge : part.compute()->operands)
        edge.from = pieces_.add(dataflow_.nodes[edge.from], suffix);
      inputs.push_back(narrowed(all, {begin, height}));
      inputs.back().queue = dataflow_.nodes[part.compute()->operands[1].from].name;
      parts.push_back(pieces_.add(std::move(part), suffix));
      begin += height;
    }
    const NodeId result = joined(std::move(parts), whole);
    read_instead(dataflow_, readers, {result});
    for (const int output : readers.outputs) dataflow_.outputs[output].from = result;
  }

  NodeId joined(std::vector<NodeId> parts, const Node& whole) {
    const std::size_t most =
        std::clamp(target_.core.dram_read_streams, 2, chip::Splice::kMostOperands);
    while (parts.size() > 1) {
      std::vector<NodeId> fewer;
      for (std::size_t first = 0; first < parts.size(); first += most) {
        const auto group = std::span(parts).subspan(first, std::min(most, parts.size() - first));
        fewer.push_back(group.size() == 1 ? group.front() : spliced(group, whole));
      }
      parts = std::move(fewer);
    }
    return parts.front();
  }

  NodeId spliced(std::span<const NodeId> parts, Node like) {
    Compute splice = copy_like(like, chip::Splice{Axis::r}, {});
    like.shape.rows = 0;
    for (const NodeId part : parts) {
      const int rows = dataflow_.nodes[part].shape.rows;
      splice.operands.push_back({part});
      splice.kind.get<chip::Splice>().ranges.push_back({0, rows});
      like.shape.rows += rows;
    }
    like.what = std::move(splice);
    return pieces_.add(std::move(like), ".join");
  }

  Pieces pieces_;
  Dataflow& dataflow_;
  const Platform& target_;
};

}  // namespace

Dataflow with_long_lookups_split(Dataflow dataflow, const RewriteContext& context) {
  return LookupSplitter(std::move(dataflow), context.target).run();
}

}  // namespace tw
