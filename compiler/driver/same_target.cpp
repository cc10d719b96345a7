#include "compiler/driver/same_target.h"

#include <algorithm>
#include <iterator>

#include "compiler/choose_target.h"
#include "support/files.h"

namespace tw {

TargetRequest request_for(const Target& target, const std::string& path, TargetRequest asked) {
  asked.options = with_folder_choices(path, asked.options);
  if (!asked.spec.empty()) return asked;
  const std::string copy = join_path(path, kTargetFile);
  asked.spec = path_exists(copy) ? copy : target.name;
  const Target plain = load_target(asked.spec);
  asked.options.grid = target.grid;
  if (target.chips.size() < plain.chips.size())
    asked.options.chips = static_cast<int>(target.chips.size());
  if (const std::vector<int>& rows = target.chips.front().worker_ys;
      rows != plain.chips.front().worker_ys) {
    std::ranges::set_difference(target.noc.worker_ys, rows,
                                std::back_inserter(asked.options.harvested_rows.emplace()));
  }
  return asked;
}

}  // namespace tw
