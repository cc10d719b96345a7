#include <nlohmann/json.hpp>

#include "analysis/executor/run.h"

namespace tw {

nlohmann::ordered_json run_json(const RunResult& result) {
  nlohmann::ordered_json json{{"outputs", nlohmann::ordered_json::array()}};
  for (const auto& [name, array] : result.outputs) {
    json["outputs"].push_back({{"name", name}, {"shape", array.shape}, {"dtype", array.dtype}});
  }
  for (const OpError& error : result.errors) {
    json["errors"].push_back({{"op", error.op},
                              {"format", name_of(error.format)},
                              {"fidelity", name_of(error.fidelity)},
                              {"own", error.own},
                              {"total", error.total}});
  }
  return json;
}

}  // namespace tw
