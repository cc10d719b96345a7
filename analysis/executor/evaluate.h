#pragma once

#include <functional>
#include <span>
#include <vector>

#include "analysis/executor/influence.h"
#include "analysis/executor/op_error.h"
#include "analysis/executor/trace.h"
#include "analysis/executor/value.h"
#include "arch/numerics.h"

namespace tw::executor {

struct Evaluation {
  bool exact = false;
  bool measure_errors = false;  ///< Takes about three times as long.
  Workers workers;
  const Influence* counted = nullptr;  ///< The elements whose errors count; without it, all.
  InfluenceFinder* finder = nullptr;   ///< Is shown each op's exact result.
  Numerics numerics;
};

/// The inputs that must be computed before `id`: all but a table that is looked into where it lies.
[[nodiscard]] std::span<const ValueId> needs_of(const Trace& trace, ValueId id);

/// Follows one recipe. `value_of` gives each of its needs.
[[nodiscard]] Value follow(const Trace& trace, ValueId id, const Evaluation& how,
                           const std::function<Value(ValueId)>& value_of);

/// Computes the values in `wanted`, in order, and hands each to `deliver` with its position there.
/// It follows only the recipes that they need, and drops each tensor after its last use. Returns
/// the errors of the ops in the order that they first ran, if asked for.
std::vector<OpError> evaluate(const Trace& trace, std::span<const ValueId> wanted,
                              const Evaluation& how,
                              const std::function<void(std::size_t, const Value&)>& deliver);

}  // namespace tw::executor
