#include "compiler/driver/save.h"

#include <nlohmann/json.hpp>

#include "compiler/choose_target.h"
#include "compiler/driver/explain.h"
#include "compiler/driver/plan.h"
#include "netlist/io/package_files.h"
#include "support/files.h"

namespace tw {

void save(const Compiled& compiled, StagedFolder& folder, const Monitor& monitor) {
  const auto write = [&](std::string_view name, const std::string& text) {
    monitor.poll();
    write_file(join_path(folder.path(), name), text);
  };
  save_package(compiled.package, folder.path());
  write(kPlanFile,
        plan_json(compiled).dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
  write(kChoicesFile, choices_text(compiled));
  if (!compiled.target_text.empty()) write(kTargetFile, compiled.target_text);
  monitor.poll();
  folder.commit();
}

}  // namespace tw
