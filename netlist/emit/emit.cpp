#include "netlist/emit/emit.h"

#include <algorithm>
#include <memory>
#include <unordered_set>
#include <utility>

#include "ir/mapping/configure.h"
#include "netlist/emit/buffer_names.h"
#include "netlist/emit/program_writer.h"
#include "netlist/emit/queues.h"

namespace tw {
namespace {

using Store = BuiltEpoch::Store;

/// The id of `fused` among `definitions`, to which it is added if it is new.
int define(const FusedOp& fused, std::map<int, FusedOp>& definitions) {
  for (const auto& [id, definition] : definitions) {
    if (definition == fused) return id;
  }
  return definitions.emplace(static_cast<int>(definitions.size()), fused).first->first;
}

void give_names(BuiltEpoch& built, const EpochPlan& plan, const Dataflow& dataflow,
                std::map<int, FusedOp>& definitions) {
  for (Store& store : built.stores) {
    if (store.purpose == Store::Purpose::spill)
      store.queue.name = unclaimed(dataflow, store.queue.name);
    if (store.purpose == Store::Purpose::buffer)
      store.queue.name = buffer_queue_name(dataflow, store.edge);
  }
  for (std::size_t index = 0; index < built.graph.ops.size(); ++index) {
    Op& op = built.graph.ops[index];
    const EpochOp& joined = built.epoch.ops[index];
    if (const auto [node, edge, place] = built.provenance[index]; edge)
      op.name = place ? nop_name(dataflow, *edge, *place)
                      : fan_out_name(dataflow, node, plan.fan_out_branch.at(*edge));
    if (joined.fused != nullptr) op.kind = chip::Fused{define(*joined.fused, definitions)};
    for (std::size_t operand = 0; operand < op.operands.size(); ++operand) {
      const Source& source = joined.sources[operand];
      op.operands[operand].name = source.op != nullptr ? source.op->name : source.queue->name;
    }
  }
}

QueueAccess::Kind access_to(const Store& store, const Dataflow& dataflow) {
  using enum QueueAccess::Kind;
  if (store.purpose == Store::Purpose::buffer) return buffer;
  if (store.purpose == Store::Purpose::encoding) return read_constant;
  if (dataflow.nodes[store.edge.producer].is_constant()) {
    if (store.written) return write_constant;
    return store.queue.kind == QueueKind::ram ? read_constant : read_fifo_constant;
  }
  if (store.purpose == Store::Purpose::host) return read_input;
  return store.written ? write_spill : read_spill;
}

/// Nothing for a FIFO that the host empties, which takes no setting.
std::optional<QueueAccess> access_of(const Store& store, const Dataflow& dataflow) {
  using enum QueueAccess::Kind;
  const Queue& queue = store.queue;
  if (store.purpose == Store::Purpose::output) {
    if (queue.kind != QueueKind::ram) return std::nullopt;
    const auto& view = std::ranges::find(dataflow.outputs, queue.name, &Output::name)->state;
    if (!view) return QueueAccess{queue.name, write_constant};
    return QueueAccess{.queue = queue.name, .kind = write_state, .view = &*view};
  }
  if (store.purpose == Store::Purpose::host) {
    if (const auto& view = dataflow.nodes[store.edge.producer].host()->state)
      return QueueAccess{.queue = queue.name, .kind = read_state, .view = &*view};
  }
  return QueueAccess{queue.name, access_to(store, dataflow), store.prologue, queue.entries};
}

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
    } else if (const SparseMatrix* matrix = node.compute()->sparse()) {
      SparseTensors encoded = encode_sparse(*matrix, sparse_blocking(dataflow, node, *configs[id]));
      package.constants[sparse_tiles_name(node)] =
          std::make_shared<Tensor>(std::move(encoded.tiles));
      package.constants[sparse_index_name(node)] =
          std::make_shared<Tensor>(std::move(encoded.index));
    }
  }
}

}  // namespace

Package emit(const Dataflow& dataflow, const Schedule& schedule, const Platform& target) {
  const EarlierConfigs configs = configs_of(schedule, dataflow);
  const std::vector<Readers> readers = readers_of(dataflow);
  const BuildContext context{&dataflow, &readers, &target, schedule.microbatch, &configs};
  Package package{.netlist = emit_epochs(schedule.epochs, context), .host = dataflow.host};
  // The host also fills the queues that no op reads.
  for (std::size_t id = 0; id < readers.size(); ++id) {
    if (dataflow.nodes[id].host() != nullptr && readers[id].operands.empty())
      package.netlist.queues.push_back(host_queue(dataflow.nodes[id], context, nullptr, 0));
  }
  add_tensors(package, dataflow, configs);
  for (HostBinding& binding : package.host.outputs) {
    const auto output = std::ranges::find(dataflow.outputs, binding.queue, &Output::name);
    if (output != dataflow.outputs.end())
      reassemble(binding, dataflow.nodes[output->from], *configs[output->from]);
  }
  return package;
}

Netlist emit_epochs(std::span<const EpochPlan> plans, const BuildContext& context) {
  Netlist netlist{.archs = {context.target->arch}};
  std::vector<GraphRun> runs;
  std::unordered_set<std::string> queues;
  for (const EpochPlan& plan : plans) {
    const std::unique_ptr<BuiltEpoch> built = build_epoch(plan, context);
    ensure(built != nullptr, "a scheduled sparse matmul has no encoding");
    give_names(*built, plan, *context.dataflow, netlist.fused_ops);
    const bool once =
        !plan.ops.empty() && context.dataflow->nodes[plan.ops.front().node].is_constant();
    built->graph.name = fmt::format("{}_{}", once ? "const" : "fwd", runs.size());
    runs.push_back({built->graph.name, once});
    for (Store& store : built->stores) {
      if (std::optional<QueueAccess> access = access_of(store, *context.dataflow))
        runs.back().accesses.push_back(std::move(*access));
      if (queues.insert(store.queue.name).second) netlist.queues.push_back(std::move(store.queue));
    }
    netlist.graphs.push_back(std::move(built->graph));
  }
  netlist.programs = {write_program(runs, context.microbatch)};
  return netlist;
}

}  // namespace tw
