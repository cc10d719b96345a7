#include "netlist/cost/fill.h"

#include <algorithm>
#include <cmath>

#include "netlist/routing/resources.h"

namespace tw {
namespace {

/// The slices that leave an op's output buffer together.
int group_slices(const Op& op) { return std::clamp(op.buf_size_mb / 2, 1, op.blocking.t); }

/// True when each core of `reader` takes one core's tiles ublock by ublock, as they were made.
bool reads_in_order(const EpochOp& reader, int operand) {
  const Op& op = *reader.op;
  return (is_elementwise(op.kind) || op.kind == OpKind::fused_op) &&
         op.operands[operand].tms.empty() && op.blocking == reader.sources[operand].blocking();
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

/// The share of a slice's work that comes before its first ublock is done.
double share_before_first_ublock(const Op& op) {
  const double ublock = 1 / static_cast<double>(op.blocking.mblock.area());
  if (op.kind == OpKind::fused_op) return 1.0 / op.blocking.mblock.rows;
  if (op.kind != OpKind::matmul && op.kind != OpKind::depthwise) return ublock;
  if (op.attributes.bias) return 1;
  const double steps = std::max(1, op.attributes.m_k);
  return (steps - 1 + ublock) / steps;
}

/// The share of the producer's output that must exist for `share` of the reader's to be made.
double share_needed(const EpochOp& reader, int operand, double share) {
  const Tms& tms = reader.op->operands[operand].tms;
  const TileShape made = reader.sources[operand].blocking().shape();
  if (reads_in_order(reader, operand)) return share;
  const std::optional<TileShape> seen = shape_after(made, tms);
  if (made.t == 1 || !seen) return 1;
  const int slices = reader.op->blocking.t;
  const double whole_slices = std::ceil(share * slices - 1e-9) / slices;
  const int last =
      std::clamp(static_cast<int>(std::ceil(whole_slices * seen->t - 1e-9)), 1, seen->t) - 1;
  if (tms.empty()) return (last + 1.0) / made.t;
  const auto origin = TileOrigins(made, tms).origin_of({last, seen->rows - 1, seen->cols - 1});
  return origin ? (origin->t + 1.0) / made.t : whole_slices;
}

/// When `share` of an op's output may have left it.
double time_of(const Passage& passage, double share) {
  const double releases = std::ceil(share * passage.releases - 1e-9);
  if (passage.releases <= 1) return passage.last;
  return passage.first + ((passage.last - passage.first) * (releases - 1) / (passage.releases - 1));
}

class Follower {
 public:
  Follower(const Epoch& epoch, std::span<const double> paces, const Target& target)
      : epoch_(epoch),
        paces_(paces),
        target_(target),
        // Half way round one ring of the torus.
        flight_(target.noc.hop.real() * target.noc.size.cols / 2),
        passages_(epoch.ops.size()) {}

  std::vector<Passage> follow(std::span<const Flow> flows) {
    for (int index = 0; index < static_cast<int>(epoch_.ops.size()); ++index) {
      const auto own =
          std::ranges::find_if(flows, [index](const Flow& flow) { return flow.op_index != index; });
      const auto count = static_cast<std::size_t>(own - flows.begin());
      pass(index, flows.first(count));
      flows = flows.subspan(count);
    }
    return std::move(passages_);
  }

 private:
  void pass(int index, std::span<const Flow> flows) {
    const EpochOp& op = epoch_.ops[index];
    const Blocking& blocking = op.op->blocking;
    const bool by_ublock = releases_ublocks(epoch_, op);
    Passage& passage = passages_[index];
    passage.releases = by_ublock ? static_cast<double>(blocking.mblock.area()) * blocking.t
                                 : static_cast<double>(blocking.t) / group_slices(*op.op);
    const double lead =
        by_ublock ? share_before_first_ublock(*op.op) / blocking.t : 1 / passage.releases;
    passage.first = lead * paces_[index];
    for (const Flow& flow : flows) {
      if (!flow.is_write() && !flow.once) wait_for(flow, lead, passage);
    }
    passage.last = std::max(passage.last, passage.first + ((1 - lead) * paces_[index]));
    passage.written = passage.last;
    for (const Flow& flow : flows) {
      if (!flow.is_write() || flow.once) continue;
      const double tail = flow.stream_cycles() / passage.releases;
      passage.written =
          std::max(passage.written, passage.last + tail + target_.dram.latency.real());
    }
  }

  /// Delays `passage`, of which `lead` is the share before its first output, for one operand.
  void wait_for(const Flow& flow, double lead, Passage& passage) const {
    const Source& source = flow.op->sources[flow.operand];
    const double pace = paces_[flow.op_index];
    const auto granule = static_cast<double>(input_granule(*flow.op, flow.operand));
    const double travel = flight_ + (granule * flow.cycles_per_tile);
    if (source.op == nullptr) {
      if (source.prologue) return;
      const double arrival = written_at(*source.queue, flow.op_index) + target_.dram.latency.real();
      passage.first = std::max(passage.first, arrival + travel + (lead * pace));
      return;
    }
    const Passage& producer = passages_[source.op_index];
    const bool in_order = reads_in_order(*flow.op, flow.operand);
    // The share of this op's work that can only start once the last of what it needs has come.
    const double step =
        std::max(1 / producer.releases, in_order ? 0 : 1.0 / flow.op->op->blocking.t);
    const double needed = producer.releases > 1 ? share_needed(*flow.op, flow.operand, lead) : 1;
    passage.first =
        std::max(passage.first, time_of(producer, needed) + travel + (std::min(lead, step) * pace));
    passage.last = std::max(passage.last, producer.last + travel + (step * pace));
  }

  /// When an entry of `queue` is whole, if an op before `reader` writes it in this epoch.
  [[nodiscard]] double written_at(const Queue& queue, int reader) const {
    if (queue.kind != QueueKind::queue || queue.input == "HOST") return 0;
    for (int index = 0; index < reader; ++index) {
      const std::vector<const Queue*>& sinks = epoch_.ops[index].sinks;
      if (std::ranges::find(sinks, &queue) != sinks.end()) return passages_[index].written;
    }
    return 0;
  }

  const Epoch& epoch_;
  std::span<const double> paces_;
  const Target& target_;
  double flight_;
  std::vector<Passage> passages_;
};

}  // namespace

std::vector<Passage> follow_one_input(const Epoch& epoch, std::span<const Flow> flows,
                                      std::span<const double> paces, const Target& target) {
  return Follower(epoch, paces, target).follow(flows);
}

}  // namespace tw
