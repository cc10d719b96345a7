#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/state_view.h"
#include "netlist/program.h"

namespace tw {

/// How one graph uses one queue.
struct QueueAccess {
  enum class Kind : std::uint8_t {
    read_input,     ///< A FIFO that the host fills.
    read_constant,  ///< A ram of one entry.
    read_fifo_constant,
    write_constant,
    read_spill,  ///< A FIFO that carries a microbatch from one epoch to later ones.
    write_spill,
    buffer,  ///< A FIFO that the graph both writes and reads.
    read_state,
    write_state,
  };
  std::string queue;
  Kind kind = Kind::read_input;
  bool prologue = false;
  int entries = 1;
  const StateView* view = nullptr;  ///< Of state.
};

struct GraphRun {
  std::string graph;
  bool once = false;  ///< Runs ahead of the loop over microbatches.
  std::vector<QueueAccess> accesses;
};

/// The program that runs each graph in turn on `$p_loop_count` microbatches. A queue between or
/// inside epochs is allocated only while it holds data, so that others can share its addresses.
[[nodiscard]] Program write_program(const std::vector<GraphRun>& runs, int microbatch);

}  // namespace tw
