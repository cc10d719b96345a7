#pragma once

#include <vector>

#include "compiler/advice/advice.h"
#include "compiler/driver/compiled.h"

namespace tw {

/// The changes on the same board that may make `baseline` faster, each of one option. If it was
/// `rebalanced`, only those that `rebalance` can make.
[[nodiscard]] std::vector<ChangedOptions> options_to_try(const Compiled& baseline, bool rebalanced);

/// Of the built-in boards, those that most exceed that of `baseline` in arithmetic and in DRAM
/// bandwidth. The best of its own architecture are among them.
[[nodiscard]] std::vector<ChangedOptions> boards_to_try(const Compiled& baseline, bool rebalanced);

/// For the whole of the board `name`, under the runtime and the kernel times of `baseline` if that
/// board has them.
[[nodiscard]] TargetRequest request_on(const std::string& name, const Compiled& baseline);

/// `options` with `change` made.
[[nodiscard]] CompileOptions changed(CompileOptions options, const ChangedOptions& change,
                                     bool rebalanced);

}  // namespace tw
