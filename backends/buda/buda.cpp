#include "backends/buda/buda.h"

#include <algorithm>

#include "arch/runtime_memory.h"
#include "backends/buda/layout.h"
#include "backends/buda/limits.h"
#include "backends/buda/rules.h"
#include "backends/buda/runtime_needs.h"
#include "backends/buda/streams/resources.h"
#include "netlist/epochs.h"

namespace tw::buda {
namespace {

/// States `overlay_size` on the ops if some stream program outgrows the default. Returns the most
/// by which one does.
Bytes size_overlays(Netlist& netlist, const Target& target) {
  const Bytes usual = target.core.overlay_bytes;
  RouteCache routes;
  std::map<const Op*, Bytes> sizes;
  Bytes largest = usual;
  for (const Epoch& epoch : resolve_epochs(netlist)) {
    const std::vector<OpResources> resources = measure_resources(epoch, target, routes, true);
    for (std::size_t op = 0; op < resources.size(); ++op) {
      const Bytes size = std::max(usual, overlay_size_for(resources[op], target));
      sizes[epoch.ops[op].op] = size;
      largest = std::max(largest, size);
    }
  }
  if (largest == usual) return {};
  // The runtime must then be told of the largest, which becomes the default; so every op states its
  // own.
  for (OpGraph& graph : netlist.graphs) {
    for (Op& op : graph.ops) op.overlay_size = sizes.at(&op);
  }
  return largest - usual;
}

class Buda : public Backend {
  RuntimeLimits limits() const override {
    return {.fused_steps = kSafeFusedSteps,
            .fused_sweeps = true,
            .lookup_indices = kPushedIndices,
            .fifo_entries = kFifoEntries,
            .ram_entries = kRamEntries,
            .dram_reader_l1 = kDramRead,
            .tile_size_l1 = kHeaderBuffer};
  }

  void check_op(const EpochOp& op, Findings& findings) const override {
    buda::check_op(op, findings);
  }

  bool can_hold(const Compute& op, int operand, const Blocking& blocking,
                int period) const override {
    // The kernel's index ignores how far a sweep has come, and a reduce's does not compile.
    if (const OperandRole role = role_of(op, operand); role.swept)
      return period == 1 && role.inner != Axis::c;
    const auto is_reader = [&](const Step& step) {
      return step.kind == OpKind::maximum && step.reads_operand(operand);
    };
    return std::ranges::none_of(op.steps, is_reader) ||
           sfpu_follows_broadcast(blocking, blocking.mblock, blocking.ublock, period);
  }

  std::optional<EdgeFault> read_fault(const EpochOp& op, int operand,
                                      RouteCache& cache) const override {
    return buda::read_fault(op, operand, cache);
  }

  L1Use least_l1(const EpochOp& op) const override { return kernel_l1(op); }

  std::vector<CoreUse> measure(const Epoch& epoch, const Target& target, RouteCache& cache,
                               Leeway leeway) const override {
    std::vector<CoreUse> uses;
    uses.reserve(epoch.ops.size());
    for (const OpResources& resources : measure_resources(epoch, target, cache, leeway.turns)) {
      const Op& op = *epoch.ops[uses.size()].op;
      const Bytes size =
          leeway.larger_programs ? overlay_size_for(resources, target) : op.overlay_size;
      uses.push_back({resources.l1, resources.fork_streams, size,
                      resource_problems(op, size, resources, target)});
    }
    return uses;
  }

  Problems placement_problems(const Epoch& epoch, const Target& target) const override {
    return buda::placement_problems(epoch, target);
  }

  Target with_programs_of(Bytes size, const Target& target) const override {
    return with_larger_overlays(target, extra_overlay(size, target));
  }

  Netlist placed(Netlist netlist, const Platform& target, const PlaceOptions& options,
                 const Monitor& monitor) const override {
    const Platform chip{with_larger_overlays(target, size_overlays(netlist, target)), this};
    return placed_for_runtime(netlist, chip, options, monitor);
  }

  /// A mapping that needs a larger overlay must win by the toll.
  double handicap(const Netlist& netlist, const Target& target) const override {
    return overlay_setting(netlist, target) > Bytes{} ? 1 / (1 - kRuntimeToll) : 1;
  }

  RuntimeSetup setup(const Netlist& netlist, const Target& target) const override {
    return runtime_setup(netlist, target);
  }
};

}  // namespace

const Backend& backend() {
  static const Buda kBuda;
  return kBuda;
}

}  // namespace tw::buda
