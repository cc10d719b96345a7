#pragma once

#include <map>
#include <string>

#include "ir/epoch.h"
#include "ir/text/spelling.h"
#include "support/yaml.h"

namespace tw {

/// The backend takes any word as the id of a fused op. A number stands for itself, and any other
/// word gets a very large one.
class FusedIds {
 public:
  [[nodiscard]] int number_of(const std::string& id);

 private:
  std::map<std::string, int> words_;
};

// Each takes the entry whose key is the name, and throws BadInput.
[[nodiscard]] Op read_op(const yaml::Node& entry, FusedIds& ids);
[[nodiscard]] FusedOp read_fused_op(const yaml::Node& entry);

[[nodiscard]] Queue read_queue(const yaml::Node& entry, int device);

/// Reads those under `entry` that `for_each_attribute` lists, and ReLU. `kind` must have its type.
void read_attributes(const yaml::Node& entry, AttributeOwner owner, ChipOp& kind,
                     Attributes& attributes);

}  // namespace tw
