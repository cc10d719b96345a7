#include "cost/traffic/route_cache.h"

#include "cost/traffic/route_tables.h"

namespace tw {

RouteCache::RouteCache() : tables_(std::make_unique<Tables>()) {}
RouteCache::RouteCache(RouteCache&& other) noexcept = default;
RouteCache& RouteCache::operator=(RouteCache&& other) noexcept = default;
RouteCache::~RouteCache() = default;

}  // namespace tw
