#pragma once

#include "balancer/trial.h"

namespace tw {

/// A legal `trial` with larger pages on the ops whose pages are too many to keep the pace. A page
/// waits for its slowest reader, and on a shared link that one waits for another stream's burst. So
/// each page costs some time however small it is. A writer to memory gets its share of a channel or
/// of PCIe only if it has as much under way as the other writers.
[[nodiscard]] Trial with_sturdy_pages(Trial trial, const TrialContext& context);

}  // namespace tw
