#pragma once

#include <nlohmann/json_fwd.hpp>

#include "compiler/problems_json.h"
#include "support/error.h"

namespace tw {

/// Prints a command's one JSON value on standard output.
void print_json(const nlohmann::ordered_json& value);

/// Tells of a failure on standard error and, with `json`, also as `{"problems": [...]}`.
void print_failure(const Problems& problems, bool json);

void print_warnings(const Problems& problems, std::string_view label = "warning");

}  // namespace tw
