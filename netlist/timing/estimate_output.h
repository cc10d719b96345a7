#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "cost/epoch_time.h"
#include "netlist/timing/estimate.h"

namespace tw {

[[nodiscard]] nlohmann::ordered_json estimate_json(const Estimate& estimate);

/// A row for each epoch.
[[nodiscard]] std::string epoch_table(const Estimate& estimate);
/// The modelled throughput.
[[nodiscard]] std::string pace_line(const Throughput& pace);
/// Both of those.
[[nodiscard]] std::string estimate_table(const Estimate& estimate);

/// For each epoch of `netlist`, whose estimate this is: the parts of its time, and each op's.
[[nodiscard]] std::string op_table(const Estimate& estimate, const Netlist& netlist);
/// Adds the same to each epoch of an `estimate_json`, under `ops`.
void add_ops(nlohmann::ordered_json& json, const Estimate& estimate, const Netlist& netlist);

}  // namespace tw
