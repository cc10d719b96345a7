#include "compiler/budget/summary.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace tw {

nlohmann::ordered_json budget_json(const SpentBudget& budget) {
  return {{"max_error", budget.max_error},
          {"error", budget.error},
          {"samples", budget.samples},
          {"samples_per_second_before", budget.samples_per_second_before},
          {"overrides", kOverridesFile}};
}

std::string budget_line(const Compiled& compiled) {
  if (!compiled.budget) return {};
  const SpentBudget& budget = *compiled.budget;
  return fmt::format(
      "error:    {:.3g} of the {:g} allowed, on {} sample{}, for {:.2f} times the speed; the "
      "choices are in {}\n",
      budget.error, budget.max_error, budget.samples, budget.samples == 1 ? "" : "s",
      compiled.quoted().samples_per_second / budget.samples_per_second_before, kOverridesFile);
}

}  // namespace tw
