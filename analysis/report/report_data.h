#pragma once

#include <nlohmann/json_fwd.hpp>

#include "analysis/report/report.h"

namespace tw {

/// Every figure that the page shows of one netlist. The page only lays them out.
[[nodiscard]] nlohmann::json report_data(const ReportSubject& subject, const Monitor& monitor);

}  // namespace tw
