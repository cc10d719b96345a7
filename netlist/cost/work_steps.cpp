#include "netlist/cost/work_steps.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "netlist/routing/kernel_buffers.h"
#include "netlist/routing/operand_scan.h"
#include "support/arithmetic.h"

namespace tw {
namespace {

constexpr std::int64_t kSampledSlices = 12;
constexpr std::int64_t kSampledSteps = 24;
constexpr double kRounding = 1e-9;

/// True when each core of `reader` takes one core's tiles ublock by ublock, as they were made.
bool reads_in_order(const EpochOp& reader, int operand) {
  if (!reader.op->operands[operand].tms.empty()) return false;
  const Blocking& made = reader.sources[operand].blocking();
  Blocking read = operand_scan(reader, operand).blocking;
  if (made.mblock.rows == 1 || made.mblock.cols == 1) read.order = made.order;
  return read == made;
}

/// True when a ublock may leave as soon as it is packed. Otherwise whole groups of slices leave.
bool releases_ublocks(const Epoch& epoch, const EpochOp& op) {
  return std::ranges::all_of(
             op.uses,
             [&](Use use) { return reads_in_order(epoch.ops[use.op_index], use.operand); }) &&
         std::ranges::all_of(op.sinks, [&](const Queue* queue) {
           return op.op->untilize_output || queue->blocking == op.op->blocking;
         });
}

/// The share of a slice's work that comes before the pass that writes it.
double share_before_writing(const Op& op) {
  if (op.kind != OpKind::matmul && op.kind != OpKind::depthwise) return 0;
  if (op.attributes.bias || op.kind == OpKind::depthwise || op.attributes.min_buffer_input == 1) {
    return 1;
  }
  return 1 - (1.0 / std::max(1, op.attributes.m_k));
}

/// `count` of the numbers below `size`, evenly spread, with the first and the last among them.
std::int64_t sample(std::int64_t index, std::int64_t count, std::int64_t size) {
  return index + 1 == count ? size - 1 : index * size / (count == size ? count : count - 1);
}

/// Answers how much of its producer's output the last core of a reader needs by some granule.
class OperandSource {
 public:
  OperandSource(const EpochOp& reader, int operand, bool by_ublock)
      : scan_(operand_scan(reader, operand).blocking),
        made_(reader.sources[operand].blocking().shape()),
        by_ublock_(by_ublock) {
    const Tms& tms = reader.op->operands[operand].tms;
    if (made_.t > 1 && std::ranges::any_of(tms, &Tm::is_stack) &&
        shape_after(made_, tms) == scan_.shape()) {
      origins_.emplace(made_, tms);
    }
  }

  /// `share` is of what the core reads.
  [[nodiscard]] double produced_for(double share) const {
    if (by_ublock_) return share;
    const std::int64_t ublocks = scan_.mblock.area();
    const auto last =
        static_cast<std::int64_t>(std::ceil(share * ublocks * scan_.t - kRounding)) - 1;
    const auto t = static_cast<int>(last / ublocks);
    if (origins_) {
      const auto index = static_cast<int>(last % ublocks);
      const auto [rows, cols] = scan_.mblock;
      const bool by_rows = scan_.order == UblockOrder::r;
      const int rows_after = rows - 1 - (by_rows ? index / cols : index % rows);
      const int cols_after = cols - 1 - (by_rows ? index % cols : index / rows);
      const TileShape shape = scan_.shape();
      if (const std::optional<TileIndex> origin =
              origins_->origin_of({t, shape.rows - 1 - (rows_after * scan_.ublock.rows),
                                   shape.cols - 1 - (cols_after * scan_.ublock.cols)})) {
        return (origin->t + 1.0) / made_.t;
      }
    }
    return (t + 1.0) / scan_.t;
  }

 private:
  Blocking scan_;
  TileShape made_;
  bool by_ublock_;
  std::optional<TileOrigins> origins_;
};

/// The strip that a sparse matmul's last row of cores has reached at the end of a step.
double strip_at(const std::vector<int>& last_strips, double end) {
  const double slices = end * static_cast<double>(last_strips.size());
  const auto slice = static_cast<std::size_t>(std::ceil(slices - kRounding)) - 1;
  const double before = slice > 0 ? last_strips[slice - 1] : -1;
  const double done = slices - static_cast<double>(slice);
  return std::max(0.0, std::ceil(before + ((last_strips[slice] - before) * done) - kRounding));
}

void add_needs(const WorkSteps& steps, const Flow& flow, const std::vector<WorkSteps>& earlier,
               const SparseLoad* sparse, WorkSteps::Feed& feed) {
  std::optional<OperandSource> source;
  if (const int producer = flow.op->sources[flow.operand].op_index;
      producer >= 0 && earlier[producer].releases > 1) {
    source.emplace(*flow.op, flow.operand, earlier[producer].lead < 1);
  }
  const bool follows_strips = sparse != nullptr && flow.operand == 1 &&
                              !sparse->last_strips.empty() && !sparse->last_strips.back().empty();
  const bool is_bias = flow.op->op->attributes.bias && flow.operand > 1;
  feed.needs.reserve(steps.ends.size());
  for (const double end : steps.ends) {
    WorkSteps::Need need{std::ceil(end * feed.granules - kRounding) - 1};
    need.since = std::max(need.granule / feed.granules, is_bias ? end - steps.step : 0);
    if (follows_strips) {
      need.granule = std::min(strip_at(sparse->last_strips.back(), end), feed.granules - 1);
      need.since = end - steps.step;
    }
    if (source) {
      need.produced = std::max(source->produced_for((need.granule + 1) / feed.granules),
                               feed.needs.empty() ? 0 : feed.needs.back().produced);
    }
    feed.needs.push_back(need);
  }
}

void sample_steps(WorkSteps& steps, std::int64_t slices) {
  double most = steps.releases;
  for (const WorkSteps::Feed& feed : steps.feeds) most = std::max(most, feed.granules);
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
  const double released = std::ceil(share * releases - kRounding) / releases * slices;
  const double whole = std::ceil(released - kRounding) - 1;
  return (whole + lead + ((1 - lead) * (released - whole))) / slices;
}

std::vector<WorkSteps> work_steps(const Epoch& epoch, std::span<const Flow> flows,
                                  const SparseLoads& sparse) {
  std::vector<WorkSteps> all(epoch.ops.size());
  for (int index = 0; std::cmp_less(index, flows.size()); ++index) {
    const Flow& flow = flows[index];
    if (flow.once || flow.is_write() || flow.tiles_by_core == 0) continue;
    const std::int64_t granule = input_granule(*flow.op, flow.operand);
    all[flow.op_index].feeds.push_back(
        {index, static_cast<double>(ceil_div(flow.tiles_by_core, granule)),
         static_cast<double>(ceil_div(input_buffer_tiles(*flow.op, flow.operand), granule))});
  }
  for (std::size_t index = 0; index < all.size(); ++index) {
    const Op& op = *epoch.ops[index].op;
    WorkSteps& steps = all[index];
    steps.slices = op.blocking.t;
    steps.releases = ceil_div(op.blocking.t, std::max(1, op.buf_size_mb / 2));
    if (share_before_writing(op) < 1 && releases_ublocks(epoch, epoch.ops[index])) {
      steps.lead = share_before_writing(op);
      steps.releases = steps.slices * static_cast<double>(op.blocking.mblock.area());
    }
    sample_steps(steps, op.blocking.t);
    const auto load = op.is_sparse() ? sparse.find(op.name) : sparse.end();
    for (WorkSteps::Feed& feed : steps.feeds) {
      add_needs(steps, flows[feed.flow], all, load != sparse.end() ? &load->second : nullptr, feed);
    }
  }
  return all;
}

}  // namespace tw
