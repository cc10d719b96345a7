#include "analysis/profile/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>
#include <tuple>

#include "analysis/profile/wording.h"

namespace tw::profiling {
namespace {

constexpr std::size_t kMostFindings = 3;
/// Of the time. Only the first finding may explain less.
constexpr double kLeastShare = 0.1;
/// Of a tensor.
constexpr double kMuchPadding = 0.3;

struct Finding {
  double share = 0;
  std::string text;
  /// Products are what the chip is for. Unless they take most of the time, they are no news.
  bool expected = false;
};

template <class Part>
double share_of(const Tally& tally, const Part& cycles_in) {
  double cycles = 0;
  for (const Tally::EpochTime& epoch : tally.epochs) cycles += cycles_in(epoch);
  return cycles / tally.cycles;
}

/// Some part of the ops' time, and the node that has most of it, in whatever layer.
struct Culprit {
  double all = 0;
  double own = 0;
  std::string name;
};

template <class Part>
Culprit culprit_of(const Tally& tally, const Part& cycles_in) {
  std::map<std::string, std::pair<double, std::set<std::string>>> nodes;
  Culprit culprit;
  for (const Tally::EpochTime& epoch : tally.epochs) {
    for (const Tally::OpTime& op : epoch.ops) {
      const double share = cycles_in(epoch, op) / tally.cycles;
      if (share <= 0) continue;
      auto& [own, sources] = nodes[in_any_layer(op.note.source)];
      own += share;
      sources.insert(op.note.source);
      culprit.all += share;
    }
  }
  for (const auto& [pattern, node] : nodes) {
    if (node.first > culprit.own) culprit = {culprit.all, node.first, common_name(node.second)};
  }
  return culprit;
}

std::string naming(const Culprit& culprit) {
  if (percent(culprit.own) == percent(culprit.all)) return fmt::format("That is {}.", culprit.name);
  return fmt::format("The largest part, {}, is {}.", percent(culprit.own), culprit.name);
}

Finding kind_finding(const Profile::Part& kind, const Tally& tally) {
  const Culprit culprit = culprit_of(tally, [&](const auto&, const Tally::OpTime& op) {
    return op.note.kind == kind.name ? op.cycles : 0;
  });
  const Culprit products = culprit_of(tally, [&](const auto&, const Tally::OpTime& op) {
    return op.note.kind == kind.name && op.op->kind.is<chip::Matmul>() ? op.cycles : 0;
  });
  return {culprit.all,
          fmt::format("{} takes {} of the time{}. {}", kind.name, percent(kind.share),
                      kind.mostly.empty() ? "" : ", most of it in " + kind.mostly, naming(culprit)),
          2 * products.all > kind.share && kind.share < 0.5};
}

Finding padding_finding(const Tally& tally) {
  const Culprit culprit = culprit_of(tally, [](const auto&, const Tally::OpTime& op) {
    return op.weight_padding < kMuchPadding ? 0 : op.cycles * op.weight_padding;
  });
  return {culprit.all,
          fmt::format("Multiplying by the zeros that pad weights takes {} of the time. {}",
                      percent(culprit.all), naming(culprit))};
}

Finding dram_finding(const Profile& profile, const Tally& tally) {
  if (profile.tensors.empty()) return {};
  // Traffic that is far from setting the pace hides behind the kernels, and explains nothing. With
  // one input there is no other for it to hide behind.
  const double felt = share_of(tally, [](const Tally::EpochTime& epoch) {
    const bool is_felt = epoch.estimate->limiter.kind == LimiterKind::dram_channel ||
                         epoch.estimate->input_count == 1 ||
                         2 * epoch.dram_cycles > epoch.estimate->total().real();
    return is_felt ? epoch.dram_cycles : 0;
  });
  const double busy = share_of(tally, std::mem_fn(&Tally::EpochTime::dram_cycles));
  const Profile::LikeTensors& most =
      *std::ranges::max_element(profile.tensors, {}, &Profile::LikeTensors::traffic);
  const double padding = most.padding.value_or(0);
  return {felt,
          fmt::format("Moving {} a {} through DRAM needs {} of the time, even at its full rate. "
                      "The largest part, {}, is the {}{}.",
                      bytes_text(profile.dram_traffic), profile.program.empty() ? "sample" : "step",
                      percent(busy), bytes_text(most.traffic), most.name,
                      padding < kMuchPadding ? "" : ", " + percent(padding) + " of it padding")};
}

Finding start_finding(const Tally& tally) {
  const double filling =
      share_of(tally, [](const auto& epoch) { return epoch.estimate->fill.real(); });
  const double loading = share_of(tally, [](const auto& epoch) {
    return (epoch.estimate->switch_time + epoch.estimate->prologue).real();
  });
  const int inputs = tally.epochs.front().estimate->input_count;
  if (inputs == 1) {
    return {
        filling + loading,
        fmt::format("With one input at a time, each op waits for those before it, and most cores "
                    "stand idle. That takes {} of the time, and setting up epochs takes {}.",
                    percent(filling), percent(loading))};
  }
  return {filling + loading,
          fmt::format("Starting epochs takes {} of the time. For each microbatch of {}, the chip "
                      "switches epochs, loads weights and fills its pipelines.",
                      percent(filling + loading), inputs)};
}

Finding link_finding(const Tally& tally, LimiterKind kind, const char* link) {
  const Culprit culprit = culprit_of(tally, [&](const auto& epoch, const Tally::OpTime& op) {
    return epoch.estimate->limiter.kind == kind ? op.cycles : 0;
  });
  return {culprit.all, fmt::format("Traffic on {} limits the epochs that take {} of the time. {}",
                                   link, percent(culprit.all), naming(culprit))};
}

/// Only what the period has beyond its slowest kernel: a stream often leads by a hair.
Finding stream_finding(const Tally& tally) {
  const Culprit culprit = culprit_of(tally, [](const auto& epoch, const Tally::OpTime& op) {
    const EpochEstimate& time = *epoch.estimate;
    if (time.limiter.kind != LimiterKind::operand ||
        &op - epoch.ops.data() != time.limiter.op_index)
      return 0.0;
    const Cycles kernel = std::ranges::max(time.ops, {}, &OpEstimate::kernel).kernel;
    return ((time.period - kernel) * time.input_count).real();
  });
  return {culprit.all,
          fmt::format("Kernels wait for tiles on their way to or from an op for {} of the time. {}",
                      percent(culprit.all), naming(culprit))};
}

Finding idle_finding(const Tally& tally, const Target& target) {
  const std::int64_t cores = target.grid.area();
  const Culprit culprit = culprit_of(tally, [&](const auto& epoch, const Tally::OpTime& op) {
    const EpochEstimate& time = *epoch.estimate;
    const bool is_alone = time.cores < cores / 2 && &op - epoch.ops.data() == time.limiter.op_index;
    return is_alone ? (time.period * time.input_count).real() : 0;
  });
  return {
      culprit.all,
      fmt::format("For {} of the time, one op sets the pace while over half of the {} cores have "
                  "no work. {}",
                  percent(culprit.all), cores, naming(culprit))};
}

}  // namespace

std::vector<std::string> findings_of(const Profile& profile, const Tally& tally,
                                     const Estimate& estimate, const Target& target) {
  std::vector<Finding> found{dram_finding(profile, tally),
                             padding_finding(tally),
                             start_finding(tally),
                             stream_finding(tally),
                             idle_finding(tally, target),
                             link_finding(tally, LimiterKind::noc_link, "a NoC link"),
                             link_finding(tally, LimiterKind::pcie, "PCIe"),
                             link_finding(tally, LimiterKind::ethernet, "Ethernet")};
  for (const Profile::Part& kind : profile.kinds) {
    if (kind.share >= kLeastShare || &kind == &profile.kinds.front())
      found.push_back(kind_finding(kind, tally));
  }
  std::ranges::stable_sort(found, std::greater(), [](const Finding& finding) {
    return std::tuple(finding.share >= kLeastShare, !finding.expected, finding.share);
  });

  std::vector<std::string> texts;
  if (!estimate.host_limiter.empty()) {
    texts.push_back(
        fmt::format("The host's traffic over {} sets the pace, and the chip waits for it.",
                    estimate.host_limiter));
  }
  for (Finding& finding : found) {
    if (texts.size() == kMostFindings || (!texts.empty() && finding.share < kLeastShare)) break;
    texts.push_back(std::move(finding.text));
  }
  return texts;
}

}  // namespace tw::profiling
