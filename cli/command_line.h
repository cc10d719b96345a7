#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/command.h"

namespace tw {

/// Runs `tilewright` on `arguments`, which leave out the program's name, and returns the exit
/// code. It never throws.
[[nodiscard]] int run_command_line(const std::vector<std::string>& arguments,
                                   const ModelImporter& importer = {},
                                   const std::string& python = "python3");

}  // namespace tw
