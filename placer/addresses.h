#pragma once

#include "arch/target.h"
#include "placer/queue_buffers.h"
#include "support/error.h"

namespace tw {

/// Some buffer found no address. It has a problem for each memory that is too small.
class OutOfMemory : public Refusal {
  using Refusal::Refusal;
};

/// The bytes of a DRAM channel that are open to buffers which no other chip reaches.
[[nodiscard]] Bytes bank_room(const Target& target, int bank);

/// Gives each buffer the lowest address of its channel at which it meets no reserved range and no
/// buffer that is live at the same time. A buffer whose channel is full moves to another. Throws
/// OutOfMemory.
void assign_addresses(QueueBuffers& buffers, const Target& target);

/// True when every buffer of `netlist` would find an address.
[[nodiscard]] bool fits_memory(Netlist netlist, const Target& target);

}  // namespace tw
