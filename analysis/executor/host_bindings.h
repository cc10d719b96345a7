#pragma once

#include <cstdint>

#include "analysis/executor/supply.h"
#include "support/error.h"
#include "support/npz.h"

// Between a model's arrays and the queues that a package binds them to.

namespace tw::executor {

/// How many whole sets of a model's inputs the user gave.
struct Samples {
  std::int64_t count = 1;
  bool has_axis = false;  ///< They came along one more leading axis, so the outputs do too.
};

/// Throws BadInput, listing each of `needed` that is missing or has the wrong shape.
[[nodiscard]] Samples count_samples(std::span<const HostBinding> needed, const Arrays& inputs);

/// Those of `bindings` that have a queue.
[[nodiscard]] std::vector<HostBinding> with_queues(std::vector<HostBinding> bindings);

/// The entries that the copy of the model behind `binding` takes or gives.
[[nodiscard]] std::int64_t entries_for(const HostInterface& host, const HostBinding& binding,
                                       Samples samples);

/// The queue that `binding` names. Throws BadInput when there is none.
[[nodiscard]] const Queue& queue_of(const Netlist& netlist, const HostBinding& binding);

/// Adds a supply for the queue of every input binding. Throws BadInput.
void add_model_inputs(const Package& package, const Arrays& inputs, Samples samples,
                      Supplies& supplies, Problems& warnings);

/// One array of the binding's shape, as an entry of its queue.
[[nodiscard]] Supply supply_for(const Queue& queue, const HostBinding& input, const Array& array);

/// The inverse: the array from which an input's steps make the one entry in `entries`.
[[nodiscard]] Array array_behind(const Array& entries, const HostBinding& input);

/// What each sample sets the programs' parameters to. Throws BadInput for one out of range.
[[nodiscard]] std::vector<Parameters> parameters_of(const HostInterface& host, const Arrays& inputs,
                                                    Samples samples);

/// Which elements of an entry of its queue, row by row, the host keeps of an output.
[[nodiscard]] std::vector<bool> kept_elements(const Queue& queue, const HostBinding& binding);

/// The model's outputs, from the arrays of their queues. They hold floats, whatever their dtype.
[[nodiscard]] Arrays model_outputs(const HostInterface& host, const Arrays& queues,
                                   Samples samples);

/// Makes integers of the floats in `array`, if its dtype says so.
void convert_to_dtype(Array& array);

}  // namespace tw::executor
