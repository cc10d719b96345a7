#pragma once

#include <string>
#include <vector>

namespace tw {

/// The paths that one call of a command names. An empty one stands for a flag that was not given.
struct OwnFiles {
  std::vector<std::string> inputs;  ///< Files, or compiled folders.
  std::string target;
  std::vector<std::string> output_files;
  std::vector<std::string> output_folders;
};

/// Throws BadInput if writing an output would replace a file that the command reads, or another of
/// its outputs. Files are told apart by identity, so links and other spellings do not get past it.
void refuse_overwriting(const OwnFiles& files);

}  // namespace tw
