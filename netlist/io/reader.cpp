#include "netlist/io/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "ir/limits.h"
#include "ir/text/read_parts.h"
#include "ir/text/read_values.h"
#include "netlist/io/device_copies.h"
#include "netlist/io/read_program.h"
#include "support/files.h"

namespace tw {
namespace {

std::vector<std::string> read_archs(const yaml::Node& devices) {
  refuse_unknown_keys(devices, word_list("arch"));
  const yaml::Node& arch = devices.at("arch");
  auto archs =
      arch.is_list() ? read<std::vector<std::string>>(arch) : std::vector{arch.as_string()};
  if (archs.empty()) arch.fail_expecting("an architecture");
  for (std::string& name : archs) {
    for (char& letter : name) {
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
  }
  return archs;
}

/// Returns the device of `owner`. A list of them is noted in `lists`.
int read_device(const yaml::Node& owner, std::map<std::string, std::vector<int>>& lists) {
  const yaml::Node& device = owner.at("target_device");
  if (!device.is_list()) return read<int>(device);
  if (device.items().empty()) device.fail_expecting("at least one device");
  return (lists[owner.key()] = read<std::vector<int>>(device)).front();
}

class Reader {
 public:
  Netlist read_sections(const yaml::Node& root, const std::string& file) {
    for (const std::string_view section : word_list("devices", "queues", "graphs", "programs")) {
      if (root.is_map() && root.find(section) != nullptr) continue;
      throw BadInput(
          Problem{.rule = "not-a-netlist",
                  .message = fmt::format("this is no netlist: it has no '{}' section", section),
                  .file = file});
    }
    for (const yaml::Node& section : root.entries())
      errors_.attempt([&] { read_section(section); });
    errors_.raise();
    return with_device_copies(std::move(netlist_), lists_, file);
  }

 private:
  /// Other sections are for test harnesses, and the backend ignores them too.
  void read_section(const yaml::Node& section) {
    const std::string& name = section.key();
    if (name == "devices") netlist_.archs = read_archs(section);
    if (name == "queues") {
      for (const yaml::Node& entry : section.entries()) {
        errors_.attempt([&] {
          netlist_.queues.push_back(read_queue(entry, read_device(entry, lists_.queues)));
        });
      }
    }
    if (name == "graphs") {
      for (const yaml::Node& entry : section.entries()) errors_.attempt([&] { read_graph(entry); });
    }
    if (name == "fused_ops") {
      for (const yaml::Node& entry : section.entries()) {
        errors_.attempt([&] {
          netlist_.fused_ops.emplace(fused_ids_.number_of(entry.key()), read_fused_op(entry));
        });
      }
    }
    if (name == "programs") {
      for (const yaml::Node& item : section.items()) {
        if (item.entries().size() != 1) item.fail_expecting("one program, as name: [...]");
        netlist_.programs.push_back(read_program(item.entries().front(), errors_));
      }
    }
  }

  void read_graph(const yaml::Node& entry) {
    OpGraph& graph = netlist_.graphs.emplace_back();
    graph.name = entry.key();
    graph.line = {entry.line()};
    for (const yaml::Node& field : entry.entries()) {
      if (field.key() == "target_device" || field.key() == "input_count") continue;
      errors_.attempt([&] { graph.ops.push_back(read_op(field, fused_ids_)); });
    }
    graph.device = read_device(entry, lists_.graphs);
    graph.input_count = read<int>(entry.at("input_count"));
  }

  Netlist netlist_;
  DeviceLists lists_;
  FusedIds fused_ids_;
  ReadErrors errors_;
};

}  // namespace

Netlist parse_netlist(std::string_view text, const std::string& file) {
  const yaml::Document document(text, file);
  return Reader().read_sections(document.root(), file);
}

Netlist read_netlist(const std::string& path) { return parse_netlist(read_file(path), path); }

}  // namespace tw
