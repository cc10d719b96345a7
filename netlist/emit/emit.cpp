#include "netlist/emit/emit.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "ir/mapping/configure.h"
#include "netlist/mapping/graph_writer.h"

namespace tw {
namespace {

/// Makes the host put together again an output that `config` makes in bands, or pads.
void reassemble(HostBinding& binding, const Node& node, const OpConfig& config) {
  const auto [axis, factor] = config.streaming;
  if (factor == 1) return;
  const TileShape made = made_shape(node, config);
  const std::int64_t t = node.shape.t;
  const std::int64_t rows = std::int64_t{made.rows} * kTileSide;
  const std::int64_t cols = std::int64_t{made.cols} * kTileSide;
  const Dims whole = axis == Axis::r ? Dims{t, rows * factor, cols} : Dims{t, rows, cols * factor};

  std::vector<HostStep> steps;
  if (axis == Axis::c) {
    steps.push_back({HostStep::Kind::reshape, {t, factor, rows, cols}});
    steps.push_back({HostStep::Kind::permute, {0, 2, 1, 3}});
  }
  steps.push_back({HostStep::Kind::reshape, whole});
  const Dims& extent = binding.extent;
  steps.push_back({HostStep::Kind::crop,
                   {0, 0, 0, whole[0] - extent[0], whole[1] - extent[1], whole[2] - extent[2]}});
  binding.steps.insert(binding.steps.begin(), steps.begin(), steps.end());
  binding.extent = {made.t, rows, cols};
}

void add_tensors(Package& package, const Dataflow& dataflow, const EarlierConfigs& configs) {
  for (NodeId id = 0; std::cmp_less(id, dataflow.nodes.size()); ++id) {
    const Node& node = dataflow.nodes[id];
    if (node.host() != nullptr) {
      if (node.host()->data) package.constants[node.name] = node.host()->data;
    } else if (const auto& matrix = node.compute()->sparse) {
      SparseTensors encoded = encode_sparse(*matrix, sparse_blocking(dataflow, node, *configs[id]));
      package.constants[sparse_tiles_name(node)] =
          std::make_shared<Tensor>(std::move(encoded.tiles));
      package.constants[sparse_index_name(node)] =
          std::make_shared<Tensor>(std::move(encoded.index));
    }
  }
}

}  // namespace

Package emit(const Dataflow& dataflow, const Schedule& schedule, const Target& target) {
  EarlierConfigs configs(dataflow.nodes.size());
  for (const EpochPlan& plan : schedule.epochs) {
    for (const ScheduledOp& op : plan.ops) configs[op.node] = &op.config;
  }
  const std::vector<Readers> readers = readers_of(dataflow);
  GraphWriter writer(dataflow, readers, configs, target, schedule.microbatch);
  for (const EpochPlan& plan : schedule.epochs) writer.add_epoch(plan);
  writer.add_unread_queues();

  Package package{.netlist = std::move(writer).finish().netlist, .host = dataflow.host};
  add_tensors(package, dataflow, configs);
  for (HostBinding& binding : package.host.outputs) {
    const auto output = std::ranges::find(dataflow.outputs, binding.queue, &Output::name);
    if (output != dataflow.outputs.end())
      reassemble(binding, dataflow.nodes[output->from], *configs[output->from]);
  }
  return package;
}

EmittedEpoch emit_epoch(const Dataflow& dataflow, const EpochPlan& plan, int microbatch,
                        const Target& target, const EarlierConfigs& earlier,
                        const std::vector<Readers>* readers) {
  const std::vector<Readers> own_readers =
      readers == nullptr ? readers_of(dataflow) : std::vector<Readers>();
  GraphWriter writer(dataflow, readers == nullptr ? own_readers : *readers, earlier, target,
                     microbatch);
  writer.add_epoch(plan);
  return std::move(writer).finish();
}

}  // namespace tw
