#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "arch/target.h"
#include "cost/runtime.h"
#include "netlist/netlist.h"

namespace tw {

// A compiled folder remembers its target under "target" in its plan, and keeps a copy of a target
// that came from a file.
inline constexpr std::string_view kPlanFile = "plan.json";
inline constexpr std::string_view kTargetFile = "target.yaml";
inline constexpr int kPlanFormatVersion = 1;

/// `asked`, with the kernel times and the runtime that the folder at `path` was compiled with,
/// where the user left those open. They hold on whatever target.
[[nodiscard]] TargetOptions with_folder_choices(const std::string& path, TargetOptions asked);

/// The target for `netlist`, which was read from `path`: `name` if that is given, else the one that
/// a folder remembers, else as many whole chips as the netlist uses, of the first architecture that
/// it names and we know. `options` apply to any of them. Throws BadInput or Refusal.
[[nodiscard]] Platform choose_target(const std::string& path, const Netlist& netlist,
                                     const std::string& name, TargetOptions options);

}  // namespace tw
