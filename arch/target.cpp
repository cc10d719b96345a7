#include "arch/target.h"

#include <fmt/format.h>

#include <algorithm>

#include "arch/chip_routes.h"
#include "arch/harvesting.h"
#include "arch/kernels/fitted_model.h"
#include "arch/kernels/vendor_model.h"
#include "arch/runtime_memory.h"
#include "arch/target_file.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace tw {
namespace {

constexpr std::int64_t kMaxTargetFileBytes = std::int64_t{1} << 20;

Problem impossible(const Target& target, std::string message, std::string remedy = {}) {
  return {.rule = "bad-target",
          .subject = target.name,
          .message = std::move(message),
          .remedy = std::move(remedy)};
}

/// The workers that every chip has.
Extent whole_grid(const Target& target) {
  std::size_t rows = target.noc.worker_ys.size();
  for (const Chip& chip : target.chips) rows = std::min(rows, chip.worker_ys.size());
  return {static_cast<int>(rows), static_cast<int>(target.noc.worker_xs.size())};
}

/// Adds rows and columns of workers after the NoC's last, until every chip has `grid`.
void grow_to(Target& target, Extent grid) {
  NocSpec& noc = target.noc;
  while (whole_grid(target).cols < grid.cols) noc.worker_xs.push_back(noc.size.cols++);
  while (whole_grid(target).rows < grid.rows) {
    for (Chip& chip : target.chips) chip.worker_ys.push_back(noc.size.rows);
    noc.worker_ys.push_back(noc.size.rows++);
  }
}

void keep_chips(Target& target, int chips, Problems& problems) {
  const auto present = static_cast<int>(target.chips.size());
  if (chips < 1 || chips > present) {
    problems.push_back(impossible(
        target, fmt::format("{} chips were asked for, and {} has {}", chips, target.name, present),
        fmt::format("ask for at most {}, or describe a larger board in a YAML file", present)));
    return;
  }
  target.chips.resize(chips);
  std::erase_if(target.links, [chips](const EthernetLink& link) {
    return std::max(link.chip_a, link.chip_b) >= chips;
  });
}

void harvest(Target& target, const std::vector<int>& rows, Problems& problems) {
  if (const auto fault = harvest_fault(target.noc, rows)) {
    problems.push_back(impossible(target, *fault));
    return;
  }
  for (Chip& chip : target.chips) chip.worker_ys = surviving_rows(target.noc, rows);
}

void narrow(Target& target, Extent grid, Problems& problems) {
  const Extent whole = target.grid;
  if (grid.rows < 1 || grid.cols < 1 || grid.rows > whole.rows || grid.cols > whole.cols) {
    problems.push_back(
        impossible(target, fmt::format("a grid of {}x{} does not fit the {}x{} workers of {}",
                                       grid.rows, grid.cols, whole.rows, whole.cols, target.name)));
    return;
  }
  target.grid = grid;
}

void check_reach(const Target& target, Problems& problems) {
  for (int chip = 0; chip < static_cast<int>(target.chips.size()); ++chip) {
    if (nearest_pcie_chip(target, chip)) continue;
    problems.push_back(impossible(
        target, fmt::format("chip {} has no PCIe, and no links lead to a chip that has", chip)));
  }
}

std::vector<Bytes> reserved_dram(const Target& target, const DramReservation& reservation,
                                 const std::vector<int>& worker_ys) {
  std::vector<Bytes> reserved(target.dram.channels.size(), reservation.fixed);
  for (const int y : worker_ys) {
    for (const int x : target.noc.worker_xs) {
      reserved[home_channel(target.dram, {x, y})] += reservation.per_worker;
    }
  }
  for (const NocNode core : target.ethernet.cores) {
    reserved[home_channel(target.dram, core)] += reservation.per_ethernet_core;
  }
  return reserved;
}

void reserve_dram(Target& target, const DramReservation& reservation, Problems& problems) {
  for (Chip& chip : target.chips) {
    chip.dram_reserved = reserved_dram(target, reservation, chip.worker_ys);
  }
  DramSpec& dram = target.dram;
  dram.reserved = std::ranges::max(reserved_dram(target, reservation, target.noc.worker_ys));
  if (dram.reserved >= dram.channel_size) {
    problems.push_back(
        impossible(target, fmt::format("the backend reserves {} bytes of a DRAM channel of {}",
                                       dram.reserved.count, dram.channel_size.count)));
  }
  dram.peer_window = {std::min(dram.peer_window.begin, dram.channel_size),
                      std::min(dram.peer_window.end, dram.channel_size)};
}

}  // namespace

Target parse_target(std::string_view text, const std::string& file, const TargetOptions& options) {
  TargetFile described = read_target_file(text, file);
  Target target = std::move(described.target);
  if (described.grid) grow_to(target, *described.grid);

  Problems problems;
  if (options.chips) keep_chips(target, *options.chips, problems);
  if (options.harvested_rows) harvest(target, *options.harvested_rows, problems);
  const Extent whole = whole_grid(target);
  const Extent stated = described.grid.value_or(whole);
  target.grid = {std::min(whole.rows, stated.rows), std::min(whole.cols, stated.cols)};
  if (options.grid) narrow(target, *options.grid, problems);
  check_reach(target, problems);
  reserve_dram(target, described.reservation, problems);
  if (!problems.empty()) throw BadInput(std::move(problems));
  if (options.kernels == KernelSource::vendor) target.fused_step.reset();
  target.kernels = options.kernels == KernelSource::vendor
                       ? vendor_kernel_model(described.kernels_like)
                       : fitted_kernel_model(described.kernels_like, target.core.tile_product,
                                             described.own_formulas);
  return target;
}

Target load_target(std::string_view spec, const TargetOptions& options) {
  const std::string path(spec);
  if (const auto text = builtin_target_text(spec)) return parse_target(*text, path, options);
  if (path_exists(path)) return parse_target(read_file(path, kMaxTargetFileBytes), path, options);

  const std::vector<std::string> names = builtin_target_names();
  const std::string nearest = nearest_word(spec, names);
  throw BadInput(
      Problem{.rule = "bad-target",
              .subject = path,
              .message = fmt::format("'{}' is neither a file nor one of the targets {}", spec,
                                     fmt::join(names, ", ")),
              .remedy = nearest.empty() ? "" : fmt::format("did you mean {}?", nearest)});
}

Target with_at_least_chips(Target target, int chips) {
  // Two links from the second half of a chip's Ethernet channels to the first, as on an n300.
  constexpr int kLinks = 2;
  const int half = static_cast<int>(target.ethernet.cores.size()) / 2;
  const int links = target.features.ethernet ? std::min(kLinks, half) : 0;
  for (auto added = static_cast<int>(target.chips.size()); added < std::min(chips, kMaxChips);
       ++added) {
    target.chips.push_back(target.chips.back());
    for (int link = 0; link < links; ++link) {
      target.links.push_back({added - 1, half + link, added, link});
    }
  }
  return target;
}

}  // namespace tw
