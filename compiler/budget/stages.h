#pragma once

#include <functional>

#include "compiler/driver/compiled.h"
#include "support/monitor.h"

namespace tw::budget {

/// The compiler's stages for one model, at whatever precision the options have.
struct Stages {
  /// Leaves the tables in place.
  std::function<Dataflow(const CompileOptions&, const Monitor&)> lower;
  /// Replaces the tables that the options do not allow.
  std::function<Dataflow(Dataflow, const CompileOptions&)> finish;
  /// Both of those, and all that follows.
  std::function<Compiled(const CompileOptions&, const Monitor&)> map;
};

}  // namespace tw::budget
