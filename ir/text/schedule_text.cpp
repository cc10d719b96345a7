#include <utility>

#include "ir/text/keys.h"
#include "ir/text/stage_text.h"

namespace tw {
namespace {

constexpr std::tuple kConfigKeys{Key{"grid", &OpConfig::grid},
                                 Key{"ublock", &OpConfig::ublock},
                                 Key{"order", &OpConfig::order},
                                 Key{"padding", &OpConfig::padding},
                                 Key{"u_kt", &OpConfig::u_kt},
                                 Key{"buf_size_mb", &OpConfig::buf_size_mb},
                                 Key{"min_buffer_input", &OpConfig::min_buffer_input},
                                 Key{"l1_acc", &OpConfig::l1_acc},
                                 Key{"activation_copies", &OpConfig::activation_copies}};
constexpr std::tuple kStreamingKeys{Key{"bands", &Streaming::factor},
                                    Key{"bands_along", &Streaming::axis}};
constexpr std::tuple kOperandKeys{Key{"resident", &OperandConfig::resident},
                                  Key{"kernel_broadcast", &OperandConfig::kernel_broadcast},
                                  Key{"buffer_tiles", &OperandConfig::buffer_tiles}};
constexpr std::tuple kBufferKeys{Key{"kind", &EdgeBuffer::kind}, Key{"count", &EdgeBuffer::count},
                                 Key{"buffer_tiles", &EdgeBuffer::buffer_tiles},
                                 Key{"reason", &EdgeBuffer::reason}};

/// An operand's settings, with all that stands on its edge.
std::string operand_text(const OperandConfig& config, EdgeKey edge, const EpochPlan& plan) {
  Fields fields;
  add_keys(fields, config, kOperandKeys);
  if (plan.fan_out_branch.contains(edge)) add(fields, "fan_out", plan.fan_out_branch.at(edge));
  if (plan.buffers.contains(edge)) {
    Fields buffer;
    add_keys(buffer, plan.buffers.at(edge), kBufferKeys);
    fields.push_back({"buffer", flow_map(buffer)});
  }
  return flow_map(fields);
}

void read_scheduled_op(const yaml::Node& entry, const Dataflow& dataflow, EpochPlan& plan) {
  auto& [id, config] = plan.ops.emplace_back(position_of(dataflow.nodes, entry.key(), entry));
  const Compute* op = dataflow.nodes[id].compute();
  if (op == nullptr) entry.fail_expecting("an op");
  read_keys(entry, config, kConfigKeys);
  read_keys(entry, config.streaming, kStreamingKeys);
  for (const yaml::Node& item : entry.at("inputs").items(op->operands.size())) {
    const auto operand = static_cast<int>(config.operands.size());
    const EdgeKey edge{op->operands[operand].from, id, operand};
    read_keys(item, config.operands.emplace_back(), kOperandKeys);
    if (const yaml::Node* branch = item.find("fan_out"))
      read_into(*branch, plan.fan_out_branch[edge]);
    if (const yaml::Node* buffer = item.find("buffer"))
      read_keys(*buffer, plan.buffers[edge], kBufferKeys);
  }
}

}  // namespace

std::string to_text(const Schedule& schedule, const Dataflow& dataflow) {
  std::string text = fmt::format("microbatch: {}\nepochs:\n", schedule.microbatch);
  for (const EpochPlan& plan : schedule.epochs) {
    text += "  -\n";
    for (const auto& [id, config] : plan.ops) {
      const Node& node = dataflow.nodes[id];
      Fields fields;
      add_keys(fields, config, kConfigKeys);
      add_keys(fields, config.streaming, kStreamingKeys);
      std::vector<std::string> operands;
      for (int index = 0; std::cmp_less(index, config.operands.size()); ++index)
        operands.push_back(operand_text(config.operands[index],
                                        {node.compute()->operands[index].from, id, index}, plan));
      fields.push_back({"inputs", flow_list(operands)});
      text += fmt::format("    {}: {}\n", text_of(node.name), flow_map(fields));
    }
  }
  return text;
}

Schedule parse_schedule(std::string_view text, const Dataflow& dataflow) {
  const yaml::Document document(text, "<schedule>");
  Schedule schedule{read<int>(document.root().at("microbatch"))};
  for (const yaml::Node& epoch : document.root().at("epochs").items()) {
    EpochPlan& plan = schedule.epochs.emplace_back();
    for (const yaml::Node& entry : epoch.entries()) read_scheduled_op(entry, dataflow, plan);
  }
  return schedule;
}

}  // namespace tw
