#pragma once

#include <optional>
#include <string>

#include "arch/target.h"
#include "backends/buda/runtime_needs.h"
#include "backends/buda/tools/host_tools.h"
#include "ir/ops/sparse_encoding.h"
#include "netlist/netlist.h"
#include "support/error.h"
#include "support/monitor.h"

namespace tw {

/// The rules that `netlist` breaks, with the first deadlock between its ops. Problems carry lines
/// but no file.
[[nodiscard]] Problems all_problems(const Netlist& netlist, const Platform& target,
                                    const Monitor& monitor = {});

struct CheckOptions {
  std::string target;  ///< Empty for the netlist's own, as in `open_netlist`.
  TargetOptions target_options;
  std::string backend;  ///< A built Buda backend whose tools also judge the file; or empty.
};

struct CheckedFile {
  std::string file;
  std::string target;  ///< Empty when the file did not get as far as having one.
  bool readable = true;
  Problems problems;
  Problems warnings;
  Problems notes;
  std::optional<RuntimeSetup> runtime;  ///< Of a netlist whose routes are defined.
  std::optional<BackendVerdict> backend;
};

/// Checks a netlist or a compiled folder. A file that cannot be read is a result, not a failure.
[[nodiscard]] CheckedFile check_file(const std::string& path, const CheckOptions& options,
                                     const Monitor& monitor = {});

}  // namespace tw
