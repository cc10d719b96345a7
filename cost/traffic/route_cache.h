#pragma once

#include <memory>

namespace tw {

/// Remembers tile maps by the structure of their edges, never by names, so that equal layers and
/// repeated trials cost one map. It serves one Target and one thread, and never changes an answer.
class RouteCache {
 public:
  RouteCache();
  RouteCache(const RouteCache&) = delete;
  RouteCache& operator=(const RouteCache&) = delete;
  RouteCache(RouteCache&& other) noexcept;
  RouteCache& operator=(RouteCache&& other) noexcept;
  ~RouteCache();

  struct Tables;
  [[nodiscard]] Tables& tables() { return *tables_; }

 private:
  std::unique_ptr<Tables> tables_;
};

}  // namespace tw
