#include "backends/platform.h"

#include <fmt/core.h>

#include "backends/buda/buda.h"
#include "backends/metalium/metalium.h"

namespace tw {

Platform platform_of(Target target, std::optional<RuntimeKind> runtime) {
  const RuntimeKind kind =
      runtime.value_or(target.has_buda ? RuntimeKind::buda : RuntimeKind::metalium);
  if (kind == RuntimeKind::buda && target.has_buda)
    return {std::move(target), &buda::backend(), kind};
  if (kind == RuntimeKind::metalium && target.metalium)
    return {metalium::program_share(std::move(target)), &metalium::backend(), kind};
  throw BadInput(Problem{
      .rule = "bad-target",
      .subject = target.name,
      .message = fmt::format("the runtime {} does not run on this {}", word_of(kind), target.arch),
      .remedy = "Buda runs on Grayskull and Wormhole, and Metalium on Wormhole and Blackhole"});
}

Platform load_platform(std::string_view spec, const TargetOptions& options) {
  Platform platform = platform_of(load_target(spec, options), options.runtime);
  const auto refuse = [&](const std::string& share) {
    throw BadInput(
        Problem{.rule = "bad-target",
                .subject = platform.name,
                .message = fmt::format("a Metalium program gets at most {} of it", share)});
  };
  if (options.chips > std::ssize(platform.chips)) refuse("one chip");
  if (options.grid.value_or(platform.grid) != platform.grid) {
    const Extent most =
        load_platform(spec, {.harvested_rows = options.harvested_rows, .runtime = options.runtime})
            .grid;
    refuse(fmt::format("{}x{} cores", most.rows, most.cols));
  }
  return platform;
}

}  // namespace tw
