#include "balancer/buffering/sizing.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "support/arithmetic.h"

namespace tw {
namespace {

using Ring = Pipeline::Ring;
using Channel = Pipeline::Channel;

class Sizer {
 public:
  Sizer(Pipeline pipeline, SizingProblem problem)
      : pipeline_(std::move(pipeline)), problem_(std::move(problem)) {
    for (const Channel& channel : pipeline_.channels()) states_.push_back({channel.capacity});
  }

  Sizing size(Pipeline congested) {
    // First let channels outgrow L1, to learn what they lack. Then see what L1 alone achieves.
    Sizing sizing;
    sizing.stalls = settle(true);
    sizing.shortfalls = take_shortfalls();
    if (!sizing.shortfalls.empty()) sizing.stalls = settle(false);
    if (!sizing.stalls) return sizing;
    *sizing.stalls += pipeline_.first_input_stall();

    for (int index = 0; std::cmp_less(index, states_.size()); ++index) {
      congested.resize(index, pipeline_.channels()[index].capacity);
    }
    pipeline_ = std::move(congested);
    settle(true);
    take_shortfalls();
    for (std::size_t index = 0; index < states_.size(); ++index) {
      const Channel& channel = pipeline_.channels()[index];
      if (channel.capacity == states_[index].given) continue;
      sizing.growths.push_back(
          {channel.reader, channel.capacity * channel.granule_tiles, states_[index].reason});
    }
    return sizing;
  }

 private:
  struct State {
    std::int64_t given = 0;      // The capacity before any growth.
    std::int64_t beyond_l1 = 0;  // The part of the capacity that L1 cannot hold.
    BufferReason reason = BufferReason::pace;
    Sizing::Shortfall shortfall;
  };

  /// Returns the stalls that remain.
  std::optional<Cycles> settle(bool may_outgrow_l1) {
    const auto loosen = [&](const Ring& ring, Cycles period) {
      return grow_in_l1(ring, period) || (may_outgrow_l1 && grow_beyond_l1(ring, period));
    };
    while (const std::optional<Ring> ring = pipeline_.find_deadlock()) {
      if (!loosen(*ring, problem_.period)) return std::nullopt;
    }
    return pipeline_.steady_stalls(problem_.period, problem_.microbatch, loosen);
  }

  /// A channel that holds one more input gives a ring one more period. Growing by at least a fixed
  /// share keeps the number of turns logarithmic.
  [[nodiscard]] static std::int64_t wanted(const Channel& channel, const Ring& ring,
                                           Cycles period) {
    if (ring.inputs_back == 0) return ceil_div(channel.capacity, 3);
    const Cycles excess = ring.delay - period * ring.inputs_back;
    return std::max(ceil_div(excess.count * channel.granules_per_input, period.count),
                    channel.capacity / 8);
  }

  [[nodiscard]] std::int64_t affordable(int index) const {
    const Channel& channel = pipeline_.channels()[index];
    const Bytes granule = problem_.channels[index].granule;
    if (granule.count == 0) return 0;
    return problem_.spare_l1[channel.reader.op_index].count / granule.count;
  }

  void spend_l1(int index, std::int64_t granules) {
    const Channel& channel = pipeline_.channels()[index];
    granules = std::min(granules, affordable(index));
    problem_.spare_l1[channel.reader.op_index] -= problem_.channels[index].granule * granules;
    pipeline_.resize(index, channel.capacity + granules);
  }

  /// Grows the channel whose spare L1 holds the most inputs.
  bool grow_in_l1(const Ring& ring, Cycles period) {
    if (ring.channels.empty()) return false;
    const int best = std::ranges::max(ring.channels, {}, [&](int index) {
      return static_cast<double>(affordable(index)) /
             static_cast<double>(pipeline_.channels()[index].granules_per_input);
    });
    if (affordable(best) == 0) return false;
    spend_l1(best, wanted(pipeline_.channels()[best], ring, period));
    if (ring.inputs_back == 0) states_[best].reason = BufferReason::progress;
    return true;
  }

  /// Grows a channel that needs relief already, or else the one that is cheapest to relieve.
  bool grow_beyond_l1(const Ring& ring, Cycles period) {
    if (ring.channels.empty() || ring.inputs_back >= problem_.microbatch) return false;
    const int best = std::ranges::min(ring.channels, {}, [&](int index) {
      const std::optional<Bytes> relief = problem_.channels[index].relief;
      return std::tuple(!relief, states_[index].beyond_l1 == 0, relief.value_or(Bytes{}), index);
    });
    if (!problem_.channels[best].relief) return false;
    const Channel& channel = pipeline_.channels()[best];
    const std::int64_t granules = wanted(channel, ring, period);
    states_[best].beyond_l1 += granules;
    Sizing::Shortfall& shortfall = states_[best].shortfall;
    shortfall.reader = channel.reader;
    shortfall.inputs +=
        static_cast<double>(granules) / static_cast<double>(channel.granules_per_input);
    shortfall.fork = pipeline_.channels()[std::ranges::min(ring.channels)].producer;
    if (ring.inputs_back == 0) shortfall.reason = BufferReason::progress;
    if (ring.within_one_edge) shortfall.nops_can_help = false;
    pipeline_.resize(best, channel.capacity + granules);
    return true;
  }

  std::vector<Sizing::Shortfall> take_shortfalls() {
    std::vector<Sizing::Shortfall> shortfalls;
    for (int index = 0; std::cmp_less(index, states_.size()); ++index) {
      State& state = states_[index];
      if (state.beyond_l1 == 0) continue;
      const Channel& channel = pipeline_.channels()[index];
      shortfalls.push_back(state.shortfall);
      pipeline_.resize(index, channel.capacity - std::exchange(state.beyond_l1, 0));
    }
    return shortfalls;
  }

  Pipeline pipeline_;
  SizingProblem problem_;
  std::vector<State> states_;  // For each channel.
};

}  // namespace

Sizing size_channels(Pipeline pipeline, Pipeline congested, SizingProblem problem) {
  return Sizer(std::move(pipeline), std::move(problem)).size(std::move(congested));
}

}  // namespace tw
