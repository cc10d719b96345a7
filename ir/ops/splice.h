#pragma once

#include <vector>

#include "arch/op_kind.h"
#include "ir/blocking.h"
#include "ir/ops/attributes.h"

namespace tw::chip {

class Model;

enum class SpliceGranularity : std::uint8_t { ublock, t };
constexpr auto words_of(SpliceGranularity) { return word_list("ublock", "t"); }

/// One operand's turn in a splice: skip `index` units, copy `length`, advance `stride`.
struct SpliceTurn {
  int index = 0;
  int length = 0;
  int stride = 0;

  bool operator==(const SpliceTurn&) const = default;
};

/// Joins parts of its operands.
struct Splice {
  static constexpr int kMostOperands = 8;

  // In a Dataflow: one range of each operand, in tiles or t-slices, joined along the axis.
  Axis axis = Axis::z;
  std::vector<SpliceRange> ranges;

  // In a netlist.
  SpliceGranularity granularity = SpliceGranularity::ublock;
  std::vector<SpliceTurn> turns;

  /// The ublocks in one unit of a turn.
  [[nodiscard]] std::int64_t unit_ublocks(const Blocking& blocking) const {
    return granularity == SpliceGranularity::t ? blocking.mblock.area() : 1;
  }

  void spell(auto&& key) const { key("granularity", &Splice::granularity, Presence::stated); }
  [[nodiscard]] OpKind kind() const { return OpKind::splice; }
  static const Model& model();
  bool operator==(const Splice&) const = default;
};

}  // namespace tw::chip
