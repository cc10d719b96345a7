#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compiler/graph/graph.h"
#include "ir/host_interface.h"

namespace tw {

/// A model in two parts. The host's runs first, and gives the chip's some further inputs.
struct HostSplit {
  Graph chip;
  /// Reads the model's inputs. Each output is an input of `chip`, or an output of the model. Null
  /// if the host has nothing to compute.
  std::shared_ptr<const Graph> host;
  std::vector<std::string> output_names;  ///< Of the model, in its order.
  /// The host makes every output, so `chip` only copies a zero that nobody reads.
  bool chip_is_idle = false;
};

/// Leaves to the host the index, mask and position arithmetic that the chip would round. That
/// depends only on integer inputs and constants, and is never a matmul, convolution, norm or
/// softmax.
[[nodiscard]] HostSplit split_off_host_ops(const Graph& graph);

/// `chip`, which binds the arrays of `split.chip`, as the interface of the whole model.
[[nodiscard]] HostInterface with_computed_arrays(HostInterface chip, const HostSplit& split);

/// The model's nodes that `host` computes, each once. Those that only reshape are left out.
[[nodiscard]] std::vector<std::string> names_of_host_ops(const Graph& host);

}  // namespace tw
