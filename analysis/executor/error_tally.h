#pragma once

#include <unordered_map>
#include <vector>

#include "analysis/executor/element_set.h"
#include "analysis/executor/op_error.h"
#include "analysis/executor/value.h"
#include "ir/text/write_values.h"
#include "netlist/netlist.h"

namespace tw::executor {

/// Adds up each op's errors, over every input that it runs.
class ErrorTally {
 public:
  struct Results {
    Value exact;
    Value alone;    ///< Rounded, from exact operands.
    Value rounded;  ///< Rounded, from rounded operands.
  };

  /// Without `counted`, every element counts.
  void add(const Op& op, std::vector<const Op*> producers, const Results& results,
           const ElementSet* counted);

  /// In the order that the ops first ran.
  [[nodiscard]] std::vector<OpError> errors() const;

 private:
  struct Sums {
    const Op* op = nullptr;
    std::vector<const Op*> producers;
    // Of squares.
    double exact = 0;
    double own = 0;
    double total = 0;
    float largest = 0;
    bool finite = true;
  };

  std::vector<Sums> sums_;
  std::unordered_map<const Op*, std::size_t> position_of_;
};

}  // namespace tw::executor
