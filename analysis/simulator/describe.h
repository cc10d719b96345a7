#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "analysis/simulator/simulation.h"

namespace tw {

[[nodiscard]] std::string_view name_of(Activity activity);

/// The change to the netlist, as an instruction.
[[nodiscard]] std::string describe(const Cure& cure);
/// The ring and its cures, for a terminal.
[[nodiscard]] std::string describe(const Deadlock& deadlock);
/// A table of the epochs and the throughput, or the deadlock. `with_ops` adds a row for each op.
[[nodiscard]] std::string describe(const Simulation& simulation, bool with_ops);

[[nodiscard]] nlohmann::ordered_json simulation_json(const Simulation& simulation);

/// Says how many epochs were extended without having settled. Empty if none was.
[[nodiscard]] std::string cut_short_note(const Simulation& simulation);

}  // namespace tw
