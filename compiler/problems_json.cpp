#include "compiler/problems_json.h"

#include <nlohmann/json.hpp>

namespace tw {

nlohmann::ordered_json problems_json(const Problems& problems) {
  auto list = nlohmann::ordered_json::array();
  for (const Problem& problem : problems) {
    list.push_back({{"file", problem.file},
                    {"line", problem.line},
                    {"rule", problem.rule},
                    {"subject", problem.subject},
                    {"message", problem.subject.empty() ? problem.message
                                                        : problem.subject + ": " + problem.message},
                    {"remedy", problem.remedy}});
  }
  return list;
}

}  // namespace tw
