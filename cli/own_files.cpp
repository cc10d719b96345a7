#include "cli/own_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <system_error>
#include <utility>

#include "compiler/choose_target.h"
#include "compiler/driver/save.h"
#include "support/error.h"
#include "support/files.h"
#include "support/staged_folder.h"

namespace tw {
namespace {

namespace fs = std::filesystem;

/// As a writer takes it: `missing/../out` is `out`, though the system would find no such path.
std::string resolved(const std::string& path) {
  std::error_code error;
  const fs::path whole = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : whole.string();
}

/// A device or a pipe loses nothing by being written.
bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code error;
  return fs::is_regular_file(a, error) && fs::equivalent(a, b, error);
}

bool is_same_output(const std::string& a, const std::string& b) {
  return path_exists(a) ? is_same_file(a, resolved(b)) : resolved(a) == resolved(b);
}

/// The names in a compiled folder that are tilewright's. Any other file there is the user's, and
/// outlives the folder's replacement.
std::set<std::string> own_names_in(const std::string& folder) {
  std::set<std::string> names(kSavedFiles.begin(), kSavedFiles.end());
  for (std::string& name : written_into(folder)) names.insert(std::move(name));
  return names;
}

std::vector<std::string> files_read(const std::vector<std::string>& inputs) {
  std::vector<std::string> files;
  for (const std::string& input : inputs) {
    if (!is_folder(input)) {
      files.push_back(input);
      continue;
    }
    for (const std::string& name : own_names_in(input)) {
      if (name != kReportFile) files.push_back(join_path(input, name));
    }
  }
  return files;
}

[[noreturn]] void refuse(const std::string& output, std::string message) {
  throw BadInput(Problem{.rule = "output-in-the-way",
                         .message = std::move(message),
                         .remedy = "name another output",
                         .file = output});
}

void keep(const std::string& input, const std::string& replaced, const std::string& output) {
  if (!is_same_file(input, resolved(replaced))) return;
  refuse(output, fmt::format("writing it would replace {}, an input of this command", input));
}

}  // namespace

void refuse_overwriting(const OwnFiles& files) {
  std::vector<std::string> outputs = files.output_files;
  std::erase(outputs, "");
  std::vector<std::string> folders = files.output_folders;
  std::erase(folders, "");
  if (outputs.empty() && folders.empty()) return;
  const std::vector<std::string> inputs = files_read(files.inputs);
  const std::string target = is_builtin_target(files.target) ? "" : files.target;

  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    for (const std::string& input : inputs) keep(input, *output, *output);
    keep(target, *output, *output);
    if (std::any_of(outputs.begin(), output,
                    [&](const std::string& other) { return is_same_output(other, *output); }))
      refuse(*output, "two outputs of this command name this file");
  }
  for (const std::string& output : folders) {
    const std::string folder = resolved(output);
    if (std::ranges::count(folders, folder, resolved) > 1)
      refuse(output, "two outputs of this command name this folder");
    for (const std::string& name : own_names_in(folder)) {
      const std::string replaced = join_path(folder, name);
      for (const std::string& input : inputs) keep(input, replaced, output);
      // The first folder gets a copy of the target under this name, so nothing is lost.
      if (name != kTargetFile || output != folders.front()) keep(target, replaced, output);
    }
  }
}

}  // namespace tw
