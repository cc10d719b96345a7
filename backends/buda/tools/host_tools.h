#pragma once

#include <string>

#include "arch/target.h"

namespace tw {

struct BackendVerdict {
  bool accepted = false;
  std::string stage;    ///< The tool that refused, or all that ran.
  std::string message;  ///< The tool's own words.
};

/// Runs a built Buda backend's net2pipe, pipegen2 and, if it has one, blobgen2 on a netlist file.
/// They need no card. Throws BadInput, saying what is missing, if `backend_dir` is no such backend.
[[nodiscard]] BackendVerdict ask_backend(const std::string& backend_dir,
                                         const std::string& netlist_path, const Target& target);

}  // namespace tw
