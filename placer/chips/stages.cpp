#include "placer/chips/stages.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <set>
#include <unordered_map>

#include "arch/chip_routes.h"

namespace tw {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

/// How many epochs come before the program's loop. They compute constants, and stay on chip 0.
std::size_t count_preparing(const Netlist& netlist) {
  std::size_t executes = 0;
  for (const Program& program : netlist.programs) {
    for (const Instruction& instruction : program.instructions) {
      if (std::holds_alternative<Loop>(instruction.action)) return executes;
      executes += std::holds_alternative<Execute>(instruction.action) ? 1 : 0;
    }
  }
  return 0;
}

/// The DRAM that each epoch's constants and inputs take.
std::vector<double> resident_bytes(std::span<const Epoch> epochs) {
  std::vector<double> bytes;
  for (const Epoch& epoch : epochs) {
    std::set<const Queue*> counted;
    double& sum = bytes.emplace_back(1);
    for (const EpochOp& op : epoch.ops) {
      for (const Source& source : op.sources) {
        const Queue* queue = source.queue;
        if (queue == nullptr || (!queue->fed_by_host() && queue->kind != QueueKind::ram)) continue;
        if (counted.insert(queue).second)
          sum += (buffer_bytes(*queue, false) * queue->blocking.grid.area()).real();
      }
    }
  }
  return bytes;
}

/// The streams that would change chips if a new chip began at each epoch.
std::vector<std::int64_t> streams_before(std::span<const Epoch> epochs) {
  std::unordered_map<const Queue*, std::size_t> last_reader;
  for (std::size_t index = 0; index < epochs.size(); ++index) {
    for (const EpochOp& op : epochs[index].ops) {
      for (const Source& source : op.sources) last_reader[source.queue] = index;
    }
  }
  std::vector<std::int64_t> streams(epochs.size());
  for (std::size_t index = 0; index < epochs.size(); ++index) {
    for (const EpochOp& op : epochs[index].ops) {
      for (const Queue* queue : op.sinks) {
        for (std::size_t cut = index + 1; cut <= last_reader[queue]; ++cut)
          streams[cut] += streams_to(*op.op, *queue);
      }
    }
  }
  return streams;
}

/// Cuts `weights` into at most `chips` runs, where `may_cut` allows, with the heaviest run least.
std::vector<int> balanced_runs(std::span<const double> weights, const std::vector<bool>& may_cut,
                               int chips) {
  const std::size_t count = weights.size();
  std::vector<double> before(count + 1);
  std::partial_sum(weights.begin(), weights.end(), before.begin() + 1);
  std::vector<double> heaviest = before;  // Of the first `end` epochs, on the chips so far.
  std::vector<std::vector<std::size_t>> last_cut(chips, std::vector<std::size_t>(count + 1));
  for (int chip = 1; chip < chips; ++chip) {
    for (std::size_t end = count; end > 0; --end) {
      last_cut[chip][end] = end;
      for (std::size_t cut = 1; cut < end; ++cut) {
        const double weight =
            may_cut[cut] ? std::max(heaviest[cut], before[end] - before[cut]) : kNever;
        if (weight >= heaviest[end]) continue;
        heaviest[end] = weight;
        last_cut[chip][end] = cut;
      }
    }
  }
  std::vector<int> starts(count);
  std::size_t end = count;
  for (int chip = chips - 1; chip > 0; --chip) {
    if (last_cut[chip][end] < end) starts[last_cut[chip][end]] = 1;
    end = last_cut[chip][end];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

/// Up the chips and down again, so that `chips` epochs run at once and each round begins on the
/// chip on which the one before ended.
std::vector<int> back_and_forth(std::size_t count, int chips) {
  std::vector<int> plan;
  for (int epoch = 0; epoch < static_cast<int>(count); ++epoch) {
    plan.push_back(epoch / chips % 2 == 0 ? epoch % chips : chips - 1 - (epoch % chips));
  }
  return plan;
}

}  // namespace

std::int64_t streams_to(const Op& writer, const Queue& queue) {
  return std::max(writer.blocking.grid.area(), queue.blocking.grid.area());
}

std::int64_t ethernet_streams(const Target& target, int from, int to) {
  return std::ssize(links_between(target, from, to)) * target.ethernet.streams;
}

std::vector<std::vector<int>> stage_plans(const Netlist& netlist, std::span<const Epoch> epochs,
                                          std::span<const Cycles> totals, int chips,
                                          const Target& target) {
  const std::size_t preparing = count_preparing(netlist);
  const std::span<const Epoch> looped = epochs.subspan(preparing);
  if (looped.size() < 2) return {};
  std::vector<double> times;
  for (const Cycles total : totals.subspan(preparing)) times.push_back(total.real());
  std::vector<bool> may_cut;
  for (const std::int64_t streams : streams_before(looped)) {
    may_cut.push_back(target.links.empty() || streams <= ethernet_streams(target, 0, 1));
  }

  std::vector<std::vector<int>> plans;
  for (const std::vector<int>& by_epoch :
       {back_and_forth(looped.size(), chips), balanced_runs(times, may_cut, chips),
        balanced_runs(resident_bytes(looped), may_cut, chips)}) {
    std::vector<int> plan(netlist.graphs.size());
    for (std::size_t index = 0; index < looped.size(); ++index) {
      plan[looped[index].graphs.front() - netlist.graphs.data()] = by_epoch[index];
    }
    if (std::ranges::find(plans, plan) == plans.end()) plans.push_back(std::move(plan));
  }
  return plans;
}

}  // namespace tw
