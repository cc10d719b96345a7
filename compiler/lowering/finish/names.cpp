#include "compiler/lowering/finish/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace tw::lowering {
namespace {

std::string legal(std::string_view name) {
  // The backend makes file names of op names, and later stages add to them.
  constexpr std::size_t kLongest = 100;
  std::string text;
  for (const char byte : name) {
    const bool continues_a_character = (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
    const bool allowed = (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
                         (byte >= '0' && byte <= '9') || byte == '.';
    if (!continues_a_character) text += allowed ? byte : '_';
  }
  // The backend takes a queue fed by any such name to be fed from outside.
  for (std::size_t at = 0; (at = text.find("net2net", at)) != std::string::npos;)
    text[at + 3] = '_';
  if (text.size() > kLongest) text.erase(0, text.size() - kLongest);
  return text.empty() ? "_" : text;
}

class Names {
 public:
  std::string claim(const std::string& wanted) {
    std::string name = wanted;
    while (!taken_.insert(name).second) name = fmt::format("{}_{}", wanted, ++repeats_[wanted]);
    return name;
  }

 private:
  // These mean something else where a name may stand.
  std::set<std::string> taken_{"HOST", "target_device", "input_count", ".", ".."};
  std::map<std::string, int> repeats_;
};

std::string_view helper_suffix(const Compute& op) {
  if (op.sparse()) return "pick";
  return (op.steps.empty() ? op.kind : op.steps.back().kind).label();
}

std::string_view constant_suffix(Role role, NodeId constant, const Compute& reader) {
  if (role == Role::weight) return "weight";
  if (role == Role::table) return "table";
  return reader.kind.product() != nullptr && reader.kind.product()->bias &&
                 reader.operands.back().from == constant
             ? "bias"
             : "constant";
}

void bind_inputs(Draft& draft, const std::vector<std::vector<NodeId>>& readers) {
  std::vector<HostBinding> bound;
  for (std::size_t index = 0; index < draft.input_nodes.size(); ++index) {
    Node& node = draft.dataflow.nodes[draft.input_nodes[index]];
    if (readers[draft.input_nodes[index]].empty()) {
      node.what = HostTensor{.constant = true};  // Compaction drops it now.
    } else {
      bound.push_back(draft.dataflow.host.inputs[index]);
      bound.back().queue = node.name;
    }
  }
  draft.dataflow.host.inputs = std::move(bound);
}

/// Programs that share a store must agree on its name, so stores choose first.
void name_stores(Draft& draft, Names& names) {
  Dataflow& dataflow = draft.dataflow;
  std::map<std::string, std::string> renamed;
  for (std::size_t index = 0; index < draft.store_nodes.size(); ++index) {
    HostBinding& binding = dataflow.host.state[index];
    renamed[binding.name] = binding.queue = names.claim(legal(binding.name));
  }
  for (Node& node : dataflow.nodes) {
    auto* host = std::get_if<HostTensor>(&node.what);
    if (host == nullptr || !host->state) continue;
    host->state->store = renamed.at(host->state->store);
    node.name = host->state->is_owner() ? host->state->store : names.claim(legal(node.name));
  }
  for (Output& output : dataflow.outputs) {
    if (output.state) output.state->store = renamed.at(output.state->store);
  }
}

}  // namespace

void assign_names(Draft& draft) {
  Dataflow& dataflow = draft.dataflow;
  const std::vector<std::vector<NodeId>> readers = live_readers(dataflow);
  Names names;
  const auto name_each = [&](std::initializer_list<Role> roles, const auto& wanted) {
    for (NodeId id = 0; id < std::ssize(dataflow.nodes); ++id) {
      const HostTensor* host = dataflow.nodes[id].host();
      if (host != nullptr && host->state) continue;
      if (readers[id].empty() || std::ranges::count(roles, draft.roles[id]) == 0) continue;
      dataflow.nodes[id].name = names.claim(wanted(id, dataflow.nodes[id]));
    }
  };
  const auto own_name = [](NodeId, const Node& node) { return legal(node.name); };

  name_stores(draft, names);
  name_each({Role::main}, own_name);
  name_each({Role::input, Role::whole_input, Role::indices}, own_name);
  for (std::size_t index = 0; index < dataflow.outputs.size(); ++index) {
    Output& output = dataflow.outputs[index];
    output.name = names.claim(legal(output.name));
    if (!output.state) dataflow.host.outputs[index].queue = output.name;
  }
  std::erase_if(dataflow.host.outputs, [](const HostBinding& each) { return each.queue.empty(); });
  name_each({Role::helper}, [](NodeId, const Node& node) {
    return fmt::format("{}.{}", legal(node.name), helper_suffix(*node.compute()));
  });
  name_each({Role::weight, Role::table, Role::coefficient}, [&](NodeId id, const Node&) {
    const Node& reader = dataflow.nodes[readers[id].front()];
    return fmt::format("{}.{}", reader.name,
                       constant_suffix(draft.roles[id], id, *reader.compute()));
  });
  bind_inputs(draft, readers);
}

}  // namespace tw::lowering
