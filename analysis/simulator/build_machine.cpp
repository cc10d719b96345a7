#include "analysis/simulator/build_machine.h"

#include <algorithm>
#include <utility>

#include "analysis/simulator/build_pipes.h"
#include "cost/kernel_buffers.h"
#include "cost/traffic/edge.h"
#include "cost/traffic/traffic.h"

namespace tw::sim {
namespace {

Store output_store(const Epoch& epoch, int index, RouteCache& cache) {
  const Op& op = *epoch.ops[index].op;
  const Extent block = op.blocking.block();
  Store store{.op = index,
              .tiles_per_input = op.blocking.tiles_per_cell(),
              .capacity = std::max<std::int64_t>(output_buffer_tiles(op), 1),
              .group = op.blocking.ublock.area(),
              .lockstep = scatters(epoch, epoch.ops[index], cache)};
  if (store.lockstep) store.group = block.area() * buffered_slices(op);
  if (op.untilize_output) store.group = std::int64_t{op.blocking.ublock.rows} * block.cols;
  // A kernel that fills its mblock out of order needs all of it at once.
  const chip::Product* product = op.kind.product();
  if (!op.untilize_output || op.kind.is<chip::Depthwise>() ||
      (product != nullptr && product->min_buffer_input == 1)) {
    store.capacity = std::max(store.capacity, block.area());
  }
  store.capacity = std::max(store.capacity, store.group);
  return store;
}

/// The time that a matmul's bias, scale and GELU add to it.
double finishing_cycles(const EpochOp& op, const Target& target, double cycles) {
  if (op.op->kind.product() == nullptr) return 0;
  Op plain = *op.op;
  chip::Product& own = *plain.kind.product();
  own.bias = own.requant = own.dequant = false;
  own.sfpu_op.reset();
  plain.operands.resize(plain.kind.traits().operands);
  EpochOp plain_op = op;
  plain_op.op = &plain;
  return std::max(0.0, cycles - kernel_cycles(plain_op, target).real());
}

/// Gives the cores of one op, from `first_core` on, their script.
void add_scripts(const EpochSetting& setting, int first_core, Machine& machine) {
  const Core& first = machine.cores[first_core];
  const EpochOp& op = setting.epoch->ops[first.op];
  std::vector<OperandFeed> feeds(first.pipes.size());
  for (std::size_t operand = 0; operand < feeds.size(); ++operand) {
    if (first.pipes[operand] == kNone) continue;
    const Pipe& pipe = machine.pipes[first.pipes[operand]];
    feeds[operand] = {pipe.tiles_per_input, std::min(pipe.granule, pipe.tiles_per_input),
                      pipe.capacity, op.op->operands[operand].kernel_broadcast > 0};
  }
  const auto* sparse = op.op->kind.as<chip::SparseMatmul>();
  const SparseLoad* load = sparse != nullptr ? sparse->load.get() : nullptr;
  const double cycles = std::max(1.0, kernel_cycles(op, *setting.target).real());
  KernelContext context{
      .op = &op,
      .feeds = feeds,
      .has_output = first.store != kNone,
      .whole_mblocks = first.store != kNone && machine.stores[first.store].lockstep,
      .cycles = cycles,
      .finishing_cycles = finishing_cycles(op, *setting.target, cycles)};
  const Extent grid = op.op->blocking.grid;
  for (int row = 0; row < grid.rows; ++row) {
    const bool has_own_strips = load != nullptr && std::cmp_less(row, load->last_strips.size());
    if (has_own_strips) context.last_strips = load->last_strips[row];
    if (row == 0 || has_own_strips) machine.scripts.push_back(kernel_script(context));
    for (int col = 0; col < grid.cols; ++col) {
      machine.cores[first_core + (row * grid.cols) + col].script = std::ssize(machine.scripts) - 1;
    }
  }
}

}  // namespace

Machine build_machine(const EpochSetting& setting, RouteCache& cache) {
  const Epoch& epoch = *setting.epoch;
  Machine machine{.input_count = epoch.input_count, .ops = static_cast<int>(epoch.ops.size())};
  std::vector<int> first_cores;
  for (int index = 0; index < machine.ops; ++index) {
    const Op& op = *epoch.ops[index].op;
    first_cores.push_back(static_cast<int>(machine.cores.size()));
    const bool has_output = !op.gradient_op && op.kind.traits().has_output;
    Store store = has_output ? output_store(epoch, index, cache) : Store{};
    for (int cell = 0; cell < op.blocking.grid.area(); ++cell) {
      store.writer = static_cast<int>(machine.cores.size());
      machine.cores.push_back(
          {.op = index,
           .pipes = std::vector<int>(op.operands.size(), kNone),
           .store = has_output ? static_cast<int>(machine.stores.size()) : kNone});
      if (has_output) machine.stores.push_back(store);
    }
  }
  add_pipes(setting, first_cores, machine);
  for (const int first_core : first_cores) add_scripts(setting, first_core, machine);
  return machine;
}

}  // namespace tw::sim
