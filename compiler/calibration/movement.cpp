#include "compiler/calibration/movement.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <deque>
#include <memory>
#include <optional>
#include <utility>

#include "analysis/simulator/simulate.h"
#include "arch/firmware/fit.h"
#include "cost/stream_time.h"
#include "cost/transfer_time.h"
#include "ir/ops/model.h"
#include "netlist/epochs.h"
#include "netlist/io/reader.h"
#include "support/files.h"
#include "support/table.h"

namespace tw {
namespace {

constexpr double kBucket = 4;
/// Of a time, or of a window's rate, that is read off directly.
constexpr double kRelativeUncertainty = 0.01;

/// Leaves the pipes alone to set the pace.
class InstantKernels final : public KernelModel {
 public:
  [[nodiscard]] double cycles(const KernelShape& /*shape*/) const override { return 1; }
};

/// What follows `marker` in `text`, up to a blank.
std::optional<std::string> word_after(std::string_view text, std::string_view marker) {
  const std::size_t at = text.find(marker);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(at + marker.size());
  return std::string(text.substr(0, text.find(' ')));
}

const Op* op_named(const Netlist& netlist, const std::string& name) {
  for (const OpGraph& graph : netlist.graphs) {
    const auto found = std::ranges::find(graph.ops, name, &Op::name);
    if (found != graph.ops.end()) return &*found;
  }
  return nullptr;
}

void read_measurement(const TableRow& row, const std::string& folder, MovementMeasurements& into) {
  const std::string_view what = row.text("what");
  const auto value = [&] { return row.number("value", 0.01, 1e15); };
  if (const auto kilobytes = word_after(what, "rate at a window of about ")) {
    const TableRow size{{{"the window", *kilobytes}}};
    into.windows.push_back({1000 * size.number("the window", 1, 1e6), value()});
    return;
  }
  const std::optional<std::string> op = word_after(what, ": kernel alone, ");
  if (!op && !what.ends_with(": period")) return;
  const std::string name(what.substr(0, what.find(':')));
  const NetlistTime& time = into.times.emplace_back(
      name, op.value_or(""), read_netlist(path_inside(folder, name + ".yaml")), value());
  if (op && op_named(time.netlist, *op) == nullptr) row.fail("what", "about an op of its netlist");
}

double modelled_kernel(const NetlistTime& time, const Target& target) {
  const Op* op = op_named(time.netlist, time.op);
  return kernel_cycles({.op = op, .fused = time.netlist.definition_of(*op)}, target).real();
}

/// The estimate's period, but for kernels and for rounding.
double transfer_period(const Epoch& epoch, const Target& target, RouteCache& cache) {
  const std::vector<Flow> flows = epoch_flows(epoch, target, cache);
  double cycles = bottleneck(flows, Phase::each_input, target, Placement::ideal).cycles;
  for (const Flow& flow : flows) {
    if (!flow.once) cycles = std::max(cycles, flow.stream_cycles());
  }
  for (const FirmwareLoad& load : firmware_loads(epoch, flows))
    cycles = std::max(cycles, load.cycles());
  return cycles;
}

double relative_residual(double modelled, double measured) {
  return ((modelled / measured) - 1) / kRelativeUncertainty;
}

}  // namespace

MovementMeasurements read_movement(const std::string& folder, const Target& target) {
  static constexpr auto kColumns =
      std::to_array<std::string_view>({"architecture", "what", "value"});
  MovementMeasurements measured{read_pipe_rates(join_path(folder, "pipe_rates.tsv"))};
  const std::string path = join_path(folder, "measurements.tsv");
  if (!path_exists(path)) return measured;
  read_table(read_file(path), path, {kColumns}, [&](const TableRow& row) {
    if (row.text("architecture") == target.arch) read_measurement(row, folder, measured);
  });
  return measured;
}

Platform fit_movement(const MovementMeasurements& measured, Platform target) {
  std::vector<Residual> residuals;
  std::deque<Netlist> netlists;
  RouteCache cache;
  for (const PipeRate& pipe : measured.pipes) {
    const Epoch epoch = resolve_epochs(netlists.emplace_back(pipe_netlist(pipe, target))).front();
    residuals.emplace_back([&pipe, &cache, epoch](const Target& tried) {
      const double rate = pipe.bytes() / transfer_period(epoch, tried, cache);
      return (rate - pipe.bytes_per_cycle) / (kBucket / 2);
    });
  }
  for (const WindowRate& window : measured.windows) {
    residuals.emplace_back([&window](const Target& tried) {
      const StreamLoad load{StreamLoad::Source::reordered, window.bytes, 1};
      return relative_residual(window.bytes / stream_cycles(load, tried), window.bytes_per_cycle);
    });
  }
  for (const NetlistTime& time : measured.times) {
    if (time.op.empty() || !op_named(time.netlist, time.op)->kind.is<chip::Fused>()) continue;
    residuals.emplace_back([&time](const Target& tried) {
      return relative_residual(modelled_kernel(time, tried), time.cycles);
    });
  }
  static_cast<Target&>(target) = fit_firmware(target, residuals);
  return target;
}

MovementScore score_movement(const MovementMeasurements& measured, const Platform& target) {
  const auto period_of = [](const Netlist& netlist, const Platform& on) {
    return simulate(netlist, on, {.threads = 1}).epochs.at(0).period.real();
  };
  MovementScore score;
  for (const NetlistTime& time : measured.times) {
    score.modelled.push_back(time.op.empty() ? period_of(time.netlist, target)
                                             : modelled_kernel(time, target));
  }
  Platform instant = target;
  instant.kernels = std::make_shared<InstantKernels>();
  const double share = 1 / static_cast<double>(measured.pipes.size());
  for (const PipeRate& pipe : measured.pipes) {
    const double rate = pipe.bytes() / period_of(pipe_netlist(pipe, target), instant);
    const double apart =
        std::abs(std::floor(rate / kBucket) - std::floor(pipe.bytes_per_cycle / kBucket));
    score.same_bucket += apart == 0 ? share : 0;
    score.within_a_bucket += apart <= 1 ? share : 0;
  }
  return score;
}

}  // namespace tw
