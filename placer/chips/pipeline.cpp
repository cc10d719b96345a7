#include "placer/chips/pipeline.h"

#include <algorithm>
#include <map>

#include "arch/chip_routes.h"
#include "ir/dataflow.h"
#include "placer/chips/rounds.h"

namespace tw {
namespace {

class PipelineBuilder {
 public:
  PipelineBuilder(Package package, std::span<const int> chips, const Target& target)
      : package_(std::move(package)),
        netlist_(package_.netlist),
        target_(target),
        suffix_(unused_suffix(netlist_, "_chip")) {
    for (std::size_t index = 0; index < chips.size(); ++index) {
      OpGraph& graph = netlist_.graphs[index];
      graph.device = chips[index];
      chip_of_[graph.name] = graph.device;
      for (const Op& op : graph.ops) graph_of_[op.name] = graph.name;
    }
  }

  Package build() && {
    give_queues_homes();
    for (OpGraph& graph : netlist_.graphs) read_locally(graph);
    for (Program& program : netlist_.programs) {
      serve_twins(program);
      Script script = joined_by_chips(script_of(program), netlist_);
      for (Script::Step& step : script.steps) {
        if (auto* round = std::get_if<Round>(&step)) enlist_relays(*round);
      }
      program.instructions = instructions_of(script);
    }
    return std::move(package_);
  }

 private:
  [[nodiscard]] std::string twin_suffix(int chip) const { return suffix_ + std::to_string(chip); }

  /// The suffix of the twin of `queue` on `chip`; empty where the queue itself serves.
  [[nodiscard]] std::string suffix_on(const std::string& queue, int chip) const {
    const auto found = twin_chips_.find(queue);
    return found != twin_chips_.end() && found->second.contains(chip) ? twin_suffix(chip) : "";
  }

  void give_queues_homes() {
    std::map<std::string, std::vector<int>> readers;
    for (const OpGraph& graph : netlist_.graphs) {
      for (const Op& op : graph.ops) {
        for (const Operand& operand : op.operands) readers[operand.name].push_back(graph.device);
      }
    }
    std::vector<Queue> twins;
    for (Queue& queue : netlist_.queues) {
      const std::vector<int>& chips = readers[queue.name];
      const int writer = queue.fed_by_host() ? 0 : chip_of_.at(graph_of_.at(queue.input));
      const int home = chips.empty() ? writer : chips.front();
      for (const int chip : std::set<int>(chips.begin(), chips.end())) {
        if (!queue.fed_by_host() && chip != writer)
          written_chips_[graph_of_.at(queue.input)].insert(chip);
        if (chip != home) twins.push_back(twin_of(queue, chip));
      }
      move_to_chip(queue, home, target_);
    }
    netlist_.queues.insert(netlist_.queues.end(), twins.begin(), twins.end());
  }

  Queue twin_of(const Queue& queue, int chip) {
    twin_chips_[queue.name].insert(chip);
    Queue twin = queue;
    twin.name += twin_suffix(chip);
    move_to_chip(twin, chip, target_);
    if (const auto tensor = package_.constants.find(queue.name);
        tensor != package_.constants.end()) {
      package_.constants[twin.name] = tensor->second;
    }
    std::vector<HostBinding>& inputs = package_.host.inputs;
    if (const auto bound = std::ranges::find(inputs, queue.name, &HostBinding::queue);
        bound != inputs.end()) {
      HostBinding binding = *bound;
      binding.queue = twin.name;
      inputs.push_back(std::move(binding));
    }
    return twin;
  }

  void read_locally(OpGraph& graph) const {
    for (Op& op : graph.ops) {
      for (Operand& operand : op.operands) operand.name += suffix_on(operand.name, graph.device);
      for (ForkedDramInput& fork : op.forked_dram_inputs)
        fork.queue += suffix_on(fork.queue, graph.device);
    }
  }

  /// A twin is allocated and freed with its queue, and has pointers of its own that move in step.
  void serve_twins(Program& program) {
    const std::set<std::string> pointers = assigned_variables(program);
    for (Instruction& instruction : program.instructions) {
      if (auto* execute = std::get_if<Execute>(&instruction.action)) redirect(*execute, pointers);
    }
    std::vector<Instruction> served;
    for (Instruction& instruction : program.instructions) {
      if (auto* born = std::get_if<AllocateQueues>(&instruction.action)) add_twins(born->queues);
      if (auto* dead = std::get_if<DeallocateQueues>(&instruction.action)) add_twins(dead->queues);
      if (auto* declare = std::get_if<Declare>(&instruction.action)) {
        for (const auto& [name, initial] : std::vector(declare->variables)) {
          for (const std::string& twin : twin_pointers_[name])
            declare->variables.push_back({twin, initial});
        }
      }
      served.push_back(instruction);
      if (const auto* assign = std::get_if<Assign>(&instruction.action)) {
        for (const std::string& twin : twin_pointers_[assign->variable]) {
          served.push_back({Assign{twin, assign->operation, assign->arguments}});
        }
      }
    }
    program.instructions = std::move(served);
  }

  void redirect(Execute& execute, const std::set<std::string>& pointers) {
    const int chip = chip_of_.at(execute.graph);
    std::vector<QueueSetting> settings;
    for (const QueueSetting& setting : execute.settings) {
      const auto twins = twin_chips_.find(setting.queue);
      const bool writes = twins != twin_chips_.end() && is_written_by(setting.queue, execute.graph);
      if (writes || suffix_on(setting.queue, chip).empty()) settings.push_back(setting);
      if (twins == twin_chips_.end()) continue;
      for (const int twin_chip : twins->second) {
        if (!writes && twin_chip != chip) continue;
        QueueSetting& own = settings.emplace_back(setting);
        own.queue += twin_suffix(twin_chip);
        for_each_value(own, [&](ProgramValue& value) {
          if (!pointers.contains(value.variable)) return;
          const std::string twin = value.variable + twin_suffix(twin_chip);
          twin_pointers_[value.variable].insert(twin);
          value.variable = twin;
        });
      }
    }
    execute.settings = std::move(settings);
  }

  [[nodiscard]] bool is_written_by(const std::string& name, const std::string& graph) const {
    const Queue& queue = *std::ranges::find(netlist_.queues, name, &Queue::name);
    return !queue.fed_by_host() && graph_of_.at(queue.input) == graph;
  }

  void add_twins(std::vector<std::string>& queues) const {
    for (const std::string& queue : std::vector(queues)) {
      const auto twins = twin_chips_.find(queue);
      if (twins == twin_chips_.end()) continue;
      for (const int chip : twins->second) queues.push_back(queue + twin_suffix(chip));
    }
  }

  /// A chip's Ethernet cores carry data only in a round in which it runs a graph, be it empty.
  void enlist_relays(Round& round) {
    std::set<int> idle;
    for (const Instruction& instruction : round.executes) {
      const std::string& graph = std::get<Execute>(instruction.action).graph;
      for (const int chip : written_chips_[graph]) {
        const auto path = ethernet_path(target_, chip_of_.at(graph), chip);
        if (path) idle.insert(path->begin(), path->end());
      }
    }
    for (const Instruction& instruction : round.executes)
      idle.erase(chip_of_.at(std::get<Execute>(instruction.action).graph));
    const std::string first = std::get<Execute>(round.executes.front().action).graph;
    for (const int chip : idle) {
      const int input_count =
          std::ranges::find(netlist_.graphs, first, &OpGraph::name)->input_count;
      netlist_.graphs.push_back({first + twin_suffix(chip), chip, input_count});
      round.executes.push_back({Execute{netlist_.graphs.back().name}});
    }
  }

  Package package_;
  Netlist& netlist_;
  const Target& target_;
  std::string suffix_;
  std::map<std::string, int> chip_of_;                  // By graph.
  std::map<std::string, std::string> graph_of_;         // By op.
  std::map<std::string, std::set<int>> written_chips_;  // The other chips that a graph writes to.
  std::map<std::string, std::set<int>> twin_chips_;     // By queue.
  std::map<std::string, std::set<std::string>> twin_pointers_;  // By variable.
};

}  // namespace

Package as_pipeline(Package package, std::span<const int> chips, const Target& target) {
  return PipelineBuilder(std::move(package), chips, target).build();
}

}  // namespace tw
