#pragma once

#include <optional>

#include "balancer/trial.h"

namespace tw {

struct Pins;

/// Makes the epoch of a legal trial safe from deadlock, and as near to full pace as is worth its
/// cost: it grows buffers in spare L1, then adds NOPs on spare cores, then queues. Buffers that the
/// plan already has are kept or outranked. Nothing when no legal way is found.
///
/// Reading a queue takes L1. Given `pins`, a matmul whose `u_kt` is not among them may have it
/// lowered to make that room. Once `context.earlier` says how the queues that it reads
/// are blocked, the L1 that is still left goes to `with_prefetch`.
[[nodiscard]] std::optional<Trial> buffer_epoch(Trial unbuffered, const TrialContext& context,
                                                const Pins* pins = nullptr);

/// `trial` tried again with shared NOPs behind each op whose cores fork to more streams than they
/// can. Where no op does, or the trial was not measured, it comes back as it is.
[[nodiscard]] Trial with_fan_out_trees(Trial trial, const TrialContext& context);

}  // namespace tw
