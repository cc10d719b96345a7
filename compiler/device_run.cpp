#include "compiler/device_run.h"

#include "netlist/rules/check.h"
#include "netlist/timing/estimate.h"

namespace tw {

RunOptions on_device(RunOptions options, const Netlist& netlist, const Platform& target,
                     const DeviceOptions& device, DeviceTime& time) {
  if (target.runtime_kind != RuntimeKind::metalium) {
    throw Refusal(
        Problem{.rule = "wrong-runtime",
                .message = "this was mapped for Buda, and a device runs only Metalium's kernels",
                .remedy = "compile or rebalance it with --runtime metalium"});
  }
  if (Problems problems = check(netlist, target, options.monitor); !problems.empty())
    throw Refusal(std::move(problems));
  options.device = [&netlist, &target, &time, device, monitor = options.monitor](
                       const TileReader& inputs, std::int64_t entries) {
    metalium::DeviceResult result =
        metalium::run_on_device(netlist, target, inputs, entries, device, monitor);
    Netlist as_run = netlist;
    for (OpGraph& graph : as_run.graphs)
      graph.input_count = std::min(graph.input_count, result.samples_at_once);
    time = {result.samples_at_once,
            result.samples_at_once / estimate(as_run, target).samples_per_second, result.seconds};
    return std::move(result.outputs);
  };
  return options;
}

}  // namespace tw
