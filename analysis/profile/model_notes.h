#pragma once

#include <map>
#include <string>

namespace tw {

/// What the compiler knew of the model behind a netlist. Any of it may be left out.
struct ModelNotes {
  struct Op {
    std::string source;  ///< The model's node that it is the whole or a part of.
    std::string kind;    ///< What that node is: `softmax`, `conv`.
  };
  std::map<std::string, Op> ops;
  /// By queue, the share of its elements that are padding or, in a constant, any other zeros.
  std::map<std::string, double> padding;
};

}  // namespace tw
