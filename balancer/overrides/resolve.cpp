#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <iterator>
#include <utility>

#include "balancer/buffering/instructions.h"
#include "balancer/overrides.h"
#include "balancer/overrides/host_ops.h"
#include "support/error.h"
#include "support/text.h"

namespace tw {
namespace {

/// A name may hold glob characters itself, so it always matches its own spelling.
bool matches(const std::string& pattern, const std::string& name) {
  return pattern == name || (!name.empty() && fnmatch(pattern.c_str(), name.c_str(), 0) == 0);
}

/// What the model's spelling of a name and the netlist's have in common.
std::string letters_of(std::string name) {
  std::erase_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  return name;
}

bool keeps_source_name(const Node& node) {
  return letters_of(node.name) == letters_of(node.source_name);
}

template <class Value>
void overwrite(std::optional<Value>& earlier, const std::optional<Value>& later) {
  if (later) earlier = later;
}

class Resolver {
 public:
  Resolver(const Overrides& overrides, const Dataflow& dataflow)
      : overrides_(overrides), dataflow_(dataflow) {
    for (const Node& node : dataflow.nodes) {
      if (node.compute() != nullptr && keeps_source_name(node)) kept_.insert(node.source_name);
    }
  }

  Pins resolve() {
    for (const Overrides::Ops& entry : overrides_.ops) pin_ops(entry);
    for (const Overrides::EpochBreak& entry : overrides_.epoch_breaks) pin_break(entry);
    for (const Overrides::Buffer& entry : overrides_.buffers) pin_buffer(entry);
    if (!problems_.empty()) throw Refusal(std::move(problems_));
    return std::move(pins_);
  }

 private:
  template <class Wanted>
  [[nodiscard]] std::vector<NodeId> nodes_where(const Wanted& wanted) const {
    std::vector<NodeId> found;
    for (NodeId id = 0; std::cmp_less(id, dataflow_.nodes.size()); ++id) {
      if (wanted(dataflow_.nodes[id])) found.push_back(id);
    }
    return found;
  }

  /// A name from the model means the op that keeps it, or else all the ops made of that node.
  std::vector<NodeId> ops_named(const std::string& pattern, int line) {
    std::vector<NodeId> ops = nodes_where([&](const Node& node) {
      if (node.compute() == nullptr) return false;
      return matches(pattern, node.name) ||
             (matches(pattern, node.source_name) &&
              (keeps_source_name(node) || !kept_.contains(node.source_name)));
    });
    if (ops.empty()) report_unknown(pattern, line);
    return ops;
  }

  void pin_ops(const Overrides::Ops& entry) {
    for (const NodeId op : ops_named(entry.pattern, entry.line)) {
      if (entry.pins == OpPins{}) continue;
      OpPins& pins = pins_.ops[op];
      overwrite(pins.grid, entry.pins.grid);
      overwrite(pins.mblock, entry.pins.mblock);
      overwrite(pins.ublock, entry.pins.ublock);
      overwrite(pins.u_kt, entry.pins.u_kt);
      overwrite(pins.streaming, entry.pins.streaming);
      overwrite(pins.place, entry.pins.place);
    }
  }

  void pin_break(const Overrides::EpochBreak& entry) {
    std::set<std::string_view> broken_sources;
    for (const NodeId op : ops_named(entry.pattern, entry.line)) {
      const Node& node = dataflow_.nodes[op];
      // One break for each node of the model, however many ops it became.
      if (node.source_name.empty() || broken_sources.insert(node.source_name).second) {
        pins_.epoch_breaks.insert(op);
      }
    }
  }

  /// An op of the dataflow wins over a NOP of the same name.
  std::optional<EdgeEnd> end_named(const std::string& pattern, int line) {
    std::set<std::string_view> sources;
    for (const Node& node : dataflow_.nodes) {
      if (matches(pattern, node.source_name) ||
          (matches(pattern, node.name) && keeps_source_name(node))) {
        sources.insert(node.source_name);
      }
    }
    EdgeEnd end{.nodes = nodes_where([&](const Node& node) {
                  return matches(pattern, node.name) ||
                         (!node.is_constant() && sources.contains(node.source_name));
                })};
    if (end.nodes.empty()) end.nop_edges = edges_through_nop(pattern, dataflow_);
    if (!end.nodes.empty() || !end.nop_edges.empty()) return end;
    report_unknown(pattern, line);
    return std::nullopt;
  }

  void pin_buffer(const Overrides::Buffer& entry) {
    const std::optional<EdgeEnd> from = end_named(entry.from, entry.line);
    const std::optional<EdgeEnd> to = end_named(entry.to, entry.line);
    if (!from || !to) return;
    std::vector<EdgeKey> edges = edges_between(*from, *to, dataflow_);
    if (entry.operand) {
      std::erase_if(edges, [&](EdgeKey edge) { return edge.operand != *entry.operand; });
    }
    if (edges.empty()) return report_no_edge(entry, *to);
    std::erase_if(edges, [&](EdgeKey edge) { return dataflow_.nodes[edge.producer].host(); });
    if (edges.empty() && entry.buffer.kind == BufferKind::nops) {
      report("override-no-edge", entry.from, entry.line,
             "it is a queue that the host fills, and a NOP stands between two ops",
             "remove this buffer: the queue holds the whole microbatch already");
    }
    for (const EdgeKey edge : edges) merge_buffer(pins_.buffers, edge, entry.buffer);
  }

  void report_no_edge(const Overrides::Buffer& entry, const EdgeEnd& to) {
    const Node& reader =
        dataflow_.nodes[to.nodes.empty() ? to.nop_edges.front().consumer : to.nodes.back()];
    std::string operands;
    if (const Compute* op = reader.compute()) {
      for (std::size_t operand = 0; operand < op->operands.size(); ++operand) {
        operands += fmt::format("{}{} as operand {}", operand == 0 ? "" : ", ",
                                dataflow_.nodes[op->operands[operand].from].name, operand);
      }
    }
    report("override-no-edge", entry.to, entry.line,
           fmt::format("it does not read {}{}", entry.from,
                       entry.operand ? fmt::format(" as operand {}", *entry.operand) : ""),
           operands.empty() ? "" : fmt::format("{} reads {}", reader.name, operands));
  }

  void report_unknown(const std::string& pattern, int line) {
    // Looking for near names is the slow part of a file with thousands of wrong ones.
    constexpr std::size_t kMaxHints = 20;
    report("override-unknown-op", pattern, line, "it matches no op",
           problems_.size() < kMaxHints ? hint_for(pattern) : "");
  }

  [[nodiscard]] std::string hint_for(const std::string& pattern) const {
    std::vector<std::string> names;
    for (const Node& node : dataflow_.nodes) {
      if (node.compute() == nullptr) continue;
      if (!node.source_name.empty()) names.push_back(node.source_name);
      names.push_back(node.name);
    }
    if (names.empty()) return {};
    std::string nearest = nearest_word(pattern, names);
    if (nearest.empty()) nearest = nearest_by_ending(pattern, names);
    return nearest.empty() ? fmt::format("ops have names such as {}", names.front())
                           : fmt::format("did you mean {}?", nearest);
  }

  /// Globs and short forms tend to give the end of a long name.
  static std::string nearest_by_ending(std::string pattern, const std::vector<std::string>& names) {
    std::erase(pattern, '*');
    std::vector<std::string> endings;
    for (const std::string& name : names) {
      endings.push_back(name.substr(name.size() - std::min(name.size(), pattern.size())));
    }
    const auto found = std::ranges::find(endings, nearest_word(pattern, endings));
    return found == endings.end() ? "" : names[found - endings.begin()];
  }

  void report(std::string rule, std::string subject, int line, std::string message,
              std::string remedy) {
    problems_.push_back({.rule = std::move(rule),
                         .subject = std::move(subject),
                         .message = std::move(message),
                         .remedy = std::move(remedy),
                         .file = overrides_.file,
                         .line = line});
  }

  const Overrides& overrides_;
  const Dataflow& dataflow_;
  std::set<std::string_view> kept_;  // The model's names that an op keeps.
  Pins pins_;
  Problems problems_;
};

}  // namespace

Pins resolve_overrides(const Overrides& overrides, const Dataflow& dataflow) {
  return Resolver(overrides, dataflow).resolve();
}

Overrides without_host_ops(Overrides overrides, std::span<const std::string> host_ops,
                           const Dataflow& dataflow, Problems& warnings) {
  const auto is_idle = [&](const std::string& pattern, int line) {
    const auto names_host_op = [&](const std::string& name) {
      return matches(pattern, name) || letters_of(pattern) == letters_of(name);
    };
    const auto names_chip_op = [&](const Node& node) {
      return node.compute() != nullptr &&
             (matches(pattern, node.name) || matches(pattern, node.source_name));
    };
    if (std::ranges::none_of(host_ops, names_host_op) ||
        std::ranges::any_of(dataflow.nodes, names_chip_op)) {
      return false;
    }
    warnings.push_back({.rule = "override-host-op",
                        .subject = pattern,
                        .message = "the host computes this op, so the entry has no effect",
                        .remedy = "remove the entry",
                        .file = overrides.file,
                        .line = line});
    return true;
  };
  const auto names_none = [&](const auto& entry) { return is_idle(entry.pattern, entry.line); };
  std::erase_if(overrides.ops, names_none);
  std::erase_if(overrides.epoch_breaks, names_none);
  std::erase_if(overrides.buffers, [&](const Overrides::Buffer& entry) {
    return is_idle(entry.from, entry.line) || is_idle(entry.to, entry.line);
  });
  return overrides;
}

PrecisionPins precision_pins(const Overrides& overrides, const Node& op) {
  PrecisionPins pins;
  for (const Overrides::Ops& entry : overrides.ops) {
    if (!matches(entry.pattern, op.name) && !matches(entry.pattern, op.source_name)) continue;
    pins.refine(entry.precision);
  }
  return pins;
}

}  // namespace tw
