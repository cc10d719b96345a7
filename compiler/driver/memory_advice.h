#pragma once

#include <functional>
#include <optional>
#include <string>

#include "balancer/balance.h"
#include "compiler/driver/options.h"
#include "support/monitor.h"

// What to do about a mapping whose queues outgrow memory. A search takes seconds, so each change is
// first tried on the schedule in hand, which only has to be emitted and given addresses.

namespace tw {

/// The largest power of two below the microbatch of `balanced` at which its queues fit; else 1.
[[nodiscard]] int smaller_microbatch(const Balanced& balanced, const Platform& target,
                                     const Monitor& monitor);

/// Lowers, maps and places the model again, and says whether it then fits.
using FitsWith = std::function<bool(const Precision& precision, int microbatch)>;

/// For a model that does not fit even as `at_one`, its mapping at a microbatch of 1: names the
/// widest format for which `fits_with` holds, or says that there is none.
[[nodiscard]] std::string format_advice(const Balanced& at_one, const Platform& target,
                                        const CompileOptions& asked, const FitsWith& fits_with,
                                        const Monitor& monitor);

}  // namespace tw
