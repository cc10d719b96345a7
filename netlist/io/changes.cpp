#include "netlist/io/changes.h"

#include <fmt/core.h>

#include <map>
#include <string_view>
#include <utility>

#include "ir/text/fields.h"
#include "netlist/io/writer.h"

namespace tw {
namespace {

struct Part {
  std::string name;
  Fields fields;
};
using Parts = std::vector<Part>;

void append(Fields& fields, const std::string& prefix, Fields more) {
  for (Field& field : more) fields.push_back({prefix + field.key, std::move(field.value)});
}

Parts devices_of(const Netlist& netlist) { return {{"", {{"arch", flow_list(netlist.archs)}}}}; }

Parts queues_of(const Netlist& netlist) {
  Parts parts;
  for (const Queue& queue : netlist.queues) parts.push_back({queue.name, fields_of(queue)});
  return parts;
}

Parts graphs_of(const Netlist& netlist) {
  Parts parts;
  for (const OpGraph& graph : netlist.graphs) {
    parts.push_back({graph.name,
                     {{"target_device", std::to_string(graph.device)},
                      {"input_count", std::to_string(graph.input_count)}}});
  }
  return parts;
}

Fields definition_fields(const FusedOp& fused) {
  Fields fields{{"intermediates", std::to_string(fused.intermediates)},
                {"custom_kernel_path", fused.custom_kernel_path}};
  for (std::size_t pass = 0; pass < fused.schedules.size(); ++pass) {
    for (std::size_t step = 0; step < fused.schedules[pass].size(); ++step) {
      append(fields, fmt::format("schedules[{}][{}].", pass, step),
             fields_of(fused.schedules[pass][step]));
    }
  }
  return fields;
}

Parts ops_of(const Netlist& netlist) {
  Parts parts;
  for (const OpGraph& graph : netlist.graphs) {
    for (const Op& op : graph.ops) {
      Fields fields{{"graph", graph.name}};
      append(fields, "", fields_of(op));
      append(fields, "", attribute_fields_of(op));
      if (const FusedOp* fused = netlist.definition_of(op)) {
        std::erase_if(fields, [](const Field& field) { return field.key == "fused_op_id"; });
        append(fields, "", definition_fields(*fused));
      }
      parts.push_back({op.name, std::move(fields)});
    }
  }
  return parts;
}

/// Keys each instruction by the `execute` that comes last before it, so that one more graph does
/// not make all that follows look changed.
Fields program_fields(const Program& program) {
  Fields fields;
  std::vector<std::string> order;
  std::map<std::string_view, int> runs;
  std::string place = "start";
  int since = 0;
  for (const Instruction& instruction : program.instructions) {
    const auto* execute = std::get_if<Execute>(&instruction.action);
    if (execute == nullptr) {
      fields.push_back({fmt::format("{} + {}", place, ++since), to_yaml(instruction)});
      continue;
    }
    const int run = ++runs[execute->graph];
    place = run == 1 ? execute->graph : fmt::format("{} #{}", execute->graph, run);
    since = 0;
    order.push_back(execute->graph);
    for (const QueueSetting& setting : execute->settings) {
      append(fields, fmt::format("{}: {}.", place, setting.queue), fields_of(setting));
    }
  }
  fields.insert(fields.begin(), {"executes", flow_list(order)});
  return fields;
}

Parts programs_of(const Netlist& netlist) {
  Parts parts;
  for (const Program& program : netlist.programs) {
    parts.push_back({program.name, program_fields(program)});
  }
  return parts;
}

/// Calls `visit(old, fresh)` for each name in either list; the side that lacks it is null.
template <class Item, class Visit>
void pair_up(const std::vector<Item>& before, const std::vector<Item>& after,
             std::string Item::* name, Visit visit) {
  std::multimap<std::string_view, const Item*> unpaired;
  for (const Item& item : after) unpaired.emplace(item.*name, &item);
  std::vector<bool> paired(after.size());
  for (const Item& item : before) {
    const auto partner = unpaired.lower_bound(item.*name);
    if (partner == unpaired.end() || partner->first != item.*name) {
      visit(&item, nullptr);
      continue;
    }
    paired[partner->second - after.data()] = true;
    visit(&item, partner->second);
    unpaired.erase(partner);
  }
  for (std::size_t index = 0; index < after.size(); ++index) {
    if (!paired[index]) visit(nullptr, &after[index]);
  }
}

std::vector<FieldChange> field_changes(const Fields& before, const Fields& after) {
  std::vector<FieldChange> changes;
  pair_up(before, after, &Field::key, [&](const Field* old, const Field* fresh) {
    FieldChange change{(old != nullptr ? old : fresh)->key, old != nullptr ? old->value : "",
                       fresh != nullptr ? fresh->value : ""};
    if (change.before != change.after) changes.push_back(std::move(change));
  });
  return changes;
}

}  // namespace

std::vector<Change> changes_between(const Netlist& before, const Netlist& after) {
  std::vector<Change> changes;
  const auto compare = [&](const char* part, Parts (*parts_of)(const Netlist&)) {
    pair_up(parts_of(before), parts_of(after), &Part::name,
            [&](const Part* old, const Part* fresh) {
              if (old == nullptr) {
                changes.push_back({Change::Kind::added, part, fresh->name});
              } else if (fresh == nullptr) {
                changes.push_back({Change::Kind::removed, part, old->name});
              } else if (auto fields = field_changes(old->fields, fresh->fields); !fields.empty()) {
                changes.push_back({Change::Kind::changed, part, old->name, std::move(fields)});
              }
            });
  };
  compare("devices", devices_of);
  compare("graph", graphs_of);
  compare("op", ops_of);
  compare("queue", queues_of);
  compare("program", programs_of);
  return changes;
}

}  // namespace tw
