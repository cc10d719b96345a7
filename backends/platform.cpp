#include "backends/platform.h"

#include "backends/buda/buda.h"

namespace tw {

Platform platform_of(Target target) { return {std::move(target), &buda::backend()}; }

}  // namespace tw
