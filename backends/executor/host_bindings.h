#pragma once

#include <cstdint>

#include "backends/executor/supply.h"
#include "support/npz.h"

// Between a model's arrays and the queues that a package binds them to.

namespace tw::executor {

/// How many whole sets of a model's inputs the user gave.
struct Samples {
  std::int64_t count = 1;
  bool has_axis = false;  ///< They came along one more leading axis, so the outputs do too.
};

/// Throws BadInput, listing every input that is missing or has the wrong shape.
[[nodiscard]] Samples count_samples(const HostInterface& host, const Arrays& inputs);

/// The entries that the copy of the model behind `binding` takes or gives.
[[nodiscard]] std::int64_t entries_for(const HostInterface& host, const HostBinding& binding,
                                       Samples samples);

/// The queue that `binding` names. Throws BadInput when there is none.
[[nodiscard]] const Queue& queue_of(const Netlist& netlist, const HostBinding& binding);

/// Adds a supply for the queue of every input binding. Throws BadInput.
void add_model_inputs(const Package& package, const Arrays& inputs, Samples samples,
                      Supplies& supplies);

/// The model's outputs, from the arrays of their queues.
[[nodiscard]] Arrays model_outputs(const HostInterface& host, const Arrays& queues,
                                   Samples samples);

}  // namespace tw::executor
