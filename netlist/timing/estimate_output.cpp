#include "netlist/timing/estimate_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace tw {

nlohmann::ordered_json estimate_json(const Estimate& estimate) {
  auto epochs = nlohmann::ordered_json::array();
  for (const EpochEstimate& epoch : estimate.epochs) {
    epochs.push_back({{"name", epoch.name},
                      {"period", epoch.period.count},
                      {"limiter", epoch.limiter.text},
                      {"limiter_kind", name_of(epoch.limiter.kind)},
                      {"cores", epoch.cores},
                      {"input_count", epoch.input_count},
                      {"switch", epoch.switch_time.count},
                      {"prologue", epoch.prologue.count},
                      {"fill", epoch.fill.count},
                      {"stalls", epoch.stalls.count},
                      {"margin", epoch.margin.count},
                      {"cycles", epoch.total().count}});
  }
  return {{"cycles_per_sample", estimate.cycles_per_sample},
          {"samples_per_second", estimate.samples_per_second},
          {"latency_cycles", estimate.latency.count},
          {"copies", estimate.copies},
          {"host_limiter", estimate.host_limiter.empty()
                               ? nlohmann::ordered_json()
                               : nlohmann::ordered_json(estimate.host_limiter)},
          {"epochs", std::move(epochs)}};
}

std::string epoch_table(const Estimate& estimate) {
  std::size_t width = 5;
  double total = 0;
  for (const EpochEstimate& epoch : estimate.epochs) {
    width = std::max(width, epoch.name.size());
    total += epoch.total().real();
  }
  std::string text = fmt::format("{:<{}}  cores     period   time  limiter\n", "epoch", width);
  for (const EpochEstimate& epoch : estimate.epochs) {
    text += fmt::format("{:<{}}  {:>5} {:>10} {:>5.1f}%  {}\n", epoch.name, width, epoch.cores,
                        epoch.period.count, 100 * epoch.total().real() / std::max(total, 1.0),
                        epoch.limiter.text);
  }
  if (estimate.copies > 1) {
    text +=
        fmt::format("{} copies of the model run side by side, each on a microbatch of its own\n",
                    estimate.copies);
  }
  if (!estimate.host_limiter.empty())
    text += fmt::format("the host's traffic over {} sets the pace\n", estimate.host_limiter);
  return text;
}

std::string pace_line(const Throughput& pace) {
  return fmt::format("modelled: {:.1f} samples/s, {:.0f} cycles a sample\n",
                     pace.samples_per_second, pace.cycles_per_sample);
}

std::string estimate_table(const Estimate& estimate) {
  return epoch_table(estimate) + pace_line(estimate);
}

std::string op_table(const Estimate& estimate, const Netlist& netlist) {
  const std::vector<Epoch> epochs = resolve_epochs(netlist);
  std::string text;
  for (std::size_t index = 0; index < epochs.size(); ++index) {
    const EpochEstimate& epoch = estimate.epochs[index];
    text += fmt::format(
        "{}: {} cycles = switch {} + prologue {} + fill {} + stalls {} + {} x period {}\n",
        epoch.name, epoch.total().count, epoch.switch_time.count, epoch.prologue.count,
        epoch.fill.count, epoch.stalls.count, epoch.input_count, epoch.period.count);
    text += "   grid     kernel       pace  first out  op\n";
    for (std::size_t op = 0; op < epoch.ops.size(); ++op) {
      const Op& written = *epochs[index].ops[op].op;
      const auto [kernel, pace, latency] = epoch.ops[op];
      text +=
          fmt::format("{:>7} {:>10} {:>10} {:>10}  {}\n",
                      fmt::format("{}x{}", written.blocking.grid.rows, written.blocking.grid.cols),
                      kernel.count, pace.count, latency.count, written.name);
    }
    text += '\n';
  }
  return text;
}

void add_ops(nlohmann::ordered_json& json, const Estimate& estimate, const Netlist& netlist) {
  const std::vector<Epoch> epochs = resolve_epochs(netlist);
  for (std::size_t index = 0; index < epochs.size(); ++index) {
    auto& ops = json["epochs"][index]["ops"] = nlohmann::ordered_json::array();
    for (std::size_t op = 0; op < epochs[index].ops.size(); ++op) {
      const auto [kernel, pace, latency] = estimate.epochs[index].ops[op];
      ops.push_back({{"name", epochs[index].ops[op].op->name},
                     {"kernel", kernel.count},
                     {"pace", pace.count},
                     {"first_output", latency.count}});
    }
  }
}

}  // namespace tw
