#include "backends/metalium/metalium.h"

#include <fmt/core.h>

#include <utility>

#include "backends/buda/rules.h"
#include "backends/metalium/core_layout.h"
#include "backends/metalium/formats.h"
#include "backends/metalium/programs.h"
#include "backends/metalium/rules.h"
#include "placer/place.h"

namespace tw::metalium {
namespace {

/// Assumed: about the instructions that the reader takes to follow one run of its table.
constexpr Cycles kFollowRun{80};
constexpr int kUnlimited = 1 << 24;
/// The tables, and what ttnn itself keeps in DRAM.
constexpr Bytes kReservedDram{64 << 20};

class Metalium : public Backend {
  RuntimeLimits limits() const override {
    // Every step may need a circular buffer of its own only briefly, so the bound is the
    // arguments'.
    return {.fused_steps = 32,
            .lookup_indices = kUnlimited,
            .fifo_entries = kUnlimited,
            .ram_entries = kUnlimited};
  }

  void check_op(const EpochOp& op, Findings& findings) const override {
    metalium::check_op(op, findings);
  }

  bool can_hold(const Compute& /*op*/, int /*operand*/, const Blocking& /*blocking*/,
                int /*period*/) const override {
    return true;
  }

  std::optional<EdgeFault> read_fault(const EpochOp& op, int operand,
                                      RouteCache& /*cache*/) const override {
    return metalium::read_fault(op, operand);
  }

  L1Use least_l1(const EpochOp& op) const override { return CoreLayout(op).use; }

  std::vector<CoreUse> measure(const Epoch& epoch, const Target& /*target*/, RouteCache& /*cache*/,
                               Leeway /*leeway*/) const override {
    std::vector<CoreUse> uses;
    for (const EpochOp& op : epoch.ops)
      uses.push_back({.l1 = least_l1(op), .problems = table_problems(epoch, op)});
    return uses;
  }

  Problems placement_problems(const Epoch& /*epoch*/, const Target& /*target*/) const override {
    return {};
  }

  Target with_programs_of(Bytes /*size*/, const Target& target) const override { return target; }

  Dataflow adapted(Dataflow dataflow, Problems& warnings) const override {
    return with_device_forms(std::move(dataflow), warnings);
  }

  Netlist placed(Netlist netlist, const Platform& target, const PlaceOptions& options,
                 const Monitor& monitor) const override {
    const Layout layout = place(netlist, target, options, monitor);
    return with_layout(std::move(netlist), layout);
  }

  double handicap(const Netlist& /*netlist*/, const Target& /*target*/) const override { return 1; }

  RuntimeSetup setup(const Netlist& /*netlist*/, const Target& target) const override {
    return {.key = "metalium_runtime",
            .settings = {{"grid", {target.grid.rows, target.grid.cols}},
                         {"l1_bytes", target.core.l1_usable.count},
                         {"kernel_times", "borrowed from Buda's Wormhole kernels"}}};
  }

  Files files(const Netlist& netlist, const Target& target) const override {
    return files_of(build_programs(netlist, target, kUnlimited));
  }
};

}  // namespace

const Backend& backend() {
  static const Metalium kMetalium;
  return kMetalium;
}

Target program_share(Target board) {
  const MetaliumSpec& spec = board.metalium.value();
  constexpr int kLongestSide = tables::kMaxSide;
  const auto side = [](int allowed, std::size_t all, int dispatching) {
    return std::max(1, std::min({allowed, static_cast<int>(all) - dispatching, kLongestSide}));
  };
  board.chips.resize(1);
  board.links.clear();
  board.grid = {side(board.grid.rows, board.chips[0].worker_ys.size(), spec.dispatch.rows),
                side(board.grid.cols, board.noc.worker_xs.size(), spec.dispatch.cols)};
  board.core.l1_usable =
      board.core.l1_total - spec.l1_reserved - Bytes{tables::kCounterBytes} * tables::kCounters;
  board.core.fork_streams = board.core.dram_read_streams = kMostListeners;

  Features& features = board.features;
  features.l1_accumulation = features.binary_transpose = features.direct_multicast = false;
  features.small_tiles = features.stochastic_rounding = features.ethernet = false;
  // A binary step reads its operands from L1, never from dest.
  board.fused_step.reset();
  board.dest_discounts = {};

  board.noc.stream =
      board.noc.gather = {std::min(spec.transfer.bytes_per_cycle, board.noc.link.bytes_per_cycle)};
  board.noc.run_setup = (spec.issue + kFollowRun).real();
  // Readers fetch their own tiles, so no firmware stands between a buffer and its streams.
  board.firmware = {.reorder = {2 * board.noc.link.bytes_per_cycle},
                    .dram_request = board.noc.run_setup,
                    .row = board.noc.run_setup,
                    .untilize = board.noc.stream};
  // A buffer is interleaved over its channel's banks.
  board.dram.channel_bandwidth.bytes_per_cycle *= std::exchange(board.dram.banks_per_channel, 1);
  board.dram.reserved = std::min(kReservedDram, board.dram.channel_size / 16);
  std::ranges::fill(board.chips[0].dram_reserved, board.dram.reserved);
  board.dram.peer_window = {Bytes{}, board.dram.channel_size};
  return board;
}

}  // namespace tw::metalium
