#include "cost/fill/follower.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cost/fill/memory_reader.h"
#include "cost/kernel_buffers.h"

namespace tw {
namespace {

/// Reads wait for room that ops make, and ops for reads, so the two are worked out in turns.
constexpr int kRounds = 3;

/// Short enough to show a page's burst, and long enough that a chain of any length needs few.
double slot_cycles(std::span<const double> kernels, const EpochIntakes& traffic, double latencies) {
  constexpr double kSlotsInPeriod = 32;
  constexpr double kSlotsInChain = 4096;
  const double period = std::max(traffic.longest, std::ranges::max(kernels)) + latencies + 1;
  return period * std::max(1 / kSlotsInPeriod, static_cast<double>(kernels.size()) / kSlotsInChain);
}

/// How far one intake has got.
struct Arrivals {
  const Intake* intake = nullptr;
  const MemoryReader* reader = nullptr;  // If it waits for no op.
  double granules = 0;
  double last = 0;       // When the last of those came.
  double next_turn = 0;  // When its stream could start on more.
  std::size_t runs = 0;
};

class Follower {
 public:
  Follower(std::span<const WorkSteps> steps, std::span<const double> kernels,
           const EpochIntakes& traffic, Fetching fetching, const Target& target)
      : steps_(steps),
        kernels_(kernels),
        traffic_(traffic.ops),
        pace_(fetching.pace),
        // Half way round one ring of the torus.
        flight_(target.noc.hop.real() * target.noc.size.cols / 2),
        memory_latency_(target.dram.latency.real()),
        timetable_(traffic.resources, slot_cycles(kernels, traffic, flight_ + memory_latency_)),
        cores_(steps.size()),
        passages_(steps.size()) {
    for (std::size_t op = 0; op < steps.size(); ++op) {
      cores_[op].resize(steps[op].cores);
      for (const Intake& intake : traffic_[op].intakes) {
        if (!intake.is_always_ready()) continue;
        readers_.emplace_back(intake, cores_[op][intake.lane->core], fetching.inputs);
        if (intake.feed->capacity < intake.feed->granules) rounds_ = kRounds;
      }
    }
  }

  std::vector<Passage> follow() && {
    for (int round = 0; round < rounds_; ++round) {
      timetable_.clear();
      MemoryReader::take_turns(readers_, timetable_);
      next_reader_ = 0;
      for (int op = 0; std::cmp_less(op, steps_.size()); ++op) pass(op);
    }
    return std::move(passages_);
  }

 private:
  void pass(int op) {
    const WorkSteps& steps = steps_[op];
    for (CoreTimes& core : cores_[op]) core.finishes.clear();
    arrivals_.clear();
    for (const Intake& intake : traffic_[op].intakes) {
      const double ready =
          intake.writer >= 0 ? passages_[intake.writer].written + memory_latency_ : 0;
      arrivals_.push_back({&intake, intake.is_always_ready() ? &readers_[next_reader_++] : nullptr,
                           0, ready, ready});
    }
    for (std::size_t step = 0; step < steps.ends.size(); ++step) {
      for (Arrivals& arrivals : arrivals_) receive(arrivals, step);
      for (int core = 0; core < steps.cores; ++core) work(op, core, step);
    }
    Passage& passage = passages_[op] = {};
    for (CoreTimes& core : cores_[op]) {
      core.first_release = core.at(steps, steps.work_before(1 / steps.releases));
      passage = {std::max(passage.first, core.first_release),
                 std::max(passage.written, core.finishes.back())};
    }
    for (const Outlet& outlet : traffic_[op].outlets)
      passage.written = std::max(passage.written, write(op, outlet) + memory_latency_);
  }

  void work(int op, int core, std::size_t step) {
    const WorkSteps& steps = steps_[op];
    const double kernel = kernels_[op];
    const double end = steps.ends[step];
    CoreTimes& times = cores_[op][core];
    double time =
        step > 0 ? times.finishes.back() + ((end - steps.ends[step - 1]) * kernel) : end * kernel;
    std::size_t first_lane = 0;
    for (const WorkSteps::Feed& feed : steps.feeds) {
      const int lane = feed.lane_of_core[core];
      time = std::max(time, arrivals_[first_lane + lane].last +
                                ((end - feed.lanes[lane].needs[step].since) * kernel));
      first_lane += feed.lanes.size();
    }
    if (step == 0) times.start = time - (end * kernel);
    times.finishes.push_back(time);
  }

  /// Brings in what a step needs.
  void receive(Arrivals& arrivals, std::size_t step) {
    const Intake& intake = *arrivals.intake;
    const double needed = intake.lane->needs[step].granules;
    if (needed <= arrivals.granules) return;
    while (arrivals.granules < needed) send(arrivals, intake.lane->runs[arrivals.runs++]);
    if (arrivals.reader == nullptr) return;
    const double latency = intake.flow->queue != nullptr ? memory_latency_ : flight_;
    arrivals.last = std::max(arrivals.last, arrivals.reader->fetched(needed, pace_) + latency);
  }

  /// A stream starts on a run at its own rate, while no more than a window is held up ahead of it.
  void send(Arrivals& arrivals, const WorkSteps::Run& run) {
    const Intake& intake = *arrivals.intake;
    const CoreTimes& core = cores_[intake.flow->op_index][intake.lane->core];
    const double each = intake.granule_cycles;
    const double capacity = intake.feed->capacity;
    const double window = kInputFloor.real() / intake.granule_bytes() * each;
    double begin =
        std::max({arrivals.next_turn, arrivals.last - window,
                  core.freeing(*intake.lane, std::floor(arrivals.granules) + 1 - capacity)});
    if (intake.producer >= 0 && run.source != WorkSteps::kPadding)
      begin = std::max(begin,
                       released(intake.producer, std::max(0, run.source), run.produced) + flight_);
    const double count = run.end - arrivals.granules;
    double end = begin + (count * each);
    if (arrivals.granules < capacity && capacity < run.end)
      end = std::max(end, core.freeing(*intake.lane, 1) + ((run.end - capacity) * each));
    arrivals.next_turn = end;
    if (arrivals.reader == nullptr)
      end = timetable_.book(intake.claims_of(run), count / intake.feed->granules, begin, end);
    arrivals.last = std::max(arrivals.last, end);
    arrivals.granules = run.end;
  }

  /// Returns when the last tile has left.
  double write(int op, const Outlet& outlet) {
    const double last_share = 1 / steps_[op].releases;
    const double cycles = outlet.flow->stream_cycles();
    const double first = cores_[op][outlet.core].first_release;
    double time = std::max(released(op, outlet.core, 1), first + ((1 - last_share) * cycles));
    if (last_share < 1) time = timetable_.book(outlet.claims, 1 - last_share, first, time);
    return timetable_.book(outlet.claims, last_share, time, time + (last_share * cycles));
  }

  /// When the first `share` of a core's output may leave. Its readers take it side by side.
  [[nodiscard]] double released(int op, int core, double share) const {
    const WorkSteps& steps = steps_[op];
    const CoreTimes& times = cores_[op][core];
    const double earlier = share - (1 / steps.releases);
    if (earlier < kShareRounding) return times.first_release;
    return std::max(times.at(steps, steps.work_before(share)),
                    times.first_release + (earlier * traffic_[op].output_cycles));
  }

  std::span<const WorkSteps> steps_;
  std::span<const double> kernels_;
  std::span<const OpTraffic> traffic_;
  double pace_;
  double flight_;
  double memory_latency_;
  int rounds_ = 1;
  Timetable timetable_;
  std::vector<std::vector<CoreTimes>> cores_;  // By op.
  std::vector<MemoryReader> readers_;          // In the order of their intakes.
  std::size_t next_reader_ = 0;
  std::vector<Arrivals> arrivals_;  // Of the op at hand.
  std::vector<Passage> passages_;
};

}  // namespace

std::vector<Passage> follow_first_input(std::span<const WorkSteps> steps,
                                        std::span<const double> kernels,
                                        const EpochIntakes& traffic, Fetching fetching,
                                        const Target& target) {
  return Follower(steps, kernels, traffic, fetching, target).follow();
}

}  // namespace tw
