#include "backends/metalium/dram_layout.h"

#include <fmt/core.h>

#include <limits>
#include <set>

#include "backends/metalium/core_layout.h"
#include "backends/metalium/formats.h"

namespace tw::metalium {
namespace {

constexpr std::size_t kForever = std::numeric_limits<std::size_t>::max();

struct Usage {
  const Queue* queue = nullptr;
  std::size_t first = kForever;
  std::size_t last = 0;
  bool read = false;
  bool written_once = false;
};

}  // namespace

DramLayout::DramLayout(const Netlist& netlist, std::span<const Epoch> epochs, const Target& target,
                       int samples)
    : pointers_(netlist) {
  const int per_channel = target.metalium->banks_per_channel;
  banks_.fill(std::vector<Bank>(target.dram.channels.size() * per_channel));

  std::set<std::string> unmoved;
  int depth = 0;
  bool loops = false;
  for (const Program& program : netlist.programs) {
    for (const Instruction& instruction : program.instructions) {
      depth += int{std::holds_alternative<Loop>(instruction.action)} -
               int{std::holds_alternative<EndLoop>(instruction.action)};
      loops |= depth > 0;
      const auto* execute = std::get_if<Execute>(&instruction.action);
      if (execute == nullptr) continue;
      programs_.emplace(execute->graph, program.name);
      if (depth == 0) once_graphs_.push_back(execute->graph);
      for (const QueueSetting& setting : execute->settings) {
        if (setting.rd_ptr_autoinc == ProgramValue{} ||
            setting.prologue == ProgramValue{.literal = 1})
          unmoved.insert(setting.queue);
      }
    }
  }

  if (!loops) once_graphs_.clear();

  std::vector<Usage> usages(netlist.queues.size());
  for (std::size_t index = 0; index < epochs.size(); ++index) {
    const auto touch = [&](const Queue* queue) -> Usage& {
      Usage& usage = usages[queue - netlist.queues.data()];
      usage = {queue, std::min(usage.first, index), index, usage.read, usage.written_once};
      return usage;
    };
    for (const EpochOp& op : epochs[index].ops) {
      for (const Source& source : op.sources) {
        if (source.queue != nullptr) touch(source.queue).read = true;
      }
      for (const Queue* sink : op.sinks) touch(sink).written_once = runs_once(epochs[index]);
    }
  }
  std::erase_if(usages, [](const Usage& usage) { return usage.queue == nullptr; });
  std::ranges::stable_sort(usages, {}, &Usage::first);

  add_stores(netlist, per_channel);
  for (const auto& [queue, first, last, read, written_once] : usages) {
    if (homes_.contains(queue->name)) continue;
    QueueHome home{
        .queue = queue,
        .constant = written_once || queue->kind == QueueKind::ram || unmoved.contains(queue->name),
        .program = program_of(epochs[first])};
    if (queue->fed_by_host()) home.arena = home.constant ? tables::kConstants : tables::kInputs;
    if (!read) home.arena = queue->kind == QueueKind::ram ? tables::kOnDemand : tables::kOutputs;
    home.entries = home.constant ? 1 : std::min(queue->entries, samples);
    const Bytes size =
        device_tile_bytes(queue->format) * (home.entries * queue->blocking.tiles_per_cell());
    const bool dies = home.arena == tables::kScratch && !home.constant;
    for (const Allocation& allocation : queue->allocations) {
      const int bank = allocation.channel * per_channel % banks();
      home.buffers.push_back(
          allocate(home.arena, bank, per_channel, size, dies ? first : 0, dies ? last : kForever));
    }
    homes_.emplace(queue->name, std::move(home));
  }
}

void DramLayout::add_stores(const Netlist& netlist, int per_channel) {
  const auto home_of = [&](const Queue& view) {
    return QueueHome{.queue = &view,
                     .arena = tables::kStores,
                     .constant = true,
                     .pointer = pointers_.index_for(view)};
  };
  for (const Queue& view : netlist.queues) {
    if (view.alias.empty()) continue;
    const Queue& owner = *std::ranges::find(netlist.queues, view.alias, &Queue::name);
    const auto [store, is_new] = homes_.emplace(owner.name, home_of(owner));
    const Bytes size =
        device_tile_bytes(owner.format) * (owner.entries * owner.blocking.tiles_per_cell());
    for (const Allocation& allocation :
         std::span(owner.allocations).first(is_new ? owner.allocations.size() : 0)) {
      store->second.buffers.push_back(allocate(tables::kStores,
                                               allocation.channel * per_channel % banks(),
                                               per_channel, size, 0, kForever));
    }
    homes_.emplace(view.name, home_of(view)).first->second.buffers = store->second.buffers;
  }
}

std::string DramLayout::program_of(const Epoch& epoch) const {
  const auto found = programs_.find(epoch.name);
  return found != programs_.end() ? found->second : "";
}

bool DramLayout::runs_once(const Epoch& epoch) const {
  return std::ranges::count(once_graphs_, epoch.name) > 0;
}

tables::Address DramLayout::add_constant(Bytes size) {
  return allocate(tables::kConstants, 0, banks(), size, 0, kForever);
}

Bytes DramLayout::size(tables::Arena arena) const {
  constexpr std::int64_t kLeastPage = 1024;
  return {
      round_up(std::max<std::int64_t>(1, std::ranges::max(banks_[arena], {}, &Bank::top).top.count),
               kLeastPage)};
}

tables::Address DramLayout::allocate(tables::Arena arena, int first_bank, int choices, Bytes size,
                                     std::size_t first_epoch, std::size_t last_epoch) {
  size = {round_up(size.count, kAlignment)};
  const std::span<Bank> banks = std::span(banks_[arena]).subspan(first_bank, choices);
  const auto address = [&](const Bank& bank, Bytes offset) {
    return tables::Address{tables::bank_place(arena, &bank - banks_[arena].data()),
                           static_cast<tables::Word>(offset.count)};
  };
  for (Bank& bank : banks) {
    for (Stretch& free : bank.reusable) {
      const auto [begin, end] = free.range;
      if (free.last_epoch >= first_epoch || end - begin < size) continue;
      free.range.begin += size;
      bank.reusable.push_back({{begin, begin + size}, last_epoch});
      return address(bank, begin);
    }
  }
  Bank& bank = *std::ranges::min_element(banks, {}, &Bank::top);
  if (last_epoch != kForever) bank.reusable.push_back({{bank.top, bank.top + size}, last_epoch});
  bank.top += size;
  if (bank.top.count > std::numeric_limits<tables::Word>::max()) {
    throw Refusal(Problem{.rule = "metalium-tables",
                          .message = "its queues take more than 4 GiB of one DRAM bank",
                          .remedy = "use a smaller --microbatch"});
  }
  return address(bank, bank.top - size);
}

}  // namespace tw::metalium
