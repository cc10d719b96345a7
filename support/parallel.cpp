#include "support/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace tw {

int thread_count(int threads) {
  if (threads > 0) return threads;
  // The affinity mask, unlike hardware_concurrency, respects taskset and container CPU sets.
  cpu_set_t usable;
  if (sched_getaffinity(0, sizeof usable, &usable) == 0) return std::max(1, CPU_COUNT(&usable));
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

void parallel_for(std::size_t count, int threads,
                  const std::function<void(std::size_t, int)>& body) {
  std::atomic<std::size_t> next = 0;
  std::mutex failure_lock;
  std::exception_ptr failure;
  std::size_t failed_index = count;

  const auto work = [&](int worker) {
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        body(index, worker);
      } catch (...) {
        next = count;
        const std::scoped_lock lock(failure_lock);
        if (index < failed_index) {
          failed_index = index;
          failure = std::current_exception();
        }
      }
    }
  };

  {
    const auto workers = std::min(count, static_cast<std::size_t>(thread_count(threads)));
    std::vector<std::jthread> pool;
    for (std::size_t worker = 1; worker < workers; ++worker) {
      pool.emplace_back(work, static_cast<int>(worker));
    }
    work(0);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace tw
