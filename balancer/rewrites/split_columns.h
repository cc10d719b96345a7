#pragma once

#include <optional>
#include <set>
#include <string>

#include "arch/target.h"
#include "ir/dataflow.h"

namespace tw {

/// Cuts by columns each matmul that one rectangle of cores cannot serve: its weights do not fit
/// that many L1s, or it has so few rows that it would hold up a chip left mostly idle. A splice
/// joins the pieces. Nothing when there is no such op outside `kept`.
[[nodiscard]] std::optional<Dataflow> with_columns_split(const Dataflow& dataflow,
                                                         const Target& target, int microbatch,
                                                         const std::set<std::string>& kept);

}  // namespace tw
