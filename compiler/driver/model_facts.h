#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "compiler/driver/compiled.h"
#include "ir/dataflow.h"

namespace tw {

/// What a Graph knows of its nodes, and their chip ops do not.
class ModelFacts {
 public:
  /// `lowered` is what became of `graph`.
  void add(const Graph& graph, const Dataflow& lowered);
  /// Fills in the notes and the profile of `compiled`, which has all else.
  void annotate(Compiled& compiled) const;

 private:
  struct Result {
    std::int64_t elements = 0;
    std::int64_t tiles = 0;
  };
  [[nodiscard]] std::string kind_of(const OpNote& note) const;
  void add_padding(Compiled& compiled) const;

  std::map<std::string, std::pair<int, std::string>> kinds_;  // By source, each with its rank.
  std::map<std::string, Result> results_;                     // By lowered op.
};

}  // namespace tw
