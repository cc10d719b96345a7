#include "netlist/emit/built_epoch.h"

#include <algorithm>

#include "ir/mapping/queue_blocking.h"
#include "ir/tm_algebra.h"
#include "netlist/emit/queues.h"

namespace tw {
namespace {

using Store = BuiltEpoch::Store;

/// The blocking of the queue that carries node `id` to later epochs.
Blocking spilled(const Dataflow& dataflow, NodeId id, const Readers& readers,
                 const OpConfig& config) {
  const Node& node = dataflow.nodes[id];
  const Blocking made = blocking_of(node, config);
  // Each further buffer on another chip would take an Ethernet stream.
  if (node.compute()->relay_streams) return made;
  Extent unpadded{0, 0};
  for (const auto& [consumer, operand] : readers.operands) {
    const Tms& tms = dataflow.nodes[consumer].compute()->operands[operand].tms;
    if (tms.empty() || tms.front().kind != TmKind::unpad) continue;
    unpadded = {std::max(unpadded.rows, tms.front().tiles.rows),
                std::max(unpadded.cols, tms.front().tiles.cols)};
  }
  return spill_blocking(made,
                        {config.padding.rows + unpadded.rows, config.padding.cols + unpadded.cols});
}

class EpochBuilder {
 public:
  EpochBuilder(const EpochPlan& plan, const BuildContext& context, BuiltEpoch& built)
      : plan_(plan), context_(context), dataflow_(*context.dataflow), built_(built) {
    // With room for all, nothing that the epoch points to ever moves.
    std::size_t ops = plan.ops.size() + plan.fan_out_branch.size();
    for (const auto& [edge, buffer] : plan.buffers)
      ops += buffer.kind == BufferKind::nops ? buffer.count : 0;
    std::size_t stores = 0;
    for (const auto& [id, config] : plan.ops)
      stores += config.operands.size() + (*context.readers)[id].outputs.size() +
                (dataflow_.nodes[id].compute()->sparse() != nullptr ? 3 : 1);
    built.graph.ops.reserve(ops);
    built.definitions.reserve(plan.ops.size());
    built.stores.reserve(stores);
    const bool once = !plan.ops.empty() && dataflow_.nodes[plan.ops.front().node].is_constant();
    built.graph.input_count = once ? 1 : context.microbatch;
    built.epoch = {.input_count = built.graph.input_count, .graphs = {&built.graph}};
  }

  bool add(NodeId id, const OpConfig& config) {
    std::optional<ConfiguredOp> configured = configure(dataflow_, id, config, *context_.target);
    if (!configured) return false;
    const Compute& compute = *dataflow_.nodes[id].compute();
    Op& op = configured->op;
    std::vector<Source> sources(op.operands.size());
    for (const int operand : {0, 2}) {
      if (compute.sparse() != nullptr)
        sources[operand] = read(keep({sparse_queue(op, operand), Store::Purpose::encoding}), true);
    }
    for (int index = 0; std::cmp_less(index, compute.operands.size()); ++index) {
      const EdgeKey edge{compute.operands[index].from, id, index};
      const int operand = compute.netlist_operand(index);
      const OpConfig* producer = config_here(edge.producer);
      sources[operand] = producer != nullptr ? read_here(edge, *producer, op.operands[operand])
                                             : read(store_from_outside(edge.producer, op, operand),
                                                    config.operands[index].resident);
    }
    const int index = append(std::move(op), std::move(sources), {id});
    if (configured->fused)
      built_.epoch.ops.back().fused =
          &built_.definitions.emplace_back(std::move(*configured->fused));
    write_results(index, id, config);
    return true;
  }

  /// A graph has one setting for all readers of a queue.
  void share_prologues() {
    for (EpochOp& op : built_.epoch.ops) {
      for (Source& source : op.sources) {
        for (const Store& store : built_.stores)
          source.prologue |= store.prologue && &store.queue == source.queue;
      }
    }
  }

 private:
  [[nodiscard]] const OpConfig* config_here(NodeId id) const {
    const auto found = std::ranges::find(plan_.ops, id, &ScheduledOp::node);
    return found != plan_.ops.end() ? &found->config : nullptr;
  }

  [[nodiscard]] Source op_at(int index) const { return {&built_.graph.ops[index], index}; }

  static Source read(Store& store, bool resident) {
    store.prologue |= resident;
    return {.queue = &store.queue};
  }

  Store& keep(Store store) { return built_.stores.emplace_back(std::move(store)); }

  Store& write(int writer, Store store) {
    store.written = true;
    Store& kept = keep(std::move(store));
    built_.epoch.ops[writer].sinks.push_back(&kept.queue);
    return kept;
  }

  int append(Op op, std::vector<Source> sources, Provenance origin) {
    const auto index = static_cast<int>(built_.graph.ops.size());
    for (int operand = 0; std::cmp_less(operand, sources.size()); ++operand) {
      if (sources[operand].op != nullptr)
        built_.epoch.ops[sources[operand].op_index].uses.push_back({index, operand});
    }
    built_.epoch.ops.push_back({.op = &built_.graph.ops.emplace_back(std::move(op)),
                                .graph = &built_.graph,
                                .sources = std::move(sources)});
    built_.provenance.push_back(origin);
    return index;
  }

  /// The queue of what the host or an earlier epoch gives. It adapts the operand to that.
  Store& store_from_outside(NodeId from, Op& reader, int operand) {
    const Node& node = dataflow_.nodes[from];
    const Readers& readers = (*context_.readers)[from];
    const OpConfig* config = context_.earlier != nullptr ? (*context_.earlier)[from] : nullptr;
    if (config != nullptr)
      reader.operands[operand].tms = composed(restoring_tms(*config), reader.operands[operand].tms);
    const auto purpose = node.host() != nullptr ? Store::Purpose::host : Store::Purpose::spill;
    const auto known = std::ranges::find_if(built_.stores, [&](const Store& store) {
      return store.purpose == purpose && store.edge.producer == from;
    });
    if (node.host() != nullptr) {
      if (known != built_.stores.end()) return *known;
      return keep(
          {host_queue(node, context_, readers.operands.size() == 1 ? &reader : nullptr, operand),
           purpose,
           {from}});
    }
    const Blocking blocking = config != nullptr ? spilled(dataflow_, from, readers, *config)
                                                : typical_blocking(node.shape);
    // The period was worked out for a queue of one t-slice.
    if (blocking.t > 1) reader.operands[operand].kernel_broadcast = 0;
    return known != built_.stores.end()
               ? *known
               : keep({spill_queue(node, blocking, context_), purpose, {from}});
  }

  Source read_here(EdgeKey edge, const OpConfig& config, Operand& operand) {
    operand.tms = composed(restoring_tms(config), operand.tms);
    // A node's own op comes before the NOPs that copy it.
    const auto producer =
        static_cast<int>(std::ranges::find(built_.provenance, edge.producer, &Provenance::node) -
                         built_.provenance.begin());
    const auto found = plan_.buffers.find(edge);
    const EdgeBuffer buffer = found != plan_.buffers.end() ? found->second : EdgeBuffer{};
    if (buffer.kind == BufferKind::queue) {
      Queue queue = spill_queue(dataflow_.nodes[edge.producer], built_.graph.ops[producer].blocking,
                                context_);
      queue.kind = QueueKind::queue;
      queue.entries = buffer.count > 0 ? buffer.count : context_.microbatch;
      return read(write(producer, {std::move(queue), Store::Purpose::buffer, edge}), false);
    }
    int last = producer;
    if (const auto branch = plan_.fan_out_branch.find(edge); branch != plan_.fan_out_branch.end()) {
      const auto [entry, is_new] = shared_nops_.try_emplace({edge.producer, branch->second});
      if (is_new) entry->second = add_nop(producer, producer, {edge.producer, edge}, 0, true);
      last = entry->second;
    }
    for (int place = 0; buffer.kind == BufferKind::nops && place < buffer.count; ++place)
      last = add_nop(producer, last, {edge.producer, edge, place}, buffer.buffer_tiles,
                     place + 1 == buffer.count);
    return op_at(last);
  }

  int add_nop(int copied, int input, Provenance origin, int buffer_tiles, bool last) {
    const Op& producer = built_.graph.ops[copied];
    // The last NOP stands where the producer stood, so it must hold as much for the edge's stacks.
    return append({.name = producer.name,
                   .operands = {{.name = producer.name,
                                 .format = producer.out_format,
                                 .buffer_tiles = buffer_tiles}},
                   .blocking = producer.blocking,
                   .tile = producer.tile,
                   .buf_size_mb = last ? producer.buf_size_mb : 2,
                   .out_format = producer.out_format,
                   .intermed_format = producer.out_format,
                   .acc_format = producer.acc_format,
                   .fidelity = producer.fidelity},
                  {op_at(input)}, origin);
  }

  void write_results(int index, NodeId id, const OpConfig& config) {
    const Readers& readers = (*context_.readers)[id];
    const auto is_elsewhere = [&](Readers::Operand use) {
      return config_here(use.consumer) == nullptr;
    };
    if (std::ranges::any_of(readers.operands, is_elsewhere))
      write(index,
            {spill_queue(dataflow_.nodes[id], spilled(dataflow_, id, readers, config), context_),
             Store::Purpose::spill,
             {id}});
    Op& op = built_.graph.ops[index];
    for (const int output : readers.outputs) {
      op.untilize_output = dataflow_.outputs[output].untilize;
      write(index,
            {output_queue(dataflow_.outputs[output], op, context_), Store::Purpose::output, {id}});
    }
  }

  const EpochPlan& plan_;
  const BuildContext& context_;
  const Dataflow& dataflow_;
  BuiltEpoch& built_;
  std::map<std::pair<NodeId, int>, int> shared_nops_;  // By producer and branch.
};

}  // namespace

EarlierConfigs configs_of(const Schedule& schedule, const Dataflow& dataflow) {
  EarlierConfigs configs(dataflow.nodes.size());
  for (const EpochPlan& plan : schedule.epochs) {
    for (const ScheduledOp& op : plan.ops) configs[op.node] = &op.config;
  }
  return configs;
}

std::unique_ptr<BuiltEpoch> build_epoch(const EpochPlan& plan, const BuildContext& context) {
  auto built = std::make_unique<BuiltEpoch>();
  EpochBuilder builder(plan, context, *built);
  for (const auto& [id, config] : plan.ops) {
    if (!builder.add(id, config)) return nullptr;
  }
  builder.share_prologues();
  return built;
}

}  // namespace tw
