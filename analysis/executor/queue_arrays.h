#pragma once

#include <vector>

#include "analysis/executor/supply.h"
#include "analysis/executor/value.h"
#include "support/error.h"
#include "support/npz.h"

// Queues as arrays of `[entries, t, rows, columns]`. A raw queue's array is uint32, and its words
// fill one tile after another, as Tenstorrent's runtime takes them.

namespace tw::executor {

/// `[t, rows, columns]` of one entry, in elements.
[[nodiscard]] Dims entry_dims(const Queue& queue);

/// The queues that an op writes and no op reads or, failing any, the rams that ops update.
[[nodiscard]] std::vector<const Queue*> output_queues(const Netlist& netlist);
/// The queues that an op reads and only the host can fill.
[[nodiscard]] std::vector<const Queue*> input_queues(const Netlist& netlist);

/// Adds the arrays, which must outlive `supplies`, under the queues that they name. Throws BadInput
/// for every wrong shape and every input queue that is left without a supply.
void add_queue_arrays(const Netlist& netlist, const Arrays& arrays, Supplies& supplies);

/// An array for `queue` with room for `entries`, and none yet. Throws Refusal if that is too large.
[[nodiscard]] Array empty_array(const Queue& queue, std::int64_t entries);
void append_entry(Array& array, const Queue& queue, const Value& entry);

/// A problem with the arrays that the user gave.
[[nodiscard]] Problem input_problem(std::string name, std::string message, std::string remedy = {});
/// The problem that none of `arrays` is called `name`.
[[nodiscard]] Problem missing_input(const std::string& name, const std::string& expected,
                                    const Arrays& arrays);

}  // namespace tw::executor
