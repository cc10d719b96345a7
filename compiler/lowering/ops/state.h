#pragma once

#include <span>

#include "compiler/graph/graph.h"
#include "compiler/lowering/value.h"

namespace tw::lowering {

/// The value that the call before has left in the store of `node`, which is a State.
[[nodiscard]] Value previous_state(Builder& builder, const GraphNode& node, bool is_image);

/// Leaves `value` for the next call. `previous` is what previous_state gave for `node`.
void write_state(Builder& builder, const GraphNode& node, const Value& previous,
                 const Value& value);

/// Writes a block of the cache that `node` is, and gives the whole. `parameter` chooses the block.
[[nodiscard]] Value cache(Builder& builder, const GraphNode& node, std::span<const Value> operands,
                          const std::string& parameter);

/// `tensor`, made by an op that writes no other output and whose result needs no TM.
[[nodiscard]] Tiled with_own_writer(Builder& builder, const Tiled& tensor);

}  // namespace tw::lowering
