#pragma once

#include <string>

#include "ir/ops/sparse_encoding.h"
#include "netlist/package.h"

// A package on disk is three files: `netlist.yaml`, the constants in `tensors.npz`, and
// `package.yaml`, which ties those and the model's inputs and outputs to queues.

namespace tw {

inline constexpr int kPackageFormatVersion = 3;

/// Writes the three files into `folder`, which must exist. Queues that share a tensor store it
/// once.
void save_package(const Package& package, const std::string& folder);

/// `path` is a folder or a bare netlist. Throws BadInput.
[[nodiscard]] Package load_package(const std::string& path);
/// The same, for a caller that has already read the netlist.
[[nodiscard]] Package load_package(const std::string& path, Netlist netlist);

/// The bindings alone of the folder at `path`.
[[nodiscard]] HostInterface load_host(const std::string& path);

/// Tells the sparse matmuls of `netlist`, which was read from `path`, how much work their indices
/// hold. `load_package` does so too, but this reads no weights.
void load_sparse_loads(const std::string& path, Netlist& netlist);

/// The netlist's file: `path` itself unless that is a folder.
[[nodiscard]] std::string netlist_file_of(const std::string& path);

}  // namespace tw
