#include "cost/fill/work_steps.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "arch/kernels/formula.h"
#include "cost/kernel_buffers.h"
#include "cost/traffic/tile_map.h"
#include "support/arithmetic.h"

namespace tw {
namespace {

constexpr std::int64_t kSampledSlices = 12;
constexpr std::int64_t kSampledSteps = 24;
/// The tiles of a lane whose makers are looked up.
constexpr int kProbes = 128;

/// The share of a slice's work that comes before the pass that writes it.
double share_before_writing(const Op& op) {
  const chip::Product* product = op.kind.product();
  if (product == nullptr) return 0;
  if (product->bias || op.kind.is<chip::Depthwise>() || product->min_buffer_input == 1) return 1;
  return 1 - (1.0 / std::max(1, op.attributes.m_k));
}

/// `count` of the numbers below `size`, evenly spread, with the first and the last among them.
std::int64_t sample(std::int64_t index, std::int64_t count, std::int64_t size) {
  return index + 1 == count ? size - 1 : index * size / (count == size ? count : count - 1);
}

/// Works out what the followed cores of one op need of one operand.
class LaneBuilder {
 public:
  LaneBuilder(const Flow& flow, const std::vector<WorkSteps>& all, const SparseLoad* sparse,
              Cores cores)
      : flow_(flow),
        op_(*flow.op->op),
        steps_(all[flow.op_index]),
        sparse_(flow.operand == 1 ? sparse : nullptr),
        probes_(cores == Cores::each ? std::max(4, kProbes / static_cast<int>(steps_.ends.size()))
                                     : 2) {
    const Source& source = flow.op->sources[flow.operand];
    if (source.op_index >= 0) releases_ = all[source.op_index].releases;
    const bool in_tile_order =
        source.op != nullptr || (flow.queue != nullptr && !reads_flat_rows(op_, flow.operand));
    tells_sources_ = cores == Cores::each && in_tile_order && source.blocking().grid.area() > 1;
    if (tells_sources_ || releases_ > 1) makers_.emplace(flow);
  }

  void add_lanes(WorkSteps::Feed& feed) const {
    const Extent grid = op_.blocking.grid;
    const OperandScan scan = operand_scan(*flow_.op, flow_.operand);
    const bool by_strips = sparse_ != nullptr && std::ssize(sparse_->last_strips) == grid.rows;
    std::map<std::pair<int, int>, int> lanes;
    for (int followed = 0; followed < steps_.cores; ++followed) {
      const int core = static_cast<int>(grid.area()) - steps_.cores + followed;
      const int row = core / grid.cols;
      int cell = scan.multicast == Multicast::along_row ? row : core % grid.cols;
      if (scan.multicast == Multicast::none) cell = core;
      const auto [entry, is_new] =
          lanes.emplace(std::pair(cell, by_strips ? row : 0), lanes.size());
      if (is_new) {
        feed.lanes.push_back(
            lane_of(feed, cell, by_strips ? sparse_->last_strips[row] : std::span<const int>{}));
        feed.lanes.back().cell = receiving_cell(op_, scan, cell);
      }
      feed.lane_of_core.push_back(entry->second);
      feed.lanes[entry->second].core = followed;
    }
  }

 private:
  [[nodiscard]] WorkSteps::Lane lane_of(const WorkSteps::Feed& feed, int cell,
                                        std::span<const int> last_strips) const {
    const bool is_bias = op_.kind.role(flow_.operand).last_pass;
    WorkSteps::Lane lane;
    lane.needs.reserve(steps_.ends.size());
    double taken = 0;
    for (const double end : steps_.ends) {
      const auto [granules, since] = reading_at(flow_, feed.granules, end, last_strips);
      if (granules > taken) add_runs(lane, cell, taken, granules, feed.granules);
      taken = std::max(taken, granules);
      lane.needs.push_back({taken, is_bias ? std::max(since, end - steps_.step) : since});
    }
    return lane;
  }

  /// Looks at a few of the tiles between two granules. Each stands for those up to the next.
  void add_runs(WorkSteps::Lane& lane, int cell, double from, double to, double granules) const {
    const double granule_tiles = static_cast<double>(flow_.tiles_by_core) / granules;
    const std::int64_t first = std::llround(from * granule_tiles);
    const std::int64_t count = std::max<std::int64_t>(1, std::llround(to * granule_tiles) - first);
    const std::int64_t probes = makers_ ? std::min(count, probes_) : 1;
    for (std::int64_t probe = 0; probe < probes; ++probe) {
      const std::int64_t tile = first + sample(probe, probes, count);
      WorkSteps::Run run{.end = to};
      if (const auto maker = makers_ ? makers_->of(cell, tile) : TileMakers::Maker{}) {
        run.source = tells_sources_ ? maker->core : WorkSteps::kAnySource;
        run.produced = parts_begun(maker->produced, releases_) / releases_;
      } else {
        run = {WorkSteps::kPadding, 0, to};
      }
      if (probe > 0) {
        WorkSteps::Run& before = lane.runs.back();
        if (before.source == run.source && before.produced >= run.produced) continue;
        before.end = static_cast<double>(tile) / granule_tiles;
      }
      lane.runs.push_back(run);
    }
  }

  const Flow& flow_;
  const Op& op_;
  const WorkSteps& steps_;
  const SparseLoad* sparse_;
  std::int64_t probes_;
  double releases_ = 1;  // Of the producer.
  bool tells_sources_ = false;
  std::optional<TileMakers> makers_;  // Empty when any tile stands for all.
};

/// In granules. A reader of DRAM also has reads under way, beyond its input buffer.
double capacity_of(const Flow& flow, std::int64_t granule) {
  auto tiles = static_cast<double>(input_buffer_tiles(*flow.op, flow.operand));
  if (flow.queue != nullptr) {
    const double under_way = kDramRead.real() / flow.tile_bytes;
    tiles = flow.multicast == Multicast::none ? std::max(tiles, under_way) : tiles + under_way;
  }
  return std::max(1.0, std::floor(tiles / static_cast<double>(granule)));
}

void sample_steps(WorkSteps& steps, const Op& op) {
  const std::int64_t slices = op.blocking.t;
  double most = steps.releases;
  for (const WorkSteps::Feed& feed : steps.feeds) most = std::max(most, feed.granules);
  if (op.kind.is<chip::SparseMatmul>()) most += steps.slices;
  if (op.kind.is<chip::Splice>())
    most = steps.slices * static_cast<double>(op.blocking.mblock.area());
  const std::int64_t inner = ceil_div(static_cast<std::int64_t>(most), slices);
  const std::int64_t outer_samples = std::min(slices, kSampledSlices);
  const std::int64_t inner_samples = std::min(inner, kSampledSteps / outer_samples);
  steps.step = 1 / static_cast<double>(slices * inner);
  steps.ends.reserve(outer_samples * inner_samples);
  for (std::int64_t outer = 0; outer < outer_samples; ++outer) {
    for (std::int64_t index = 0; index < inner_samples; ++index) {
      const std::int64_t step =
          (sample(outer, outer_samples, slices) * inner) + sample(index, inner_samples, inner);
      steps.ends.push_back(static_cast<double>(step + 1) * steps.step);
    }
  }
}

}  // namespace

double WorkSteps::work_before(double share) const {
  const double released = parts_begun(share, releases) / releases * slices;
  const double whole = parts_begun(released, 1) - 1;
  return (whole + lead + ((1 - lead) * (released - whole))) / slices;
}

std::vector<WorkSteps> work_steps(const Epoch& epoch, std::span<const Flow> flows, Cores cores,
                                  RouteCache& cache) {
  std::vector<WorkSteps> all(epoch.ops.size());
  for (int index = 0; std::cmp_less(index, flows.size()); ++index) {
    const Flow& flow = flows[index];
    if (flow.once || flow.is_write() || flow.tiles_by_core == 0) continue;
    const std::int64_t granule = input_granule(*flow.op, flow.operand);
    all[flow.op_index].feeds.push_back({index,
                                        static_cast<double>(ceil_div(flow.tiles_by_core, granule)),
                                        capacity_of(flow, granule)});
  }
  for (std::size_t index = 0; index < all.size(); ++index) {
    const Op& op = *epoch.ops[index].op;
    WorkSteps& steps = all[index];
    if (cores == Cores::each) steps.cores = static_cast<int>(op.blocking.grid.area());
    steps.slices = op.blocking.t;
    steps.releases = pages_per_input(op);
    if (share_before_writing(op) < 1 && !scatters(epoch, epoch.ops[index], cache)) {
      steps.lead = share_before_writing(op);
      steps.releases = steps.slices * static_cast<double>(op.blocking.mblock.area());
    }
    sample_steps(steps, op);
    const auto* sparse = op.kind.as<chip::SparseMatmul>();
    for (WorkSteps::Feed& feed : steps.feeds) {
      LaneBuilder(flows[feed.flow], all, sparse != nullptr ? sparse->load.get() : nullptr, cores)
          .add_lanes(feed);
    }
  }
  return all;
}

}  // namespace tw
