#pragma once

#include <map>
#include <string>
#include <vector>

#include "backends/metalium/kernels/tables.h"
#include "netlist/package.h"

namespace tw::metalium {

/// The program variables that choose entries of the stores. The kernels get their values as
/// arguments of each launch.
class StorePointers {
 public:
  /// Throws Refusal unless each is set to a parameter before the epochs, or is static and steps
  /// round after them.
  explicit StorePointers(const Netlist& netlist);

  /// The index into tables::Device::pointers for a view of a store.
  [[nodiscard]] tables::Word index_for(const Queue& view) const;

  /// Their values for a call, after `calls` earlier ones.
  [[nodiscard]] std::vector<tables::Word> values(const Parameters& parameters,
                                                 std::int64_t calls) const;

  /// What a host program must compute them from, for `programs.json`.
  struct Pointer {
    std::string parameter;  ///< If it is empty, the value is `(start + calls) % entries`.
    std::int64_t start = 0;
    std::int64_t entries = 1;

    bool operator==(const Pointer&) const = default;
  };
  [[nodiscard]] const std::vector<Pointer>& all() const { return pointers_; }

 private:
  void add(const Program& program, const Queue& view, const ProgramValue& pointer);

  std::vector<Pointer> pointers_{{}};
  std::map<std::string, tables::Word> indices_;  // By view.
};

}  // namespace tw::metalium
