#include "compiler/advice/changes.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "backends/platform.h"

namespace tw {
namespace {

constexpr std::int64_t kMicrobatchFactor = 4;
constexpr std::int64_t kBatchFactor = 8;
constexpr std::int64_t kLargestBatch = kTileSide;
/// Another board is tried if it has this many times the arithmetic or the bandwidth.
constexpr double kLargerBoard = 1.1;

bool has_state(const Compiled& compiled) { return !compiled.package.host.state.empty(); }

void add_precision_changes(const Compiled& baseline, bool rebalanced,
                           std::vector<ChangedOptions>& changes) {
  const CompileOptions& options = baseline.recipe.options;
  const Precision& now = options.precision;
  // An overrides file's defaults win over the options, so changing those would do nothing.
  const PrecisionPins& fixed = options.overrides.defaults;
  const auto is_wide = [](DataFormat format) { return element_bits(format) > 8; };
  if (!rebalanced && !now.approximate && !fixed.approximate)
    changes.push_back({.approximate = true});
  if (is_wide(now.weight_format.value_or(now.format)) && !fixed.weight_format && !fixed.format)
    changes.push_back({.weight_format = "Bfp8_b"});
  if (!rebalanced && is_wide(now.format) && !fixed.format)
    changes.push_back({.format = now.format == DataFormat::Float32 ? "Float16_b" : "Bfp8_b"});
  if (now.fidelity > Fidelity::HiFi2 && !fixed.fidelity) changes.push_back({.fidelity = "HiFi2"});
}

struct Strength {
  double arithmetic = 0;
  double bandwidth = 0;
};

Strength strength_of(const Target& target, bool one_chip) {
  const double clocks = target.clock_hz * (one_chip ? 1 : static_cast<double>(target.chips.size()));
  return {clocks * static_cast<double>(target.grid.area()) / target.core.tile_product.real(),
          clocks * target.dram.bytes_per_cycle()};
}

}  // namespace

std::vector<ChangedOptions> options_to_try(const Compiled& baseline, bool rebalanced) {
  std::vector<ChangedOptions> changes;
  add_precision_changes(baseline, rebalanced, changes);
  const std::int64_t microbatch = std::clamp<std::int64_t>(kMicrobatchFactor * baseline.microbatch,
                                                           kDefaultMicrobatch, kMaxMicrobatch);
  if (!has_state(baseline) && microbatch > baseline.microbatch)
    changes.push_back({.microbatch = microbatch});
  if (const auto& decoder = baseline.recipe.source.decoder;
      decoder && decoder->batch < kLargestBatch)
    changes.push_back({.batch = std::min(kBatchFactor * decoder->batch, kLargestBatch)});
  return changes;
}

TargetRequest request_on(const std::string& name, const Compiled& baseline) {
  TargetRequest request{name, {.kernels = baseline.request.options.kernels}};
  if (baseline.target.runtime_kind == RuntimeKind::metalium && load_target(name).metalium)
    request.options.runtime = RuntimeKind::metalium;
  return request;
}

std::vector<ChangedOptions> boards_to_try(const Compiled& baseline, bool rebalanced) {
  const Platform& own = baseline.target;
  std::vector<Platform> boards;
  for (const std::string& name : builtin_target_names()) {
    Platform board = load_platform(name, {.runtime = request_on(name, baseline).options.runtime});
    // A whole chip goes by the name of its architecture, and is not for sale.
    if (board.name != board.arch) boards.push_back(std::move(board));
  }
  std::set<std::string> names;
  const auto add_best = [&](double Strength::* measure, bool of_own_arch) {
    // Of two boards that are equal by this measure, the other measure chooses.
    const auto rank = [&](const Platform& board) {
      const Strength strength = strength_of(board, has_state(baseline));
      return std::tuple(!of_own_arch || board.arch == own.arch, strength.*measure,
                        strength.arithmetic * strength.bandwidth);
    };
    const Platform& best = *std::ranges::max_element(boards, {}, rank);
    if (std::get<0>(rank(best)) && std::get<1>(rank(best)) > kLargerBoard * std::get<1>(rank(own)))
      names.insert(best.name);
  };
  for (const auto measure : {&Strength::arithmetic, &Strength::bandwidth}) {
    add_best(measure, true);
    // Ops are lowered for one architecture, and rebalancing keeps them.
    if (!rebalanced) add_best(measure, false);
  }
  std::vector<ChangedOptions> changes;
  for (const std::string& name : names) changes.push_back({.target = name});
  return changes;
}

CompileOptions changed(CompileOptions options, const ChangedOptions& change, bool rebalanced) {
  const CompileOptions typed = parse_options({.format = change.format,
                                              .weight_format = change.weight_format,
                                              .fidelity = change.fidelity,
                                              .microbatch = change.microbatch});
  if (change.microbatch) options.microbatch = typed.microbatch;
  if (rebalanced) {
    if (change.rounds()) options.overrides = parse_overrides(overrides_for_rebalance(change), "");
    return options;
  }
  Precision& precision = options.precision;
  if (!change.format.empty()) precision.format = typed.precision.format;
  if (!change.weight_format.empty()) precision.weight_format = typed.precision.weight_format;
  if (!change.fidelity.empty()) precision.fidelity = typed.precision.fidelity;
  precision.approximate = precision.approximate || change.approximate;
  return options;
}

}  // namespace tw
