#include "compiler/budget/savings.h"

#include <algorithm>
#include <map>
#include <set>

#include "balancer/rewrites/work.h"
#include "compiler/lowering/finish/approximations.h"

namespace tw::budget {
namespace {

/// By op: the share of its epoch's period for which it is busy, and its cores.
struct Load {
  double share = 0;
  double cores = 0;
};

std::map<std::string, Load> loads_in(const Compiled& mapping) {
  std::map<std::string, Load> loads;
  const std::vector<Epoch> epochs = resolve_epochs(mapping.package.netlist);
  for (std::size_t index = 0; index < epochs.size(); ++index) {
    const EpochEstimate& estimate = mapping.estimate.epochs[index];
    for (std::size_t place = 0; place < estimate.ops.size(); ++place) {
      const Op& op = *epochs[index].ops[place].op;
      loads[op.name] = {estimate.ops[place].pace.real() / estimate.period.real(),
                        static_cast<double>(op.blocking.grid.area())};
    }
  }
  return loads;
}

class Pricer {
 public:
  explicit Pricer(const Start& start)
      : target_(start.mapping.target),
        readers_(readers_of(start.dataflow)),
        loads_(loads_in(start.mapping)) {
    const Estimate& estimate = start.mapping.estimate;
    const auto cores = static_cast<double>(target_.grid.area());
    const double chip_cycles =
        estimate.cycles_per_sample * static_cast<double>(target_.chips.size());
    total_ = cores * chip_cycles;
    // A weight is loaded once for each microbatch while all cores wait, and fills L1 for an epoch.
    const double period = chip_cycles / static_cast<double>(estimate.epochs.size());
    const double dram_rate = target_.dram.channel_bandwidth.bytes_per_cycle * target_.dram.banks();
    weight_price_ = (cores / dram_rate / start.mapping.microbatch) +
                    (period / target_.core.l1_usable.real() / 2);
  }

  [[nodiscard]] double total() const { return total_; }

  [[nodiscard]] double kernel_time(const Dataflow& dataflow, NodeId id) const {
    return pressure(dataflow.nodes[id]) * work_of(dataflow, id, target_).value_or(Cycles{}).real();
  }

  /// The time of the ops that `knob` touches, after giving it `pins` in `dataflow`.
  [[nodiscard]] Saving time_with(Dataflow& dataflow, const Knob& knob,
                                 const PrecisionPins& pins) const {
    std::set<NodeId> touched(knob.ops.begin(), knob.ops.end());
    for (const NodeId id : knob.ops) {
      pin_precision(dataflow, id, knob.now);
      pin_precision(dataflow, id, pins);
      if (!knob.now.format) continue;
      for (const Readers::Operand& read : readers_[id].operands) touched.insert(read.consumer);
    }
    Saving time;
    for (const NodeId id : touched) {
      time.kernels += kernel_time(dataflow, id);
      time.movement += movement_time(dataflow, id);
    }
    return time;
  }

 private:
  /// How much of a saving counts. An op that has one core and mostly waits can give up neither.
  [[nodiscard]] double pressure(const Node& node) const {
    constexpr double kBusy = 0.5;  // It would set the pace of an epoch that is twice as fast.
    const auto found = loads_.find(node.name);
    if (found == loads_.end()) return 1;
    const double load = found->second.share * found->second.cores;
    return std::min(1.0, load * load / (kBusy * kBusy));
  }

  [[nodiscard]] double movement_time(const Dataflow& dataflow, NodeId id) const {
    const auto bytes = [](const Node& node) {
      return (tile_bytes(node.format) * node.shape.tiles()).real();
    };
    const Node& node = dataflow.nodes[id];
    double streamed = bytes(node);
    double held = 0;
    for (const Edge& edge : node.compute()->operands)
      (dataflow.nodes[edge.from].is_constant() ? held : streamed) +=
          bytes(dataflow.nodes[edge.from]);
    return (pressure(node) * streamed / target_.noc.link.bytes_per_cycle) + (held * weight_price_);
  }

  const Platform& target_;
  std::vector<Readers> readers_;
  std::map<std::string, Load> loads_;
  double total_ = 0;
  double weight_price_ = 0;
};

}  // namespace

std::vector<Knob> with_savings(std::vector<Knob> knobs, const Start& start,
                               const Dataflow& accurate, const Monitor& monitor) {
  const Pricer pricer(start);
  // A kernel is as slow as the slowest of its parts, so fewer passes may gain nothing until the
  // tiles are smaller too. Each saving is the mean of two: with all other knobs up, and with all
  // down.
  for (const bool others_down : {false, true}) {
    Dataflow dataflow = start.dataflow;
    const auto rest = [&](const Knob& knob) {
      for (const NodeId id : knob.ops) {
        pin_precision(dataflow, id, knob.now);
        if (others_down) pin_precision(dataflow, id, knob.settings.back().pins);
      }
    };
    std::ranges::for_each(knobs, rest);
    for (Knob& knob : knobs) {
      monitor.poll();
      Saving before = pricer.time_with(dataflow, knob, {});
      if (const Node& node = dataflow.nodes[knob.ops.front()];
          knob.now.approximate && lowering::is_table(*node.compute())) {
        const auto built = std::ranges::find(accurate.nodes, node.name, &Node::name);
        before.kernels =
            pricer.kernel_time(accurate, static_cast<NodeId>(built - accurate.nodes.begin()));
      }
      for (Setting& setting : knob.settings) {
        const Saving after = pricer.time_with(dataflow, knob, setting.pins);
        setting.saving.kernels += (before.kernels - after.kernels) / 2;
        setting.saving.movement += (before.movement - after.movement) / 2;
      }
      rest(knob);
    }
  }
  // All that is dropped comes to about a hundredth of the time.
  const double least =
      pricer.total() / 100 / static_cast<double>(std::max<std::size_t>(1, knobs.size()));
  for (Knob& knob : knobs) {
    std::erase_if(knob.settings, [&](const Setting& setting) {
      return setting.saving.kernels + setting.saving.movement < least;
    });
  }
  std::erase_if(knobs, [](const Knob& knob) { return knob.settings.empty(); });
  return knobs;
}

void favour_bottlenecks(std::vector<Knob>& knobs, const Dataflow& dataflow,
                        const Compiled& mapping) {
  constexpr double kSetsThePace = 0.9;
  constexpr double kFavour = 3;
  const std::map<std::string, Load> loads = loads_in(mapping);
  const auto sets_the_pace = [&](NodeId id) {
    const auto found = loads.find(dataflow.nodes[id].name);
    return found != loads.end() && found->second.share >= kSetsThePace;
  };
  for (Knob& knob : knobs) {
    if (std::ranges::none_of(knob.ops, sets_the_pace)) continue;
    for (Setting& setting : knob.settings) setting.saving.kernels *= kFavour;
  }
}

}  // namespace tw::budget
