#include "analysis/simulator/describe.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "support/arithmetic.h"

namespace tw {
namespace {

constexpr std::int64_t kKibibyte = 1024;

std::string epoch_rows(const SimulatedEpoch& epoch, std::size_t width, bool with_ops) {
  std::string text = fmt::format("{:<{}} {:>7} {:>10} {:>10} {:>10} {:>12}", epoch.name, width,
                                 epoch.input_count, epoch.prologue.count, epoch.first_input.count,
                                 epoch.period.count, epoch.total().count);
  if (!epoch.busiest.empty()) {
    text += fmt::format("  {:>3.0f}% {}", 100 * epoch.busiest_load, epoch.busiest);
  }
  text += '\n';
  if (!with_ops) return text;
  const double percent = 100 / std::max(1.0, epoch.pipeline.real());
  for (const SimulatedOp& op : epoch.ops) {
    text += fmt::format("    {:>3.0f}% busy {:>3.0f}% starved {:>3.0f}% blocked  {}\n",
                        op.busy.real() * percent, op.starved.real() * percent,
                        op.blocked.real() * percent, op.name);
  }
  return text;
}

}  // namespace

std::string_view name_of(Activity activity) {
  constexpr std::array<std::string_view, 3> kNames{"busy", "starved", "blocked"};
  return kNames[static_cast<std::size_t>(activity)];
}

std::string describe(const Cure& cure) {
  if (cure.kind == Cure::Kind::queue_entries) {
    return fmt::format("give queue {} {} entries; it has {}", cure.name, cure.needed, cure.size);
  }
  std::string text = fmt::format(
      "set input_buf_min_size_tiles to {} for operand {} of {}, which reads {}; it has {}",
      cure.needed, cure.operand, cure.name, cure.producer, cure.size);
  if (cure.l1_shortfall > Bytes{}) {
    text += fmt::format(
        ". That overflows L1 by {} KiB, so hold those tiles in NOPs or in a DRAM "
        "queue on this edge",
        ceil_div(cure.l1_shortfall.count, kKibibyte));
  }
  return text;
}

std::string describe(const Deadlock& deadlock) {
  std::string text = fmt::format("deadlock in {} at cycle {}, during input {}\n", deadlock.epoch,
                                 deadlock.time.count, deadlock.inputs_done + 1);
  for (const Wait& wait : deadlock.ring) {
    text += fmt::format("  {} waits for {}: {}\n", wait.op, wait.waits_for, wait.reason);
  }
  for (const Cure& cure : deadlock.cures) text += fmt::format("cure: {}\n", describe(cure));
  if (deadlock.cures.empty()) text += "no input buffer or queue of any size cures it\n";
  return text;
}

std::string cut_short_note(const Simulation& simulation) {
  const auto count = std::ranges::count_if(
      simulation.epochs, [](const SimulatedEpoch& epoch) { return !epoch.skipped.settled; });
  if (count == 0) return {};
  return fmt::format(
      "the simulation of {} of {} epochs reached its bound, and was extended at the pace so far\n",
      count, simulation.epochs.size());
}

std::string describe(const Simulation& simulation, bool with_ops) {
  if (simulation.deadlock) return describe(*simulation.deadlock);
  std::size_t width = std::string_view("epoch").size();
  for (const SimulatedEpoch& epoch : simulation.epochs) width = std::max(width, epoch.name.size());
  std::string text = fmt::format("{:<{}} {:>7} {:>10} {:>10} {:>10} {:>12}  busiest\n", "epoch",
                                 width, "inputs", "prologue", "first", "period", "cycles");
  for (const SimulatedEpoch& epoch : simulation.epochs) text += epoch_rows(epoch, width, with_ops);
  text += fmt::format("\nno deadlock; modelled: {:.0f} cycles a sample, {:.1f} samples a second\n",
                      simulation.cycles_per_sample, simulation.samples_per_second);
  if (!simulation.host_limiter.empty()) {
    text += fmt::format("the host sets that pace, over {}\n", simulation.host_limiter);
  }
  return text + cut_short_note(simulation);
}

}  // namespace tw
