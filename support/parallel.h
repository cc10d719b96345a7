#pragma once

#include <cstddef>
#include <functional>

namespace tw {

/// The number of threads that a request for `threads` gets; 0 asks for one per usable core.
[[nodiscard]] int thread_count(int threads);

/// Calls `body(index, worker)` for every index below `count`, with `worker` below
/// `thread_count(threads)`; worker 0 is the calling thread. If calls throw, the exception of the
/// lowest index is rethrown, so failures do not depend on timing.
void parallel_for(std::size_t count, int threads,
                  const std::function<void(std::size_t index, int worker)>& body);

}  // namespace tw
