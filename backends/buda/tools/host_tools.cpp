#include "backends/buda/tools/host_tools.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <utility>
#include <vector>

#include "backends/buda/tools/descriptors.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/temporary_folder.h"

namespace tw {
namespace {

namespace fs = std::filesystem;

struct Installation {
  fs::path root;
  std::optional<fs::path> net2pipe;
  std::optional<fs::path> pipegen2;
  std::optional<fs::path> blobgen2;
  std::optional<std::string> descriptor;
};

std::optional<fs::path> find_tool(const fs::path& root, const char* name) {
  for (const char* folder : {"build/bin", "bin", "."}) {
    fs::path path = root / folder / name;
    if (!is_folder(path) && access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

std::optional<std::string> find_descriptor(const fs::path& root, const Target& target) {
  for (const char* folder : {"soc_descriptors", "device"}) {
    std::vector<fs::path> files;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(root / folder, ignored)) {
      if (entry.path().extension() == ".yaml" && entry.is_regular_file(ignored))
        files.push_back(entry);
    }
    std::ranges::sort(files);
    for (const fs::path& file : files) {
      if (auto descriptor = harvested_descriptor(read_file(file), target)) return descriptor;
    }
  }
  return std::nullopt;
}

Installation find_installation(const std::string& folder, const Target& target) {
  std::error_code ignored;
  const fs::path root = fs::absolute(folder, ignored);
  Installation found{root, find_tool(root, "net2pipe"), find_tool(root, "pipegen2"),
                     find_tool(root, "blobgen2"), find_descriptor(root, target)};
  std::string missing;
  const auto need = [&](bool present, const std::string& what) {
    if (!present) missing += (missing.empty() ? "" : ", ") + what;
  };
  need(found.net2pipe.has_value(), "build/bin/net2pipe");
  need(found.pipegen2.has_value(), "build/bin/pipegen2");
  need(found.descriptor.has_value(),
       fmt::format("a descriptor of a whole {} chip under soc_descriptors/ or device/",
                   target.arch));
  if (missing.empty()) return found;
  throw BadInput(Problem{
      .rule = "backend-missing",
      .subject = folder,
      .message = fmt::format("{}; missing: {}",
                             is_folder(folder) ? "this is no built Buda backend" : "no such folder",
                             missing),
      .remedy = fmt::format("build github.com/tenstorrent/tt-budabackend with ARCH_NAME={} and "
                            "give its root, or leave --backend out",
                            target.arch)});
}

std::string without_colours(std::string line) {
  for (std::size_t start = 0; (start = line.find('\x1b', start)) != std::string::npos;) {
    line.erase(start, std::min(line.find('m', start), line.size() - 1) - start + 1);
  }
  return line;
}

/// The lines of a log from its first error on, or failing that its last ones.
std::string complaint_in(const fs::path& log) {
  constexpr std::size_t kMostLines = 6;
  constexpr std::size_t kLongestLine = 400;
  std::vector<std::string> lines;
  bool found_error = false;
  std::ifstream file(log);
  for (std::string line; std::getline(file, line);) {
    line = without_colours(line.substr(0, kLongestLine));
    if (line.empty() || std::ranges::find(lines, line) != lines.end()) continue;
    if (found_error && (lines.size() == kMostLines || line.starts_with("backtrace"))) break;
    if (!found_error && line.find("ERROR") != std::string::npos) {
      found_error = true;
      lines.clear();
    }
    if (lines.size() == kMostLines) lines.erase(lines.begin());
    lines.push_back(std::move(line));
  }
  std::string text;
  for (const std::string& line : lines) text += (text.empty() ? "" : "\n") + line;
  return text;
}

class ToolRun {
 public:
  ToolRun(Installation tools, const Target& target) : tools_(std::move(tools)), target_(target) {}

  BackendVerdict judge(const std::string& netlist_path) {
    const std::string soc = scratch_.path() / "soc.yaml";
    write_file(soc, *tools_.descriptor);
    std::vector<std::string> arguments{fs::absolute(netlist_path), scratch_.path(), "0", soc};
    if (!target_.links.empty()) {
      arguments.push_back(scratch_.path() / "cluster.yaml");
      write_file(arguments.back(), cluster_descriptor(target_));
    }
    if (auto refusal = run(*tools_.net2pipe, arguments)) return *refusal;

    for (int number = 0;; ++number) {
      const std::string epoch = std::to_string(number);
      const fs::path folder = scratch_.path() / ("temporal_epoch_" + epoch) / "overlay";
      if (!is_folder(folder)) break;
      const std::string blob = folder / "blob.yaml";
      auto refusal = run(*tools_.pipegen2, {folder / "pipegen.yaml", soc, blob, epoch, "0"});
      if (!refusal && tools_.blobgen2)
        refusal = run(*tools_.blobgen2, {blob, epoch, folder, soc, "0"});
      if (refusal) {
        refusal->message = fmt::format("in epoch {}: {}", epoch, refusal->message);
        return *refusal;
      }
    }
    return {true, tools_.blobgen2 ? "net2pipe, pipegen2, blobgen2" : "net2pipe, pipegen2", ""};
  }

 private:
  /// Nothing if the tool accepts.
  std::optional<BackendVerdict> run(const fs::path& tool,
                                    std::vector<std::string> arguments) const {
    const fs::path log = scratch_.path() / "tool.log";
    arguments.insert(arguments.begin(), tool);
    const ToolExit ending =
        run_command({std::move(arguments),
                     {"ARCH_NAME=" + target_.arch, "BUDA_HOME=" + tools_.root.string()},
                     scratch_.path(),
                     log});
    if (ending.status == 0 && ending.signal == 0) return std::nullopt;
    std::string message = complaint_in(log);
    if (ending.signal != 0 || message.empty()) {
      message +=
          fmt::format("{}it ended with {} {}", message.empty() ? "" : "\n",
                      ending.signal != 0 ? "signal" : "status", ending.signal + ending.status);
    }
    return BackendVerdict{false, tool.filename(), std::move(message)};
  }

  Installation tools_;
  const Target& target_;
  TemporaryFolder scratch_;
};

}  // namespace

BackendVerdict ask_backend(const std::string& backend_dir, const std::string& netlist_path,
                           const Target& target) {
  return ToolRun(find_installation(backend_dir, target), target).judge(netlist_path);
}

}  // namespace tw
