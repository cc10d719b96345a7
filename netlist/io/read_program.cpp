#include "netlist/io/read_program.h"

#include <algorithm>

namespace tw {
namespace {

using Action = decltype(Instruction::action);

ProgramValue read_value(const yaml::Node& node) {
  const std::string& text = node.as_string();
  if (text.find('$') != std::string::npos) return {.variable = text};
  if (yaml::parse_integer(text)) return {.literal = node.as_int()};
  const auto is_start_of_bool = [](char letter) {
    return std::string_view("tTfF").find(letter) != std::string_view::npos;
  };
  if (text.empty() || !is_start_of_bool(text.front())) {
    node.fail_expecting("a $variable, an integer, true or false");
  }
  return {.literal = node.as_bool() ? 1 : 0};
}

QueueSetting read_setting(const yaml::Node& entry) {
  std::array<std::string_view, kSettingKeys.size()> keys;
  std::ranges::transform(kSettingKeys, keys.begin(), [](const auto& pair) { return pair.first; });
  refuse_unknown_keys(entry, keys);
  QueueSetting setting{.queue = entry.key(), .line = {entry.line()}};
  for (const auto& [key, field] : kSettingKeys) {
    if (const yaml::Node* value = entry.find(key)) setting.*field = read_value(*value);
  }
  return setting;
}

Execute read_execute(const yaml::Node& entry) {
  refuse_unknown_keys(entry, word_list("graph_name", "queue_settings"));
  Execute execute{.graph = entry.at("graph_name").as_string()};
  for (const yaml::Node& field : entry.entries()) {
    if (field.key() != "queue_settings" || (field.is_list() && field.items().empty())) continue;
    for (const yaml::Node& setting : field.entries())
      execute.settings.push_back(read_setting(setting));
  }
  return execute;
}

Declare read_declare(const yaml::Node& entry, Declare::Scope scope) {
  Declare declare{.scope = scope};
  if (entry.is_map() && scope != Declare::Scope::param) {
    for (const yaml::Node& variable : entry.entries()) {
      declare.variables.push_back({variable.key(), variable.as_int()});
    }
  } else {
    for (const yaml::Node& name : entry.items()) declare.variables.push_back({name.as_string()});
  }
  return declare;
}

Assign read_assign(const yaml::Node& entry) {
  const std::span<const yaml::Node> words = entry.items();
  if (words.size() < 2) entry.fail_expecting("[$variable, operation, arguments...]");
  Assign assign{.variable = words[0].as_string(), .operation = read<Assign::Operation>(words[1])};
  for (const yaml::Node& argument : words.subspan(2))
    assign.arguments.push_back(read_value(argument));
  const bool takes_one =
      assign.operation == Assign::Operation::set || assign.operation == Assign::Operation::inc;
  if (assign.arguments.size() != (takes_one ? 1U : 2U)) {
    refuse(entry, "list-length",
           takes_one ? "this operation takes one argument" : "this operation takes two arguments");
  }
  return assign;
}

Action read_action(const yaml::Node& item) {
  if (item.is_scalar()) {
    static_cast<void>(item.as_choice({"endloop"}));
    return EndLoop{};
  }
  if (item.entries().size() != 1) item.fail_expecting("one instruction");
  const yaml::Node& entry = item.entries().front();
  const std::string& key = entry.key();
  for (const auto scope :
       {Declare::Scope::param, Declare::Scope::local, Declare::Scope::persistent}) {
    if (key == word_of(scope)) return read_declare(entry, scope);
  }
  if (key == "varinst") return read_assign(entry);
  if (key == "loop") return Loop{read_value(entry)};
  if (key == "endloop") return EndLoop{};
  if (key == "allocate_queue") return AllocateQueues{read<std::vector<std::string>>(entry)};
  if (key == "deallocate_queue") return DeallocateQueues{read<std::vector<std::string>>(entry)};
  if (key == "execute") return read_execute(entry);
  throw BadInput(
      entry.unknown_key(word_list("param", "var", "staticvar", "varinst", "loop", "endloop",
                                  "allocate_queue", "deallocate_queue", "execute")));
}

}  // namespace

Program read_program(const yaml::Node& entry, ReadErrors& errors) {
  Program program{.name = entry.key(), .line = {entry.line()}};
  for (const yaml::Node& item : entry.items()) {
    errors.attempt([&] { program.instructions.push_back({read_action(item), {item.line()}}); });
  }
  return program;
}

}  // namespace tw
