#include "netlist/cost/fill.h"

#include <algorithm>
#include <utility>

#include "netlist/cost/contention.h"
#include "netlist/cost/work_steps.h"

namespace tw {
namespace {

/// Slower flows overlap differently, so times and contention are worked out in turns.
constexpr int kContentionRounds = 3;

/// When an op does its work.
struct Progress {
  double start = 0;
  std::vector<double> finishes;  ///< Of its sampled steps.
};

class Follower {
 public:
  Follower(const Epoch& epoch, std::span<const Flow> flows, std::span<const double> kernels,
           const SparseLoads& sparse, const Target& target)
      : epoch_(epoch),
        flows_(flows),
        kernels_(kernels),
        // Half way round one ring of the torus.
        flight_(target.noc.hop.real() * target.noc.size.cols / 2),
        memory_latency_(target.dram.latency.real()),
        steps_(work_steps(epoch, flows, sparse)),
        bursts_(flows.size()),
        progress_(epoch.ops.size()),
        passages_(epoch.ops.size()) {
    for (std::size_t flow = 0; flow < flows.size(); ++flow) {
      if (flows[flow].is_write() && !flows[flow].once) split(flow, 0);
    }
    for (const WorkSteps& steps : steps_) {
      for (const WorkSteps::Feed& feed : steps.feeds) {
        split(feed.flow, std::min(1.0, feed.capacity / feed.granules));
      }
    }
  }

  std::vector<Passage> follow(const Contention& contention) && {
    for (int round = 0;; ++round) {
      for (int op = 0; std::cmp_less(op, epoch_.ops.size()); ++op) pass(op);
      if (round == kContentionRounds || !contention.slow_down(bursts_)) return std::move(passages_);
    }
  }

 private:
  void split(std::size_t flow, double ahead) {
    const double cycles = flows_[flow].stream_cycles();
    if (flows_[flow].turns > 1) ahead = 0;
    bursts_[flow] = {{.share = ahead, .cycles = ahead * cycles},
                     {.share = 1 - ahead, .cycles = (1 - ahead) * cycles}};
  }

  void pass(int op) {
    const WorkSteps& steps = steps_[op];
    Progress& progress = progress_[op];
    const double kernel = kernels_[op];
    progress.start = 0;
    for (const WorkSteps::Feed& feed : steps.feeds) {
      progress.start = std::max(progress.start, receive(feed, false));
    }
    progress.finishes.assign(steps.ends.size(), 0);
    for (const WorkSteps::Feed& feed : steps.feeds) receive(feed, true);
    double time = progress.start;
    double done = 0;
    for (std::size_t index = 0; index < steps.ends.size(); ++index) {
      time += (steps.ends[index] - done) * kernel;
      done = steps.ends[index];
      time = progress.finishes[index] = std::max(progress.finishes[index], time);
    }

    // What does not fit a buffer keeps moving for as long as its reader takes to make room.
    for (const WorkSteps::Feed& feed : steps.feeds) {
      Burst& rest = bursts_[feed.flow].rest;
      rest.end = std::max(rest.end, time_at(op, std::max(0.0, 1 - feed.capacity / feed.granules)));
    }
    passages_[op] = {released(op, 1 / steps.releases), time};
    const auto own = std::ranges::equal_range(flows_, op, {}, &Flow::op_index);
    for (const Flow& flow : own) {
      if (flow.is_write() && !flow.once) write(op, bursts_[&flow - flows_.data()].rest);
    }
  }

  /// Returns when the first step's tiles have come. Once the op's start is known, it can go on to
  /// `all_steps`, and holds each back until its tiles have come too.
  double receive(const WorkSteps::Feed& feed, bool all_steps) {
    const Flow& flow = flows_[feed.flow];
    const int op = flow.op_index;
    const int producer = flow.op->sources[flow.operand].op_index;
    const WorkSteps& steps = steps_[op];
    auto& [ahead, rest] = bursts_[feed.flow];
    const double buffered = ahead.share * feed.granules;
    const double each_ahead = buffered > 0 ? ahead.cycles / buffered : 0;
    const double each_after =
        rest.share > 0 ? rest.cycles / flow.turns / (feed.granules - buffered) : each_ahead;
    // The time that the first `count` granules take, back to back.
    const auto streaming = [&](double count) {
      return (std::min(count, buffered) * each_ahead) +
             (std::max(0.0, count - buffered) * each_after);
    };

    const double begin = producer >= 0 ? passages_[producer].first + flight_ : ready_at(flow);
    // The last core is the one that counts, and it is served after the others.
    double arrival = begin + (rest.cycles * (flow.turns - 1) / flow.turns);
    double count = 0;
    double buffer_full = begin;
    for (std::size_t index = 0; index < (all_steps ? feed.needs.size() : 1); ++index) {
      const WorkSteps::Need& need = feed.needs[index];
      arrival += streaming(need.granule + 1) - streaming(count);
      count = need.granule + 1;
      if (producer >= 0) {
        const double part = std::min(1.0, feed.granules * flow.turns / steps_[producer].releases);
        const double last_part = part * (streaming(count) - streaming(count - 1));
        arrival = std::max(arrival, released(producer, need.produced) + flight_ + last_part);
      }
      if (!all_steps) break;
      if (count <= buffered) buffer_full = arrival;
      if (count > feed.capacity) {
        const double first_freed = progress_[op].start + (kernels_[op] / feed.granules);
        arrival = std::max(arrival, first_freed + ((count - feed.capacity) * each_after));
      }
      double& finish = progress_[op].finishes[index];
      finish = std::max(finish, arrival + ((steps.ends[index] - need.since) * kernels_[op]));
    }
    ahead.begin = begin;
    ahead.end = std::max(begin + ahead.cycles, buffer_full);
    rest.begin = flow.turns > 1 ? begin : std::max(ahead.end, progress_[op].start);
    rest.end = std::max(arrival, rest.begin + rest.cycles);
    return arrival;
  }

  void write(int op, Burst& burst) {
    Passage& passage = passages_[op];
    burst.begin = passage.first;
    burst.end = std::max(passage.first + burst.cycles,
                         progress_[op].finishes.back() + (burst.cycles / steps_[op].releases));
    passage.written = std::max(passage.written, burst.end + memory_latency_);
  }

  /// When an op has done `share` of its work.
  [[nodiscard]] double time_at(int op, double share) const {
    const std::vector<double>& ends = steps_[op].ends;
    const Progress& progress = progress_[op];
    const auto next = std::lower_bound(ends.begin(), ends.end() - 1, share) - ends.begin();
    const double from = next > 0 ? ends[next - 1] : 0;
    const double since = next > 0 ? progress.finishes[next - 1] : progress.start;
    return since + ((progress.finishes[next] - since) * (share - from) / (ends[next] - from));
  }

  /// When the first `share` of an op's output may leave it.
  [[nodiscard]] double released(int op, double share) const {
    if (steps_[op].releases == 1) return progress_[op].finishes.back();
    return time_at(op, steps_[op].work_before(share));
  }

  /// When tiles that no op hands over can start to arrive. A queue that an earlier op of the epoch
  /// writes passes whole entries.
  [[nodiscard]] double ready_at(const Flow& flow) const {
    const Source& source = flow.op->sources[flow.operand];
    if (source.prologue) return 0;
    if (source.queue->kind == QueueKind::queue) {
      for (int op = 0; op < flow.op_index; ++op) {
        if (std::ranges::count(epoch_.ops[op].sinks, source.queue) > 0) {
          return passages_[op].written + memory_latency_;
        }
      }
    }
    return memory_latency_;
  }

  const Epoch& epoch_;
  std::span<const Flow> flows_;
  std::span<const double> kernels_;
  double flight_;
  double memory_latency_;
  std::vector<WorkSteps> steps_;
  std::vector<FlowBursts> bursts_;
  std::vector<Progress> progress_;
  std::vector<Passage> passages_;
};

}  // namespace

std::vector<Passage> follow_one_input(const Epoch& epoch, std::span<const Flow> flows,
                                      std::span<const double> kernels, const SparseLoads& sparse,
                                      const Target& target, Placement placement) {
  return Follower(epoch, flows, kernels, sparse, target).follow({flows, target, placement});
}

}  // namespace tw
