#include "netlist/io/package_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <set>
#include <utility>

#include "ir/text/bindings_text.h"
#include "netlist/io/reader.h"
#include "netlist/io/writer.h"
#include "support/files.h"
#include "support/npy.h"
#include "support/npz.h"
#include "support/yaml.h"

namespace tw {
namespace {

constexpr const char* kNetlistFile = "netlist.yaml";
constexpr const char* kManifestFile = "package.yaml";
constexpr const char* kTensorsFile = "tensors.npz";

/// Version 1 has no key for what the host computes, and version 2 none for state. A reader of
/// either can take any other package.
int least_version(const HostInterface& host) {
  if (!host.state.empty()) return 3;
  const auto computes = [](const HostBinding& binding) {
    return binding.computed || binding.saturation || binding.restoration;
  };
  return std::ranges::any_of(host.inputs, computes) || std::ranges::any_of(host.outputs, computes)
             ? 2
             : 1;
}

/// Returns the manifest's lines that say which array each queue takes.
std::string save_constants(const Package& package, const std::string& path) {
  std::set<std::string_view> raw_queues;
  for (const Queue& queue : package.netlist.queues) {
    if (is_raw(queue.format)) raw_queues.insert(queue.name);
  }
  NpzWriter writer(path);
  std::map<const Tensor*, std::string> array_of;
  std::string text;
  for (const auto& [queue, tensor] : package.constants) {
    const auto [array, is_new] = array_of.emplace(tensor.get(), queue);
    text += fmt::format("  - [{}, {}]\n", yaml::scalar(queue), yaml::scalar(array->second));
    if (!is_new) continue;
    const Dims shape{tensor->shape.t, tensor->rows(), tensor->cols()};
    if (raw_queues.contains(queue)) {
      Array::Integers words(tensor->values.size());
      std::ranges::transform(tensor->values, words.begin(),
                             [](float word) { return std::bit_cast<std::uint32_t>(word); });
      writer.add(queue, {shape, "uint32", std::move(words)});
    } else {
      writer.add(queue, shape, tensor->values);
    }
  }
  writer.commit();
  return text;
}

yaml::Document read_manifest(const std::string& folder) {
  yaml::Document manifest = yaml::read_document(path_inside(folder, kManifestFile));
  const yaml::Node& version = manifest.root().at("format_version");
  if (version.as_int(1) > kPackageFormatVersion) {
    version.fail(fmt::format("this folder has format version {}; this tilewright reads up to {}",
                             version.as_int(), kPackageFormatVersion),
                 "upgrade tilewright, or compile the model again");
  }
  manifest.root().allow_keys(
      {"format_version", "tensors", "inputs", "outputs", "state", "constants"});
  return manifest;
}

std::shared_ptr<const Tensor> tensor_of(Array array, const yaml::Node& named_by) {
  const Dims& shape = array.shape;
  if (shape.size() != 3 || element_count(shape) < 1 || shape[1] % kTileSide != 0 ||
      shape[2] % kTileSide != 0) {
    named_by.fail(fmt::format("array {} has shape {}, not (t, rows, columns) in whole tiles",
                              named_by.as_string(), shape_text(shape)));
  }
  Tensor tensor{{static_cast<int>(shape[0]), static_cast<int>(shape[1] / kTileSide),
                 static_cast<int>(shape[2] / kTileSide)}};
  if (array.dtype == "uint32") {
    for (const std::int64_t word : std::get<Array::Integers>(array.values)) {
      tensor.values.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(word)));
    }
  } else if (auto* floats = std::get_if<Array::Floats>(&array.values)) {
    tensor.values = std::move(*floats);
  } else {
    tensor.values = array.floats();
  }
  return std::make_shared<const Tensor>(std::move(tensor));
}

/// Loads the constants of the queues that `wanted` accepts.
Constants load_constants(const std::string& folder, const yaml::Node& manifest,
                         const ArrayFilter& wanted) {
  Constants constants;
  std::vector<std::span<const yaml::Node>> pairs;
  std::map<std::string, std::shared_ptr<const Tensor>> tensors;
  for (const yaml::Node& item : manifest.at("constants").items()) {
    if (!wanted(item.items(2)[0].as_string())) continue;
    pairs.push_back(item.items());
    tensors.try_emplace(pairs.back()[1].as_string());
  }
  if (pairs.empty()) return {};
  const std::string file = path_inside(folder, manifest.at("tensors").as_string());
  Arrays arrays = read_npz(file, [&](const std::string& name) { return tensors.contains(name); });
  for (const std::span<const yaml::Node> pair : pairs) {
    const std::string& name = pair[1].as_string();
    if (!arrays.contains(name)) pair[1].fail(fmt::format("{} has no array {}", file, name));
    if (!tensors[name]) tensors[name] = tensor_of(std::move(arrays[name]), pair[1]);
    constants[pair[0].as_string()] = tensors[name];
  }
  return constants;
}

void add_sparse_loads(Netlist& netlist, const Constants& constants) {
  for (OpGraph& graph : netlist.graphs) {
    for (Op& op : graph.ops) {
      auto* sparse = op.kind.as<chip::SparseMatmul>();
      if (sparse == nullptr || op.operands.size() < 3 || !constants.contains(op.operands[2].name))
        continue;
      if (auto load = slowest_core_of(op, *constants.at(op.operands[2].name)))
        sparse->load = std::make_shared<SparseLoad>(std::move(*load));
    }
  }
}

HostInterface host_in(const yaml::Node& manifest) {
  HostInterface host{read_bindings(manifest.at("inputs")), read_bindings(manifest.at("outputs"))};
  if (const yaml::Node* state = manifest.find("state")) host.state = read_bindings(*state);
  return host;
}

bool has_manifest(const std::string& path) {
  return is_folder(path) && path_exists(join_path(path, kManifestFile));
}

}  // namespace

void save_package(const Package& package, const std::string& folder) {
  write_file(join_path(folder, kNetlistFile), to_yaml(package.netlist));
  const std::string constants = save_constants(package, join_path(folder, kTensorsFile));
  const std::string state =
      package.host.state.empty() ? "" : "state:\n" + bindings_text(package.host.state);
  write_file(
      join_path(folder, kManifestFile),
      fmt::format("format_version: {}\ntensors: {}\ninputs:\n{}outputs:\n{}{}"
                  "constants:  # [queue, array]\n{}",
                  least_version(package.host), kTensorsFile, bindings_text(package.host.inputs),
                  bindings_text(package.host.outputs), state, constants));
}

Package load_package(const std::string& path) {
  return load_package(path, read_netlist(netlist_file_of(path)));
}

Package load_package(const std::string& path, Netlist netlist) {
  Package package{.netlist = std::move(netlist)};
  if (!has_manifest(path)) return package;
  const yaml::Document manifest = read_manifest(path);
  package.host = host_in(manifest.root());
  package.constants =
      load_constants(path, manifest.root(), [](const std::string&) { return true; });
  add_sparse_loads(package.netlist, package.constants);
  return package;
}

HostInterface load_host(const std::string& path) {
  if (!has_manifest(path)) return {};
  const yaml::Document manifest = read_manifest(path);
  return host_in(manifest.root());
}

void load_sparse_loads(const std::string& path, Netlist& netlist) {
  if (!has_manifest(path)) return;
  const yaml::Document manifest = read_manifest(path);
  std::set<std::string> raw_queues;
  for (const Queue& queue : netlist.queues) {
    if (is_raw(queue.format)) raw_queues.insert(queue.name);
  }
  add_sparse_loads(netlist, load_constants(path, manifest.root(), [&](const std::string& queue) {
                     return raw_queues.contains(queue);
                   }));
}

std::string netlist_file_of(const std::string& path) {
  return is_folder(path) ? join_path(path, kNetlistFile) : path;
}

}  // namespace tw
