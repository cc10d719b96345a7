#include "ir/text/bindings_text.h"

#include <algorithm>

#include "ir/text/write_values.h"
#include "support/array.h"
#include "support/npy.h"

namespace tw {
namespace {

constexpr int kMaxCopies = 4096;

Dims read_dims(const yaml::Node& node) {
  Dims dims;
  for (const yaml::Node& item : node.items()) dims.push_back(item.as_int64(0, kMaxArrayElements));
  return dims;
}

HostStep read_host_step(const yaml::Node& node) {
  if (node.entries().size() != 1) node.fail_expecting("one step, such as {reshape: [1, 4, 8]}");
  const yaml::Node& step = node.entries().front();
  constexpr auto kStepNames = words_of(HostStep::Kind{});
  const auto* name = std::ranges::find(kStepNames, step.key());
  if (name == kStepNames.end()) throw BadInput(step.unknown_key(kStepNames));
  return {static_cast<HostStep::Kind>(name - kStepNames.begin()), read_dims(step)};
}

float read_float(const yaml::Node& node) { return static_cast<float>(node.as_double()); }

}  // namespace

std::string bindings_text(const std::vector<HostBinding>& bindings) {
  std::string text;
  for (const HostBinding& binding : bindings) {
    std::string steps;
    for (const HostStep& step : binding.steps) {
      steps += fmt::format("{}{{{}: {}}}", steps.empty() ? "" : ", ", word_of(step.kind),
                           text_of(step.dims));
    }
    text += fmt::format(
        "  - name: {}\n    shape: {}\n    dtype: {}\n    queue: {}\n    steps: [{}]\n"
        "    extent: {}\n",
        yaml::scalar(binding.name), text_of(binding.shape), binding.dtype,
        yaml::scalar(binding.queue), steps, text_of(binding.extent));
    if (binding.table_rows > 0) text += fmt::format("    table_rows: {}\n", binding.table_rows);
    if (binding.copy > 0) text += fmt::format("    copy: {}\n", binding.copy);
    if (!binding.program.empty())
      text += fmt::format("    program: {}\n", yaml::scalar(binding.program));
    if (binding.computed) text += "    computed: true\n";
    if (const auto& rule = binding.saturation)
      text += fmt::format("    saturate: {:.8e}\n", rule->limit);
    if (const auto& rule = binding.restoration)
      text += fmt::format("    restore: [{:.8e}, {:.8e}]\n", rule->limit, rule->factor);
  }
  return text;
}

std::vector<HostBinding> read_bindings(const yaml::Node& list) {
  std::vector<HostBinding> bindings;
  for (const yaml::Node& node : list.items()) {
    node.allow_keys({"name", "shape", "dtype", "queue", "steps", "extent", "table_rows", "copy",
                     "computed", "saturate", "restore", "program"});
    HostBinding binding{.name = node.at("name").as_string(),
                        .shape = read_dims(node.at("shape")),
                        .dtype = node.at("dtype").as_string(),
                        .queue = node.at("queue").as_string(),
                        .extent = read_dims(node.at("extent"))};
    if (!is_dtype(binding.dtype)) node.at("dtype").fail_expecting("a numpy dtype, such as float32");
    for (const yaml::Node& step : node.at("steps").items())
      binding.steps.push_back(read_host_step(step));
    if (const yaml::Node* rows = node.find("table_rows")) binding.table_rows = rows->as_int(0);
    if (const yaml::Node* copy = node.find("copy")) binding.copy = copy->as_int(0, kMaxCopies);
    if (const yaml::Node* program = node.find("program")) binding.program = program->as_string();
    if (const yaml::Node* computed = node.find("computed")) binding.computed = computed->as_bool();
    if (const yaml::Node* limit = node.find("saturate")) binding.saturation = {read_float(*limit)};
    if (const yaml::Node* pair = node.find("restore"))
      binding.restoration = {read_float(pair->items(2)[0]), read_float(pair->items(2)[1])};
    bindings.push_back(std::move(binding));
  }
  return bindings;
}

}  // namespace tw
