#pragma once

#include <memory>
#include <string>

#include "analysis/executor/run.h"
#include "netlist/package.h"

namespace tw {

struct Graph;

/// Graph JSON, in a compiled folder whose bindings name computed arrays.
inline constexpr const char* kHostOpsFile = "host.json";

/// A package, and the ops with which the host makes its computed arrays.
struct Model {
  Package package;
  std::shared_ptr<const Graph> host_ops;  ///< Null if there are none.
};

/// `load_package`, and the host's ops of that folder. Throws BadInput.
[[nodiscard]] Model load_model(const std::string& path, Netlist netlist);

/// `model` with that program alone, and the host's ops for it. Throws BadInput.
[[nodiscard]] Model with_only_program(Model model, const std::string& name);

/// `inputs` and the arrays that the host's ops make of them: all that the package reads.
[[nodiscard]] Arrays with_computed_inputs(const Model& model, Arrays inputs);

/// Computes the host's ops, then runs the package as `run` does.
[[nodiscard]] RunResult run_model(const Model& model, const Arrays& inputs,
                                  const RunOptions& options = {});

}  // namespace tw
