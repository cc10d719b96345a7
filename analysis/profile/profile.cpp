#include "analysis/profile/profile.h"

#include <algorithm>
#include <functional>
#include <set>

#include "analysis/profile/dram_use.h"
#include "analysis/profile/findings.h"
#include "analysis/profile/tally.h"
#include "analysis/profile/tensors.h"
#include "analysis/profile/wording.h"

namespace tw {
namespace profiling {
namespace {

using CyclesByName = std::map<std::string, double>;

const CyclesByName::value_type& most_of(const CyclesByName& cycles) {
  return *std::ranges::max_element(cycles, {}, &CyclesByName::value_type::second);
}

/// Adds the time that belongs to no op, so that the shares come to 1.
std::vector<Profile::Part> completed(std::vector<Profile::Part> parts, const Tally& tally) {
  Profile::Part& switches = parts.emplace_back("(epoch switches)");
  for (const Tally::EpochTime& epoch : tally.epochs)
    switches.share += epoch.estimate->switch_time.real() / tally.cycles;
  std::ranges::stable_sort(parts, std::greater(), &Profile::Part::share);
  return parts;
}

std::vector<Profile::Part> by_kind(const Tally& tally) {
  std::map<std::string, CyclesByName> kinds;
  for (const Tally::EpochTime& epoch : tally.epochs) {
    for (const Tally::OpTime& op : epoch.ops) {
      // That an op is fused says nothing of what it does.
      const bool is_fused = op.op->kind.is<chip::Fused>();
      kinds[op.note.kind][is_fused ? op.note.kind : std::string(op.op->kind.label())] += op.cycles;
    }
  }
  std::vector<Profile::Part> parts;
  for (const auto& [kind, chip_ops] : kinds) {
    Profile::Part& part = parts.emplace_back(kind);
    for (const auto& [label, cycles] : chip_ops) part.share += cycles / tally.cycles;
    const auto& [label, cycles] = most_of(chip_ops);
    if (label != kind && 2 * cycles > part.share * tally.cycles) part.mostly = label;
  }
  return completed(std::move(parts), tally);
}

std::vector<Profile::Part> by_module(const Tally& tally) {
  std::map<std::string, std::pair<double, std::set<std::string>>> modules;
  for (const Tally::EpochTime& epoch : tally.epochs) {
    for (const Tally::OpTime& op : epoch.ops) {
      const std::string module = module_of(op.note.source);
      auto& [cycles, names] = modules[in_any_layer(module)];
      cycles += op.cycles;
      names.insert(module);
    }
  }
  std::vector<Profile::Part> parts;
  for (const auto& [pattern, sum] : modules)
    parts.push_back({common_name(sum.second), sum.first / tally.cycles});
  return completed(std::move(parts), tally);
}

/// The node that takes most of the epoch's time, over all the layers that are in it.
std::set<std::string> heaviest_in(const Tally::EpochTime& epoch) {
  CyclesByName nodes;
  for (const Tally::OpTime& op : epoch.ops) nodes[in_any_layer(op.note.source)] += op.cycles;
  const std::string& heaviest = most_of(nodes).first;
  std::set<std::string> sources;
  for (const Tally::OpTime& op : epoch.ops) {
    if (in_any_layer(op.note.source) == heaviest) sources.insert(op.note.source);
  }
  return sources;
}

std::string limiter_of(const Tally::EpochTime& epoch) {
  const Limiter& limiter = epoch.estimate->limiter;
  if (limiter.op_index < 0) return limiter.text;
  return limiter.kind == LimiterKind::kernel ? "a kernel" : "tiles on their way to or from an op";
}

std::vector<Profile::LikeEpochs> like_epochs(const Tally& tally) {
  std::vector<const Tally::EpochTime*> longest_first;
  for (const Tally::EpochTime& epoch : tally.epochs) longest_first.push_back(&epoch);
  std::ranges::stable_sort(longest_first, std::greater(),
                           [](const auto* epoch) { return epoch->estimate->total(); });
  using Key = std::pair<std::string, LimiterKind>;
  std::map<Key, std::pair<Profile::LikeEpochs, std::set<std::string>>> groups;
  for (const Tally::EpochTime* epoch : longest_first) {
    std::set<std::string> heaviest = heaviest_in(*epoch);
    auto& [group, sources] =
        groups[{in_any_layer(*heaviest.begin()), epoch->estimate->limiter.kind}];
    if (group.epochs.empty()) group.limiter = limiter_of(*epoch);
    group.epochs.push_back(epoch->index);
    group.share += epoch->estimate->total().real() / tally.cycles;
    sources.merge(heaviest);
    group.heaviest = common_name(sources);
  }
  std::vector<Profile::LikeEpochs> list;
  for (auto& [key, group] : groups) list.push_back(std::move(group.first));
  std::ranges::stable_sort(list, std::greater(), &Profile::LikeEpochs::share);
  return list;
}

std::vector<std::int64_t> channel_use(const Netlist& netlist, const Target& target) {
  auto used = dram_use_by_channel(netlist);
  std::vector<std::int64_t> channels;
  for (int chip = 0; std::cmp_less(chip, target.chips.size()); ++chip) {
    for (int channel = 0; std::cmp_less(channel, target.dram.channels.size()); ++channel)
      channels.push_back(used[{chip, channel}].count);
  }
  return channels;
}

}  // namespace
}  // namespace profiling

Profile profile(const Netlist& netlist, const Estimate& estimate, const Target& target,
                const ModelNotes& notes, const std::string& program, RouteCache& cache) {
  using namespace profiling;
  Profile result{.channels = channel_use(netlist, target),
                 .channel_size = target.dram.channel_size.count,
                 .program = program};
  const Tally counted = tally(netlist, estimate, target, notes, program, cache);
  if (counted.cycles <= 0) return result;
  result.kinds = by_kind(counted);
  result.modules = by_module(counted);
  result.epochs = like_epochs(counted);
  result.tensors = like_tensors(netlist, counted, notes);
  for (const Queue& queue : netlist.queues) {
    const auto use = counted.queues.find(queue.name);
    if (use != counted.queues.end() && queue.memory == Memory::dram)
      result.dram_traffic += use->second.traffic;
  }
  result.findings = findings_of(result, counted, estimate, target);
  return result;
}

}  // namespace tw
