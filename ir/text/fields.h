#pragma once

#include <string>
#include <vector>

#include "ir/epoch.h"
#include "ir/text/spelling.h"

namespace tw {

/// A key of a netlist with its value, both as YAML.
struct Field {
  std::string key;
  std::string value;

  bool operator==(const Field&) const = default;
};
using Fields = std::vector<Field>;

// What a netlist states of each part, in the order in which it is written. Optional keys at their
// default are left out.
[[nodiscard]] Fields fields_of(const Queue& queue);
/// All but `attributes`.
[[nodiscard]] Fields fields_of(const Op& op);
[[nodiscard]] Fields attribute_fields_of(const Op& op);
[[nodiscard]] Fields fields_of(const SubOp& step);
[[nodiscard]] Fields attribute_fields_of(const ChipOp& kind, const Attributes& attributes,
                                         AttributeOwner owner);

/// `{key: value, ...}`.
[[nodiscard]] std::string flow_map(const Fields& fields);
/// `[item, ...]`.
[[nodiscard]] std::string flow_list(const std::vector<std::string>& items);

}  // namespace tw
