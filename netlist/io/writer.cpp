#include "netlist/io/writer.h"

#include <fmt/core.h>

#include "ir/text/fields.h"
#include "ir/text/spelling.h"
#include "ir/text/write_values.h"
#include "support/yaml.h"

namespace tw {
namespace {

/// `name:` at column `indent`. YAML wants a very long key marked, with its colon on the next line.
std::string key_of(const std::string& name, std::size_t indent) {
  constexpr std::size_t kLongestPlainKey = 1000;
  const std::string key = yaml::scalar(name);
  if (key.size() <= kLongestPlainKey) return key + ':';
  return "? " + key + '\n' + std::string(indent, ' ') + ':';
}

std::string line_of(const std::string& name, std::size_t indent, const std::string& value = {}) {
  return std::string(indent, ' ') + key_of(name, indent) + (value.empty() ? "" : " ") + value +
         '\n';
}

std::string names_list(std::vector<std::string> names) {
  for (std::string& name : names) name = yaml::scalar(name);
  return flow_list(names);
}

std::string text_of(const Op& op) {
  Fields fields = fields_of(op);
  if (const Fields attributes = attribute_fields_of(op); !attributes.empty()) {
    fields.push_back({"attributes", flow_map(attributes)});
  }
  // A line each for what it reads, its blocks, its formats and the rest.
  std::string text;
  bool past_formats = false;
  for (const Field& field : fields) {
    const bool starts_rest =
        past_formats && (field.key == "attributes" || field.key.starts_with("input_"));
    const bool starts_line = field.key == "t" || field.key == "in_df" || starts_rest;
    if (!text.empty()) text += starts_line ? ",\n      " : ", ";
    text += field.key + ": " + field.value;
    past_formats |= field.key == "in_df";
  }
  return '{' + text + '}';
}

std::string to_string(const ProgramValue& value) {
  return value.variable.empty() ? std::to_string(value.literal) : yaml::scalar(value.variable);
}

std::string text_of(const Declare& declare) {
  std::vector<std::string> names;
  Fields values;
  for (const Declare::Variable& variable : declare.variables) {
    names.push_back(variable.name);
    values.push_back({yaml::scalar(variable.name), std::to_string(variable.initial)});
  }
  return fmt::format("{}: {}", word_of(declare.scope),
                     declare.scope == Declare::Scope::param ? names_list(names) : flow_map(values));
}

std::string text_of(const Assign& assign) {
  std::vector words{yaml::scalar(assign.variable), std::string(word_of(assign.operation))};
  for (const ProgramValue& argument : assign.arguments) words.push_back(to_string(argument));
  return "varinst: " + flow_list(words);
}

std::string text_of(const Loop& loop) { return "loop: " + to_string(loop.count); }
std::string text_of(const EndLoop& /*end*/) { return "endloop"; }

std::string text_of(const AllocateQueues& allocate) {
  return "allocate_queue: " + names_list(allocate.queues);
}

std::string text_of(const DeallocateQueues& deallocate) {
  return "deallocate_queue: " + names_list(deallocate.queues);
}

std::string text_of(const Execute& execute) {
  constexpr std::size_t kIndent = 8;
  std::string text = "execute: {graph_name: " + yaml::scalar(execute.graph);
  for (const QueueSetting& setting : execute.settings) {
    text += &setting == execute.settings.data() ? ", queue_settings: {\n" : ",\n";
    text += std::string(kIndent, ' ') + key_of(setting.queue, kIndent) + ' ' +
            flow_map(fields_of(setting));
  }
  return text + (execute.settings.empty() ? "}" : "}}");
}

std::string text_of(const FusedOp& fused) {
  std::string text =
      fmt::format("    inputs: {}\n    intermediates: {}\n", fused.inputs, fused.intermediates);
  if (!fused.custom_kernel_path.empty()) {
    text += line_of("custom_kernel_path", 4, yaml::scalar(fused.custom_kernel_path));
  }
  text += "    schedules:\n";
  for (const std::vector<SubOp>& schedule : fused.schedules) {
    text += "      -\n";
    for (const SubOp& step : schedule) {
      text += fmt::format("        - {} {}\n", key_of(step.name, 10), flow_map(fields_of(step)));
    }
  }
  return text;
}

}  // namespace

Fields fields_of(const QueueSetting& setting) {
  Fields fields;
  for (const auto& [key, field] : kSettingKeys) {
    const std::optional<ProgramValue>& value = setting.*field;
    if (!value) continue;
    const bool is_flag = key.find("ptr") == std::string_view::npos;
    if (is_flag && value->variable.empty() && (value->literal == 0 || value->literal == 1)) {
      add(fields, key, value->literal == 1);
    } else {
      fields.push_back({std::string(key), to_string(*value)});
    }
  }
  return fields;
}

std::string to_yaml(const Instruction& instruction) {
  return std::visit([](const auto& action) { return text_of(action); }, instruction.action);
}

std::string to_yaml(const Netlist& netlist) {
  std::string text = "devices:\n";
  text += line_of(
      "arch", 2,
      netlist.archs.size() == 1 ? yaml::scalar(netlist.archs.front()) : names_list(netlist.archs));

  text += "\nqueues:\n";
  for (const Queue& queue : netlist.queues) {
    text += line_of(queue.name, 2, flow_map(fields_of(queue)));
  }

  text += "\ngraphs:\n";
  for (const OpGraph& graph : netlist.graphs) {
    text += line_of(graph.name, 2);
    text += line_of("target_device", 4, std::to_string(graph.device));
    text += line_of("input_count", 4, std::to_string(graph.input_count));
    for (const Op& op : graph.ops) text += line_of(op.name, 4, text_of(op));
    text += '\n';
  }

  text += "programs:\n";
  for (const Program& program : netlist.programs) {
    text += "  - " + key_of(program.name, 4) + '\n';
    for (const Instruction& instruction : program.instructions) {
      text += "    - " + to_yaml(instruction) + '\n';
    }
  }

  if (!netlist.fused_ops.empty()) text += "\nfused_ops:\n";
  for (const auto& [id, fused] : netlist.fused_ops) {
    text += fmt::format("  {}:\n{}", id, text_of(fused));
  }
  return text;
}

}  // namespace tw
