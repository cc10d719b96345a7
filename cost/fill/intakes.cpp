#include "cost/fill/intakes.h"

#include <algorithm>
#include <map>
#include <utility>

namespace tw {
namespace {

int writer_of(const Epoch& epoch, const Flow& flow) {
  const Source& source = flow.op->sources[flow.operand];
  if (source.queue == nullptr || source.prologue || source.queue->kind != QueueKind::queue)
    return -1;
  for (int op = 0; op < flow.op_index; ++op) {
    if (std::ranges::count(epoch.ops[op].sinks, source.queue) > 0) return op;
  }
  return -1;
}

void add_intakes(const Epoch& epoch, const Flow& flow, const WorkSteps::Feed& feed,
                 ClaimFinder& finder, std::vector<Intake>& intakes) {
  const int writer = writer_of(epoch, flow);
  for (const WorkSteps::Lane& lane : feed.lanes) {
    Intake& intake =
        intakes.emplace_back(Intake{.flow = &flow,
                                    .feed = &feed,
                                    .lane = &lane,
                                    .granule_cycles = flow.turn_cycles() / feed.granules,
                                    .producer = flow.op->sources[flow.operand].op_index,
                                    .writer = writer});
    // The rows of a sparse matmul have a lane each, and share one multicast.
    const auto sharers = std::ranges::count(feed.lanes, lane.cell, &WorkSteps::Lane::cell);
    const auto share_of = [&](std::vector<Claim> claims) {
      for (Claim& claim : claims) claim.cycles /= static_cast<double>(sharers);
      return claims;
    };
    intake.claims = share_of(finder.of(flow, lane.cell));
    for (const WorkSteps::Run& run : lane.runs) {
      if (run.source < 0 || intake.claims_by_source.contains(run.source)) continue;
      intake.claims_by_source[run.source] =
          share_of(finder.of(flow, Transfer{run.source, lane.cell}));
    }
  }
}

/// Sums claims by resource.
class Tally {
 public:
  explicit Tally(int resources) : cycles_(resources) {}

  /// Returns the largest of the sums that it adds to.
  double add(std::span<const Claim> claims) {
    double most = 0;
    for (const auto [resource, cycles] : claims) most = std::max(most, cycles_[resource] += cycles);
    return most;
  }
  void forget(std::span<const Claim> claims) {
    for (const Claim& claim : claims) cycles_[claim.resource] = 0;
  }

 private:
  std::vector<double> cycles_;
};

/// What leaves by one stream.
struct Stream {
  const Flow* flow = nullptr;
  const std::vector<Claim>* claims = nullptr;
  Intake* intake = nullptr;  // Null for a write.
};

/// By the op that makes their tiles. The last entry has those that come from memory.
std::vector<std::vector<Stream>> streams_by_maker(std::vector<OpTraffic>& ops) {
  std::vector<std::vector<Stream>> streams(ops.size() + 1);
  for (std::size_t op = 0; op < ops.size(); ++op) {
    for (Intake& intake : ops[op].intakes) {
      (intake.producer < 0 ? streams.back() : streams[intake.producer])
          .push_back({intake.flow, &intake.claims, &intake});
    }
    for (const Outlet& outlet : ops[op].outlets)
      streams[op].push_back({outlet.flow, &outlet.claims});
  }
  return streams;
}

/// The readers of one op take its output at the same time, so what they share they share evenly.
void share_among_readers(std::span<const Stream> streams) {
  std::map<int, std::map<const Flow*, double>> loads;  // By resource.
  for (const Stream& stream : streams) {
    for (const auto [resource, cycles] : *stream.claims) loads[resource][stream.flow] += cycles;
  }
  for (const Stream& stream : streams) {
    if (stream.intake == nullptr) continue;
    for (const Claim& claim : *stream.claims) {
      const double own = loads[claim.resource][stream.flow];
      double cycles = 0;
      for (const auto& [flow, load] : loads[claim.resource]) cycles += std::min(own, load);
      if (cycles == own) continue;
      double& each = stream.intake->granule_cycles;
      each = std::max(each, cycles / stream.flow->turns / stream.intake->feed->granules);
    }
  }
}

void weigh(EpochIntakes& epoch) {
  const std::vector<std::vector<Stream>> streams = streams_by_maker(epoch.ops);
  Tally all(epoch.resources);
  Tally own(epoch.resources);
  for (std::size_t maker = 0; maker < streams.size(); ++maker) {
    double cycles = 0;
    for (const auto [flow, claims, intake] : streams[maker]) {
      cycles = std::max({cycles, flow->stream_cycles(), own.add(*claims)});
      epoch.longest = std::max({epoch.longest, cycles, all.add(*claims)});
    }
    for (const Stream& stream : streams[maker]) own.forget(*stream.claims);
    if (maker == epoch.ops.size()) break;
    epoch.ops[maker].output_cycles = cycles;
    const bool forks =
        !streams[maker].empty() && streams[maker].front().flow != streams[maker].back().flow;
    if (forks) share_among_readers(streams[maker]);
  }
}

}  // namespace

EpochIntakes epoch_intakes(const Epoch& epoch, std::span<const Flow> flows,
                           std::span<const WorkSteps> steps, const Target& target,
                           Placement placement) {
  ClaimFinder finder(flows, target, placement);
  EpochIntakes result{std::vector<OpTraffic>(steps.size()), finder.resources()};
  for (std::size_t op = 0; op < steps.size(); ++op) {
    for (const WorkSteps::Feed& feed : steps[op].feeds)
      add_intakes(epoch, flows[feed.flow], feed, finder, result.ops[op].intakes);
  }
  for (const Flow& flow : flows) {
    for (int core = 0; flow.is_write() && !flow.once && core < steps[flow.op_index].cores; ++core)
      result.ops[flow.op_index].outlets.push_back({&flow, core, finder.of(flow, core)});
  }
  weigh(result);
  return result;
}

}  // namespace tw
