#include "compiler/host/model.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/executor/host_bindings.h"
#include "compiler/graph/bounds.h"
#include "compiler/graph/dims.h"
#include "compiler/graph/evaluate.h"
#include "compiler/graph/graph_json.h"
#include "compiler/graph/patterns.h"
#include "compiler/passes/prune.h"
#include "netlist/io/package_files.h"
#include "netlist/programs.h"
#include "support/files.h"

namespace tw {
namespace {

using executor::Samples;

/// The arrays that the caller must give.
std::vector<HostBinding> needed_inputs(const HostInterface& host, const Graph& host_ops) {
  std::vector<HostBinding> needed;
  std::ranges::copy_if(host.inputs, std::back_inserter(needed), [](const HostBinding& binding) {
    return !binding.computed && !binding.queue.empty();
  });
  for (const GraphNode& node : host_ops.nodes) {
    if (is_any<ops::Input>(node)) needed.push_back({.name = node.name, .shape = node.shape});
  }
  return needed;
}

NamedNumbers one_sample(const Graph& host_ops, const Arrays& inputs, std::int64_t sample) {
  NamedNumbers numbers;
  for (const GraphNode& node : host_ops.nodes) {
    if (!is_any<ops::Input>(node)) continue;
    std::visit(
        [&, size = volume(node.shape)](const auto& values) {
          numbers[node.name].assign(&values[sample * size], &values[sample * size] + size);
        },
        inputs.at(node.name).values);
  }
  return numbers;
}

/// Says so once if a number lies beyond what the host's arithmetic, or `dtype`, holds.
void check_range(const std::string& name, const std::vector<double>& numbers,
                 const std::string& dtype, Problems& warnings) {
  const Bounds room = bounds_of(dtype);
  const auto stray = std::ranges::find_if_not(numbers, [&](double number) {
    if (!room.whole) return std::isfinite(number);
    return std::abs(number) < kLargestHostInteger && number >= room.least && number <= room.most;
  });
  if (stray == numbers.end() || std::ranges::count(warnings, name, &Problem::subject) > 0) return;
  if (!room.whole) {
    warnings.push_back({.rule = "not-finite",
                        .subject = name,
                        .message = fmt::format("the host's ops make {} of these inputs", *stray)});
    return;
  }
  warnings.push_back(
      {.rule = "integer-range",
       .subject = name,
       .message = fmt::format("it reaches {:g}; the host's ops are exact below 2^53, and do not "
                              "wrap around as {} does",
                              *stray, dtype),
       .remedy = "compute it outside the model"});
}

void append(Array& array, const std::vector<double>& numbers) {
  if (auto* floats = std::get_if<Array::Floats>(&array.values)) {
    floats->insert(floats->end(), numbers.begin(), numbers.end());
    return;
  }
  for (const double number : numbers) {
    std::get<Array::Integers>(array.values)
        .push_back(std::abs(number) < 0x1p63 ? std::llround(number) : 0);
  }
}

Arrays computed_arrays(const Graph& host_ops, const Arrays& inputs, Samples samples,
                       const Monitor& monitor, Problems& warnings) {
  Arrays arrays;
  for (const GraphOutput& output : host_ops.outputs) {
    Array& array = arrays[output.name] = {host_ops[output.value].shape, output.dtype};
    if (samples.has_axis) array.shape.insert(array.shape.begin(), samples.count);
    if (bounds_of(output.dtype).whole) array.values = Array::Integers();
  }
  for (std::int64_t sample = 0; sample < samples.count; ++sample) {
    monitor.poll();
    const NamedNumbers given = one_sample(host_ops, inputs, sample);
    for (const auto& [name, numbers] : given) check_range(name, numbers, "int64", warnings);
    for (const auto& [name, numbers] : evaluate_exactly(host_ops, given)) {
      check_range(name, numbers, arrays[name].dtype, warnings);
      append(arrays[name], numbers);
    }
  }
  return arrays;
}

/// Throws BadInput unless `host_ops`, read from `file`, makes every computed array.
void check_agreement(const HostInterface& host, const Graph& host_ops, const std::string& file) {
  for (const auto* bindings : {&host.inputs, &host.outputs}) {
    for (const HostBinding& binding : *bindings) {
      const auto output = std::ranges::find(host_ops.outputs, binding.name, &GraphOutput::name);
      if (!binding.computed ||
          (output != host_ops.outputs.end() && host_ops[output->value].shape == binding.shape)) {
        continue;
      }
      throw BadInput({.rule = "bad-binding",
                      .subject = binding.name,
                      .message = fmt::format("the host's ops make no such array of shape {}",
                                             dims_text(binding.shape)),
                      .remedy = "compile the model again",
                      .file = file});
    }
  }
}

}  // namespace

Model load_model(const std::string& path, Netlist netlist) {
  Model model{.package = load_package(path, std::move(netlist))};
  const HostInterface& host = model.package.host;
  if (std::ranges::any_of(host.inputs, &HostBinding::computed) ||
      std::ranges::any_of(host.outputs, &HostBinding::computed)) {
    const std::string file = join_path(path, kHostOpsFile);
    model.host_ops = std::make_shared<const Graph>(read_graph(file));
    check_agreement(host, *model.host_ops, file);
  }
  return model;
}

Model with_only_program(Model model, const std::string& name) {
  model.package = with_only_program(std::move(model.package), name);
  if (model.host_ops == nullptr) return model;
  const HostInterface& host = model.package.host;
  Graph own = *model.host_ops;
  std::erase_if(own.outputs, [&](const GraphOutput& output) {
    return std::ranges::count(host.inputs, output.name, &HostBinding::name) == 0 &&
           std::ranges::count(host.outputs, output.name, &HostBinding::name) == 0;
  });
  model.host_ops = std::make_shared<const Graph>(pruned(std::move(own), IdleInputs::go));
  return model;
}

Arrays with_computed_inputs(const Model& model, Arrays inputs) {
  if (model.host_ops == nullptr) return inputs;
  const Samples samples =
      executor::count_samples(needed_inputs(model.package.host, *model.host_ops), inputs);
  Problems unheard;
  for (auto& [name, array] : computed_arrays(*model.host_ops, inputs, samples, {}, unheard))
    inputs[name] = std::move(array);
  return inputs;
}

RunResult run_model(const Model& model, const Arrays& inputs, const RunOptions& options) {
  const auto& [package, host_ops] = model;
  if (has_choice_of_programs(package)) {
    throw BadInput({.rule = "bad-argument",
                    .message = "this model has several programs, and a run takes one",
                    .remedy = fmt::format(
                        "name it, as in --program {}; a decoder's `generate` runs them in turn",
                        package.netlist.programs.front().name)});
  }
  if (host_ops == nullptr) return run(package, inputs, options);
  const Samples samples = executor::count_samples(needed_inputs(package.host, *host_ops), inputs);
  Problems warnings;
  Arrays computed = computed_arrays(*host_ops, inputs, samples, options.monitor, warnings);

  Arrays fed = inputs;
  for (const HostBinding& binding : package.host.inputs) {
    if (binding.computed) fed[binding.name] = computed[binding.name];
  }
  RunResult result = run(package, fed, options);
  for (const HostBinding& binding : package.host.outputs) {
    if (binding.computed) result.outputs[binding.name] = computed[binding.name];
  }
  result.warnings.insert(result.warnings.begin(), warnings.begin(), warnings.end());
  return result;
}

}  // namespace tw
