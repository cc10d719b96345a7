#pragma once

#include "compiler/driver/driver.h"

namespace tw {

/// As `map_dataflow`, for any Dataflow. Where it keeps state, each sample must wait for the one
/// before, so it gets a microbatch of 1 and one chip. Throws BadInput if more were asked for.
[[nodiscard]] Compiled map_with_state(Dataflow dataflow, TargetRequest request,
                                      CompileOptions options, const Monitor& monitor = {},
                                      const Lowering& lowering = {});

struct NamedProgram {
  std::string name;
  Dataflow dataflow;
};

/// Maps programs onto one chip, as one netlist in which they share their stores and their `shared`
/// weights. A weight is blocked and placed to suit the first program that reads it. No other name
/// may be in two programs.
[[nodiscard]] Compiled map_programs(std::vector<NamedProgram> programs,
                                    const TargetRequest& request, const CompileOptions& options,
                                    const Monitor& monitor = {});

}  // namespace tw
