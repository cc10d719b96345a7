#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "compiler/driver/compiled.h"

namespace tw {

inline constexpr std::string_view kChoicesFile = "choices.json";
inline constexpr int kChoicesFormatVersion = 1;

/// What every op got and what else it could have had, as `choices.json` holds it.
[[nodiscard]] nlohmann::ordered_json choices_json(const Compiled& compiled);

/// For each op that `name` means, in the netlist's spelling or the model's: what it got, what
/// limits it, and the next best candidates. Throws Refusal, with the nearest name, if there is
/// none.
[[nodiscard]] nlohmann::ordered_json explain(const Compiled& compiled, const std::string& name);
/// The same from the text of `choices.json`. Throws BadInput, naming `file`, if it is not that.
[[nodiscard]] nlohmann::ordered_json explain(std::string_view choices, const std::string& name,
                                             const std::string& file = "");

/// The result of `explain`, for people.
[[nodiscard]] std::string explanation_text(const nlohmann::ordered_json& explanation);

}  // namespace tw
