#include "ir/text/read_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "ir/limits.h"
#include "support/text.h"

namespace tw {
namespace {

constexpr std::size_t kMostReported = 100;

/// For enums that `name_of` spells, numbered from 0 to `last`.
template <class Enum>
Enum read_named(const yaml::Node& node, Enum last) {
  std::vector<std::string_view> names;
  for (int index = 0; index <= static_cast<int>(last); ++index) {
    names.push_back(name_of(static_cast<Enum>(index)));
  }
  return static_cast<Enum>(node.as_choice(names));
}

void append_tm(const yaml::Node& entry, Tms& tms, bool unpads) {
  const std::string& name = entry.key();
  if (name == "broadcast") {
    refuse_unknown_keys(entry, words_of(Axis{}));
    for (const yaml::Node& along : entry.entries()) {
      const Axis axis = along.key() == "z" ? Axis::z : (along.key() == "r" ? Axis::r : Axis::c);
      tms.push_back(Tm::broadcast(axis, read<int>(along)));
    }
  } else if (name == "hslice") {
    tms.push_back(Tm::hslice(read<int>(entry)));
  } else if (name == "vslice") {
    tms.push_back(Tm::vslice(read<int>(entry)));
  } else if (name == "hstack") {
    tms.push_back(Tm::hstack(read<int>(entry)));
  } else if (name == "vstack") {
    tms.push_back(Tm::vstack(read<int>(entry)));
  } else if (name == "tile_broadcast") {
    tms.push_back(Tm::tile_broadcast(read<Axis>(entry)));
  } else if (name == "unpad" && unpads) {
    tms.push_back(Tm::unpad(read<Extent>(entry)));
  } else if (name == "pad") {
    const std::span<const yaml::Node> values = entry.items(3);
    tms.push_back(Tm::pad({read<int>(values[0]), read<int>(values[1])}, read<float>(values[2])));
  } else {
    throw BadInput(entry.unknown_key(
        word_list("broadcast", "hslice", "vslice", "hstack", "vstack", "tile_broadcast", "pad")));
  }
}

}  // namespace

void read_into(const yaml::Node& node, int& value) {
  // A seed is the one integer that is no size.
  value = node.key() == "seed" ? node.as_int() : node.as_int(-kMaxCount, kMaxCount);
}

void read_into(const yaml::Node& node, bool& value) { value = node.as_bool(); }

void read_into(const yaml::Node& node, float& value) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const std::string_view text = node.is_scalar() ? node.as_string() : std::string_view();
  if (equal_ignoring_case(text, ".inf") || equal_ignoring_case(text, "+.inf")) {
    value = kInfinity;
  } else if (equal_ignoring_case(text, "-.inf")) {
    value = -kInfinity;
  } else {
    value = static_cast<float>(node.as_double());
    if (std::isinf(value)) node.fail_expecting("a number that float32 can hold");
  }
}

void read_into(const yaml::Node& node, std::string& value) { value = node.as_string(); }

void read_into(const yaml::Node& node, Extent& value) {
  const std::span<const yaml::Node> sides = node.items(2);
  value = {read<int>(sides[0]), read<int>(sides[1])};
}

void read_into(const yaml::Node& node, std::int64_t& value) { value = node.as_int64(); }

void read_into(const yaml::Node& node, TileShape& value) {
  const std::span<const yaml::Node> sides = node.items(3);
  value = {read<int>(sides[0]), read<int>(sides[1]), read<int>(sides[2])};
}

void read_into(const yaml::Node& node, DataFormat& value) {
  value = read_named(node, DataFormat::RawUInt32);
}

void read_into(const yaml::Node& node, OpKind& value) {
  value = read_named(node, static_cast<OpKind>(kOpKindCount - 1));
}

void read_into(const yaml::Node& node, Fidelity& value) {
  // The last two say which operand gets the second pass; both take two.
  const std::size_t index =
      node.as_choice({"LoFi", "HiFi2", "HiFi3", "HiFi4", "HiFi2_A", "HiFi2_B"});
  value = index < 4 ? static_cast<Fidelity>(index + 1) : Fidelity::HiFi2;
}

Blocking read_blocking(const yaml::Node& map) {
  Blocking blocking{.grid = read<Extent>(map.at("grid_size")),
                    .t = read<int>(map.at("t")),
                    .mblock = read<Extent>(map.at("mblock")),
                    .ublock = read<Extent>(map.at("ublock"))};
  read_optional(map, "ublock_order", blocking.order);
  bound_size(map, blocking);
  return blocking;
}

Extent read_tile(const yaml::Node& map) {
  constexpr auto kSizes =
      std::to_array<Extent>({kFullTile, {16, 32}, {32, 16}, {8, 32}, {4, 32}, {2, 32}, {1, 32}});
  Extent tile = kFullTile;
  read_optional(map, "tile_dim", tile);
  if (std::ranges::find(kSizes, tile) == kSizes.end()) {
    refuse(map.at("tile_dim"), "unknown-value",
           "a tile is 1, 2, 4, 8, 16 or 32 by 32, or 32 by 16");
  }
  return tile;
}

void bound_size(const yaml::Node& node, const Blocking& blocking) {
  double tiles = 1;
  for (const int side : {blocking.t, blocking.grid.rows, blocking.grid.cols, blocking.mblock.rows,
                         blocking.mblock.cols, blocking.ublock.rows, blocking.ublock.cols}) {
    tiles *= std::max(std::abs(side), 1);
  }
  if (tiles > kMaxTensorTiles) {
    refuse_size(
        node, fmt::format("its tensor has {:.0f} tiles; the limit is {}", tiles, kMaxTensorTiles));
  }
}

void append_tms(const yaml::Node& list, Tms& tms, bool unpads) {
  if (list.is_scalar() && list.as_string() == "None") return;
  for (const yaml::Node& item : list.items()) {
    if (item.is_scalar()) {
      static_cast<void>(item.as_choice({"transpose"}));
      tms.push_back(Tm::transpose());
    } else {
      for (const yaml::Node& entry : item.entries()) append_tm(entry, tms, unpads);
    }
  }
  if (tms.size() > kMaxListLength) {
    refuse_size(list, fmt::format("an edge may have {} TMs", kMaxListLength));
  }
}

int operand_in_key(const yaml::Node& entry, std::size_t operands) {
  constexpr std::string_view kDigits = "0123456789";
  std::string_view digits = entry.key();
  digits.remove_prefix(std::min(digits.find_first_of(kDigits), digits.size()));
  const auto index = yaml::parse_integer(digits.substr(0, digits.find_first_not_of(kDigits)));
  if (!index) refuse(entry, "unknown-key", "this key needs the number of an input");
  if (std::cmp_greater_equal(*index, operands)) {
    refuse(entry, "unknown-reference",
           fmt::format("there is no input {}: the op has {}, numbered from 0", *index, operands));
  }
  return static_cast<int>(*index);
}

void refuse_unknown_keys(const yaml::Node& map, std::span<const std::string_view> known,
                         bool (*also_known)(std::string_view)) {
  Problems problems;
  for (const yaml::Node& entry : map.entries()) {
    if (std::ranges::find(known, entry.key()) != known.end()) continue;
    if (also_known != nullptr && also_known(entry.key())) continue;
    problems.push_back(entry.unknown_key(known));
    if (problems.size() == kMostReported) break;
  }
  if (!problems.empty()) throw BadInput(std::move(problems));
}

void refuse(const yaml::Node& node, std::string rule, std::string message) {
  throw BadInput(node.problem(std::move(message), {}, std::move(rule)));
}

void refuse_size(const yaml::Node& node, std::string message) {
  throw yaml::Malformed(node.problem(std::move(message), {}, "too-large"));
}

void ReadErrors::attempt(const std::function<void()>& read_one) {
  if (problems_.size() >= kMostReported) return;
  try {
    read_one();
  } catch (const BadInput& error) {
    problems_.insert(problems_.end(), error.problems().begin(), error.problems().end());
    malformed_ |= dynamic_cast<const yaml::Malformed*>(&error) != nullptr;
  }
}

void ReadErrors::raise() const {
  if (problems_.empty()) return;
  if (malformed_) throw BadInput(problems_);
  throw Refusal(problems_);
}

}  // namespace tw
