#include "netlist/programs.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "support/error.h"

namespace tw {
namespace {

void add_queues(Netlist& whole, std::vector<Queue> queues) {
  std::unordered_map<std::string, std::size_t> known;
  for (const Queue& queue : whole.queues) known.emplace(queue.name, known.size());
  for (Queue& queue : queues) {
    const auto twin = known.find(queue.name);
    if (twin == known.end()) {
      whole.queues.push_back(std::move(queue));
      continue;
    }
    queue.allocations = whole.queues[twin->second].allocations;
    ensure(queue == whole.queues[twin->second], "two programs disagree on a queue that they share");
  }
}

void add_graphs(Netlist& whole, Netlist& part, const std::string& prefix) {
  const int first_id = whole.fused_ops.empty() ? 0 : whole.fused_ops.rbegin()->first + 1;
  for (auto& [id, definition] : part.fused_ops)
    whole.fused_ops.emplace(first_id + id, std::move(definition));
  for (OpGraph& graph : part.graphs) {
    graph.name.insert(0, prefix);
    for (Op& op : graph.ops) {
      if (auto* fused = op.kind.as<chip::Fused>()) fused->id = first_id + fused->id.value();
    }
    whole.graphs.push_back(std::move(graph));
  }
}

void add_bindings(std::vector<HostBinding>& whole, std::vector<HostBinding> part,
                  const std::string& program) {
  for (HostBinding& binding : part) {
    binding.program = program;
    whole.push_back(std::move(binding));
  }
}

}  // namespace

void add_program(Package& whole, Package part, const std::string& name) {
  const std::string prefix = name + '_';
  whole.netlist.archs = part.netlist.archs;
  add_queues(whole.netlist, std::move(part.netlist.queues));
  add_graphs(whole.netlist, part.netlist, prefix);
  Program& program = whole.netlist.programs.emplace_back(std::move(part.netlist.programs.front()));
  program.name = name;
  for (Instruction& instruction : program.instructions) {
    if (auto* execute = std::get_if<Execute>(&instruction.action)) execute->graph.insert(0, prefix);
  }
  whole.constants.merge(part.constants);
  add_bindings(whole.host.inputs, std::move(part.host.inputs), name);
  add_bindings(whole.host.outputs, std::move(part.host.outputs), name);
  for (HostBinding& store : part.host.state) {
    if (std::ranges::count(whole.host.state, store.queue, &HostBinding::queue) == 0)
      whole.host.state.push_back(std::move(store));
  }
}

bool has_choice_of_programs(const Package& package) {
  const auto names_one = [](const HostBinding& binding) { return !binding.program.empty(); };
  return package.netlist.programs.size() > 1 && std::ranges::any_of(package.host.inputs, names_one);
}

Package with_only_program(Package package, const std::string& name) {
  Netlist& netlist = package.netlist;
  std::string all;
  for (const Program& program : netlist.programs) all += (all.empty() ? "" : ", ") + program.name;
  std::erase_if(netlist.programs, [&](const Program& program) { return program.name != name; });
  if (netlist.programs.empty()) {
    throw BadInput({.rule = "bad-argument",
                    .subject = name,
                    .message = fmt::format("there is no such program; the netlist has {}", all)});
  }
  std::set<std::string_view> executed;
  for (const Instruction& instruction : netlist.programs.front().instructions) {
    if (const auto* execute = std::get_if<Execute>(&instruction.action))
      executed.insert(execute->graph);
  }
  std::erase_if(netlist.graphs,
                [&](const OpGraph& graph) { return !executed.contains(graph.name); });
  for (auto* bindings : {&package.host.inputs, &package.host.outputs}) {
    std::erase_if(*bindings, [&](const HostBinding& binding) {
      return !binding.program.empty() && binding.program != name;
    });
  }
  return package;
}

}  // namespace tw
