#include "cost/fill/fill.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace tw {
namespace {

constexpr int kMostInputsAhead = 32;
/// Fetching ahead is left out where it cannot cost more than this share of an epoch.
constexpr double kNegligible = 0.02;

/// The most that fetching `inputs` ahead could hold anything up.
double cycles_of_fetching(const EpochIntakes& traffic, int inputs) {
  std::vector<double> by_resource(traffic.resources);
  for (const OpTraffic& op : traffic.ops) {
    for (const Intake& intake : op.intakes) {
      if (!intake.is_always_ready()) continue;
      const double held =
          std::clamp<double>(intake.feed->capacity / intake.feed->granules, 1, inputs);
      for (const auto [resource, cycles] : intake.claims)
        by_resource[resource] += cycles * (held - 1);
    }
  }
  return std::ranges::max(by_resource);
}

/// The most that an epoch gains because a busy link or channel gets its users one by one, and
/// serves the early ones faster until the others join in.
double head_start(const EpochIntakes& traffic, std::span<const Passage> passages, int inputs) {
  struct Use {
    double cycles = 0;
    double weighted_start = 0;
    double first_start = std::numeric_limits<double>::infinity();
  };
  std::vector<Use> uses(traffic.resources);
  const auto add = [&](std::span<const Claim> claims, int maker) {
    const double start = maker >= 0 ? passages[maker].first : 0;
    for (const auto [resource, cycles] : claims) {
      Use& use = uses[resource];
      use = {use.cycles + cycles, use.weighted_start + (cycles * start),
             std::min(use.first_start, start)};
    }
  };
  for (int op = 0; std::cmp_less(op, traffic.ops.size()); ++op) {
    for (const Intake& intake : traffic.ops[op].intakes)
      add(intake.claims, std::max(intake.producer, intake.writer));
    for (const Outlet& outlet : traffic.ops[op].outlets) add(outlet.claims, op);
  }
  const double busiest = std::ranges::max(uses, {}, &Use::cycles).cycles;
  double gain = std::numeric_limits<double>::infinity();
  for (const Use& use : uses) {
    if (use.cycles == 0) continue;
    gain = std::min(gain, (use.weighted_start / use.cycles) - use.first_start +
                              ((inputs - 1) * (busiest - use.cycles)));
  }
  return gain;
}

}  // namespace

Fill epoch_fill(const Epoch& epoch, std::span<const Flow> flows, const Paces& paces,
                const Target& target, Placement placement, RouteCache& cache) {
  if (epoch.ops.empty()) return {};
  const std::vector<WorkSteps> steps =
      work_steps(epoch, flows, placement == Placement::ideal ? Cores::last : Cores::each, cache);
  const EpochIntakes traffic = epoch_intakes(epoch, flows, steps, target, placement);
  const auto beyond_a_period = [&](const std::vector<Passage>& passages) {
    return std::ranges::max(passages, {}, &Passage::written).written - paces.period;
  };
  const int inputs = std::max(1, epoch.input_count);
  // What the later inputs could make up if the ops alone set their pace.
  const double slack = (inputs - 1) * (paces.period - paces.slowest_op);

  Fill fill{.passages = follow_first_input(steps, paces.kernels, traffic, {}, target)};
  // Early users take none of a head start without room to run ahead, and all of it with plenty.
  const double gain = std::min(slack, head_start(traffic, fill.passages, inputs)) / 2;
  fill.cycles = std::max(0.0, beyond_a_period(fill.passages) - gain);

  const Fetching ahead{std::min(inputs, kMostInputsAhead), paces.slowest_op};
  if (cycles_of_fetching(traffic, ahead.inputs) > kNegligible * inputs * paces.period) {
    // What is fetched early need not be fetched later.
    const std::vector<Passage> delayed =
        follow_first_input(steps, paces.kernels, traffic, ahead, target);
    fill.cycles = std::max(fill.cycles, beyond_a_period(delayed) - slack);
  }
  return fill;
}

}  // namespace tw
