#pragma once

// The memory that a Buda runtime keeps for itself.

#include <cstddef>

#include "arch/target.h"

namespace tw {

/// A runtime holds the programs of this many epochs for each chip (backend, epoch_q.h).
inline constexpr int kHeldEpochs = 32;

/// The channel from which the backend loads a core's programs: in the nearest row of DRAM ports at
/// or above the core, the nearest port at or left of it.
[[nodiscard]] std::size_t home_channel(const DramSpec& dram, NocNode core);

/// `target` as it is under a runtime that allows `extra` bytes more for each stream program.
[[nodiscard]] Target with_larger_overlays(Target target, Bytes extra);

/// Where the part of a host channel that is open to queues ends.
[[nodiscard]] Bytes host_channel_end(const HostSpec& host, int channel);

}  // namespace tw
