#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "netlist/netlist.h"

namespace tw {

/// A key with its two values as YAML. An empty value stands for a key that is left out.
struct FieldChange {
  std::string key;
  std::string before;
  std::string after;

  bool operator==(const FieldChange&) const = default;
};

struct Change {
  enum class Kind : std::uint8_t { added, removed, changed };
  Kind kind = Kind::changed;
  std::string part;  ///< `devices`, `queue`, `graph`, `op` or `program`.
  std::string name;
  std::vector<FieldChange> fields;  ///< Of a part that changed.

  bool operator==(const Change&) const = default;
};

/// How `after` differs from `before`. Parts are paired by name, so their order, their spelling in
/// the file and the numbers of fused ops make no difference.
[[nodiscard]] std::vector<Change> changes_between(const Netlist& before, const Netlist& after);

}  // namespace tw
