#include "compiler/budget/knobs.h"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <cctype>
#include <map>
#include <set>

#include "compiler/lowering/finish/approximations.h"

namespace tw::budget {
namespace {

using enum DataFormat;

void for_each_key(const auto& body) {
  body(&PrecisionPins::format);
  body(&PrecisionPins::weight_format);
  body(&PrecisionPins::input_format);
  body(&PrecisionPins::fidelity);
  body(&PrecisionPins::accumulator);
  body(&PrecisionPins::approximate);
}

int rank(DataFormat format) { return element_bits(format); }
int rank(Fidelity fidelity) { return passes(fidelity); }
int rank(bool approximate) { return approximate ? 0 : 1; }

/// The values of `all` for the keys that `like` sets.
PrecisionPins part_of(PrecisionPins all, const PrecisionPins& like) {
  for_each_key([&](auto key) {
    if (!(like.*key)) (all.*key).reset();
  });
  return all;
}

bool has_short_exponent(const Precision& precision) {
  return exponent_bits(precision.format) == exponent_bits(Float16);
}

/// True when each row of the result is a row of the operand, so that it holds the same numbers.
bool only_moves(const Compute& op) {
  if (op.kind.traits().one_format) return true;
  if (op.sparse() == nullptr) return op.kind == OpKind::nop;
  return std::ranges::all_of(op.sparse()->tiles, [](const SparseMatrix::Tile& tile) {
    for (auto row = tile.begin(); row != tile.end(); row += kTileSide) {
      const auto ones = std::count(row, row + kTileSide, 1.0F);
      if (ones > 1 || ones + std::count(row, row + kTileSide, 0.0F) < kTileSide) return false;
    }
    return true;
  });
}

class KnobFinder {
 public:
  KnobFinder(const Start& start, const Dataflow& lowest)
      : start_(start), nodes_(start.dataflow.nodes), readers_(readers_of(start.dataflow)) {
    for (NodeId id = 0; id < std::ssize(lowest.nodes); ++id) {
      if (lowest.nodes[id].compute() != nullptr)
        floors_[lowest.nodes[id].name] = precision_of(lowest, id);
    }
    for (const auto& [name, note] : start.mapping.ops)
      absorbed_.insert(note.absorbed.begin(), note.absorbed.end());
    for (const auto& [name, note] : start.mapping.ops) absorbed_.erase(name);
    for (const OpGraph& graph : start.mapping.package.netlist.graphs) {
      for (const Op& op : graph.ops) {
        if (op.kind.is<chip::Fused>()) fused_.insert(op.name);
      }
    }
  }

  std::vector<Knob> find() && {
    const bool is_short = has_short_exponent(start_.options.precision);
    const DataFormat half = is_short ? Float16 : Float16_b;
    const DataFormat byte = is_short ? Bfp8 : Bfp8_b;
    const DataFormat nibble = is_short ? Bfp4 : Bfp4_b;
    std::vector<PrecisionPins> multipliers{{.accumulator = half}};
    for (const Fidelity fidelity : {Fidelity::HiFi3, Fidelity::HiFi2, Fidelity::LoFi}) {
      multipliers.push_back({.fidelity = fidelity});
      multipliers.push_back({.fidelity = fidelity, .accumulator = half});
    }
    const Platform& target = start_.mapping.target;
    const bool has_tables = numerics_of(target.arch, target.runtime_kind).has_tables();
    for (NodeId id = 0; id < std::ssize(nodes_); ++id) {
      const Compute* op = nodes_[id].compute();
      if (op == nullptr) continue;
      if (has_tables) add({id}, {{.approximate = true}});
      if (is_absorbed(id)) continue;
      if (op->kind.product() != nullptr && !fused_.contains(nodes_[id].name))
        add({id}, multipliers);
      add({id}, {{.weight_format = half}, {.weight_format = byte}, {.weight_format = nibble}});
      if (may_convert_inputs(*op)) add({id}, {{.input_format = half}, {.input_format = byte}});
    }
    for (const std::vector<NodeId>& ops : groups_of_one_format()) {
      if (!std::ranges::all_of(ops, [&](NodeId id) { return is_absorbed(id); }))
        add(ops, {{.format = half}, {.format = byte}});
    }
    return std::move(knobs_);
  }

 private:
  /// A step of a fused op has no formats of its own, and a difference would only undo the fusion.
  [[nodiscard]] bool is_absorbed(NodeId id) const { return absorbed_.contains(nodes_[id].name); }

  [[nodiscard]] bool may_convert_inputs(const Compute& op) const {
    return std::ranges::all_of(op.operands, [&](const Edge& edge) {
      return nodes_[edge.from].host() == nullptr || nodes_[edge.from].is_constant() ||
             (readers_[edge.from].operands.size() == 1 && !op.kind.traits().one_format);
    });
  }

  /// An op that only moves values shares a format with what it reads, and so does a GELU with the
  /// matmul that could absorb it.
  [[nodiscard]] std::vector<std::vector<NodeId>> groups_of_one_format() const {
    boost::disjoint_sets_with_storage<> sets(nodes_.size());
    for (NodeId id = 0; id < std::ssize(nodes_); ++id) {
      const Compute* op = nodes_[id].compute();
      if (op == nullptr) continue;
      const bool moves = only_moves(*op);
      for (const Edge& edge : op->operands) {
        const Compute* producer = nodes_[edge.from].compute();
        const bool may_absorb =
            op->kind == OpKind::gelu && producer != nullptr && producer->kind.is<chip::Matmul>();
        const bool alike = producer != nullptr && floor_of(id).format == floor_of(edge.from).format;
        if (op->kind.traits().one_format || (alike && (moves || may_absorb)))
          sets.union_set(id, edge.from);
      }
    }
    std::map<std::size_t, std::vector<NodeId>> members;
    for (NodeId id = 0; id < std::ssize(nodes_); ++id) members[sets.find_set(id)].push_back(id);
    std::vector<std::vector<NodeId>> groups;
    for (auto& [root, ops] : members) {
      if (std::ranges::all_of(ops, [&](NodeId id) { return nodes_[id].compute() != nullptr; }))
        groups.push_back(std::move(ops));
    }
    return groups;
  }

  [[nodiscard]] PrecisionPins floor_of(NodeId id) const {
    const auto found = floors_.find(nodes_[id].name);
    return found != floors_.end() ? found->second : PrecisionPins{};
  }

  [[nodiscard]] bool may_take(NodeId id, const PrecisionPins& pins) const {
    const PrecisionPins now = precision_at(start_, id);
    const PrecisionPins users = precision_pins(start_.options.overrides, nodes_[id]);
    PrecisionPins floor = floor_of(id);
    floor.accumulator = Float16_b;
    floor.approximate = true;
    bool lowers = true;
    for_each_key([&](auto key) {
      const auto& asked = pins.*key;
      const auto& own = now.*key;
      const auto& least = floor.*key;
      if (!asked) return;
      lowers = lowers && own && least && !(users.*key) && rank(*asked) < rank(*own) &&
               rank(*asked) >= rank(*least);
    });
    return lowers;
  }

  void add(const std::vector<NodeId>& ops, const std::vector<PrecisionPins>& offers) {
    Knob knob{.ops = ops};
    for (const PrecisionPins& pins : offers) {
      if (!std::ranges::all_of(ops, [&](NodeId id) { return may_take(id, pins); })) continue;
      knob.settings.push_back({pins});
      knob.now.refine(part_of(precision_at(start_, ops.front()), pins));
    }
    if (knob.settings.empty()) return;
    std::ranges::copy_if(ops, std::back_inserter(knob.rounding_ops), [&](NodeId id) {
      const Compute& op = *nodes_[id].compute();
      return std::ranges::count(ops, op.operands.front().from) == 0 || !only_moves(op) ||
             transposes(op.operands.front().tms);
    });
    knobs_.push_back(std::move(knob));
  }

  const Start& start_;
  const std::vector<Node>& nodes_;
  std::vector<Readers> readers_;
  std::map<std::string, PrecisionPins> floors_;
  std::set<std::string> absorbed_;
  std::set<std::string> fused_;
  std::vector<Knob> knobs_;
};

std::string without_digits(std::string name) {
  std::erase_if(name, [](unsigned char letter) { return std::isdigit(letter) != 0; });
  return name;
}

}  // namespace

Precision lowest_like(const Precision& precision) {
  const bool is_short = has_short_exponent(precision);
  return {is_short ? Bfp8 : Bfp8_b, is_short ? Bfp4 : Bfp4_b, Fidelity::LoFi,
          precision.approximate};
}

PrecisionPins precision_at(const Start& start, NodeId id) {
  const Node& node = start.dataflow.nodes[id];
  PrecisionPins all = precision_of(start.dataflow, id);
  if (lowering::is_table(*node.compute())) {
    all.approximate = precision_pins(start.options.overrides, node)
                          .approximate.value_or(start.options.precision.approximate);
  }
  return all;
}

std::vector<Knob> knobs_of(const Start& start, const Dataflow& lowest) {
  return KnobFinder(start, lowest).find();
}

std::vector<Knob> bundled(std::vector<Knob> knobs, const Dataflow& dataflow, std::size_t size) {
  std::vector<Knob> bundles;
  std::vector<std::size_t> counts;
  for (Knob& knob : knobs) {
    const std::string part = without_digits(dataflow.nodes[knob.ops.front()].name);
    const auto takes_it = [&](const Knob& bundle) {
      return counts[&bundle - bundles.data()] < size && bundle.now == knob.now &&
             std::ranges::equal(bundle.settings, knob.settings, {}, &Setting::pins,
                                &Setting::pins) &&
             without_digits(dataflow.nodes[bundle.ops.front()].name) == part;
    };
    const auto bundle = std::ranges::find_if(bundles, takes_it);
    if (bundle == bundles.end()) {
      bundles.push_back(std::move(knob));
      counts.push_back(1);
      continue;
    }
    ++counts[bundle - bundles.begin()];
    std::ranges::copy(knob.ops, std::back_inserter(bundle->ops));
    std::ranges::copy(knob.rounding_ops, std::back_inserter(bundle->rounding_ops));
    for (std::size_t index = 0; index < knob.settings.size(); ++index) {
      bundle->settings[index].saving.kernels += knob.settings[index].saving.kernels;
      bundle->settings[index].saving.movement += knob.settings[index].saving.movement;
    }
  }
  return bundles;
}

Overrides overrides_for(const Start& start, const std::vector<Knob>& knobs, const Choice& choice) {
  const std::vector<Node>& nodes = start.dataflow.nodes;
  std::vector<PrecisionPins> wanted(nodes.size());
  for (std::size_t index = 0; index < knobs.size(); ++index) {
    if (choice[index] == nullptr) continue;
    for (const NodeId id : knobs[index].ops) wanted[id].refine(choice[index]->pins);
  }
  // An op's name may also be the model's name for the node that it comes from, and then covers the
  // helpers too. So those come second, and take back what they were not meant to get.
  Overrides chosen;
  Overrides all = start.options.overrides;
  for (const bool helpers : {false, true}) {
    for (NodeId id = 0; id < std::ssize(nodes); ++id) {
      const Node& node = nodes[id];
      if (node.compute() == nullptr || helpers == (node.name == node.source_name)) continue;
      PrecisionPins pins = part_of(precision_at(start, id), precision_pins(chosen, node));
      pins.refine(wanted[id]);
      if (pins == PrecisionPins{}) continue;
      Overrides::Ops entry =
          chosen.ops.emplace_back(Overrides::Ops{.pattern = node.name, .precision = pins});
      // A file cannot hold one name twice.
      const auto users = std::ranges::find(all.ops, node.name, &Overrides::Ops::pattern);
      if (users == all.ops.end()) {
        all.ops.push_back(std::move(entry));
      } else {
        users->precision.refine(pins);
      }
    }
  }
  return all;
}

}  // namespace tw::budget
