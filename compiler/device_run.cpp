#include "compiler/device_run.h"

#include "netlist/programs.h"
#include "netlist/rules/check.h"
#include "netlist/timing/estimate.h"

namespace tw {
namespace {

const Netlist* checked(const Netlist& netlist, const Platform& target, const Monitor& monitor) {
  if (target.runtime_kind != RuntimeKind::metalium) {
    throw Refusal(
        Problem{.rule = "wrong-runtime",
                .message = "this was mapped for Buda, and a device runs only Metalium's kernels",
                .remedy = "compile or rebalance it with --runtime metalium"});
  }
  if (Problems problems = check(netlist, target, monitor); !problems.empty())
    throw Refusal(std::move(problems));
  return &netlist;
}

double seconds_for(Netlist netlist, const std::string& program, int samples, const Target& target) {
  if (!program.empty()) netlist = with_only_program(Package{std::move(netlist)}, program).netlist;
  for (OpGraph& graph : netlist.graphs) graph.input_count = std::min(graph.input_count, samples);
  return samples / estimate(netlist, target).samples_per_second;
}

}  // namespace

DeviceRunner::DeviceRunner(const Netlist& netlist, const Platform& target, DeviceOptions options,
                           const Monitor& monitor)
    : netlist_(*checked(netlist, target, monitor)),
      target_(target),
      device_(netlist, target, std::move(options)) {}

RunOptions DeviceRunner::attached(RunOptions options) {
  options.device = [this, monitor = options.monitor](const DeviceCall& call) {
    metalium::DeviceResult result = device_.run(call, monitor);
    const int samples = result.samples_at_once;
    const auto [modelled, is_new] = modelled_seconds_.try_emplace({call.program, samples});
    if (is_new) modelled->second = seconds_for(netlist_, call.program, samples, target_);
    time_ = {samples, modelled->second, result.seconds};
    return std::move(result.outputs);
  };
  return options;
}

}  // namespace tw
