#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "ir/findings.h"
#include "netlist/program.h"

namespace tw {

/// Follows a program's variables and loops without running it, and reports their misuse. It knows
/// the values that the first pass through each loop sees, so whatever it rejects would happen.
class Variables {
 public:
  void declare(const Declare& declare, Findings& findings);
  void assign(const Assign& assign, Findings& findings);
  void enter(const Loop& loop, Findings& findings);
  void leave(Findings& findings);

  /// Nothing when the value depends on a parameter or on a loop that has ended.
  std::optional<std::int64_t> read(const ProgramValue& value, Findings& findings) const;
  [[nodiscard]] bool is_parameter(const ProgramValue& value) const;
  [[nodiscard]] std::size_t open_loops() const { return loops_.size(); }
  /// How often, at the least, an instruction here runs.
  [[nodiscard]] double repeats() const { return loops_.empty() ? 1 : loops_.back().repeats; }

 private:
  struct Variable {
    Declare::Scope scope = Declare::Scope::local;
    std::optional<std::int64_t> value;
  };
  struct OpenLoop {
    double repeats;
    std::set<std::string_view> assigned;
  };

  void check_constant(const Assign& assign, Findings& findings) const;

  std::map<std::string_view, Variable> variables_;
  std::vector<OpenLoop> loops_;
};

}  // namespace tw
