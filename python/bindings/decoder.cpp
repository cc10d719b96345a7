#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <utility>

#include "bindings.h"
#include "compiler/decoder/compile_decoder.h"
#include "compiler/decoder/generate.h"

namespace tw::python {
namespace {

/// It leaves `graph` empty, so that weights are not held twice.
Compiled compile_token_model(Graph& graph,
                             const std::vector<std::tuple<float, float, std::int64_t>>& layers,
                             std::int64_t batch, std::int64_t context, const TargetRequest& request,
                             const CompileOptions& options, py::handle on_progress) {
  TokenModel model{std::exchange(graph, {})};
  for (const auto& [scale, softcap, window] : layers)
    model.layers.push_back({scale, softcap, window});
  const Monitor monitor = python_monitor(on_progress);
  Compiled compiled = without_gil([&] {
    return compile_decoder(std::move(model), {batch, context}, request, options, monitor);
  });
  warn(compiled.warnings);
  return compiled;
}

Sequences sequences_of(const Runner& runner, std::int64_t vocabulary, bool exact, Device* device) {
  const RunOptions options = options_for(runner, exact);
  if (device == nullptr) return {runner.model, vocabulary, options};
  device->device.reset();
  return {runner.model, vocabulary, device->device.attached(options)};
}

void generate_tokens(Sequences& sequences, const std::vector<Tokens>& prompts,
                     std::int64_t max_new_tokens, Tokens end_tokens, std::int64_t pad_token,
                     std::optional<std::tuple<double, std::int64_t, double>> sampling,
                     std::uint64_t seed, const py::function& on_step) {
  GenerateOptions options{max_new_tokens, std::move(end_tokens), pad_token, {}, seed};
  if (sampling)
    options.sampling = {std::get<0>(*sampling), std::get<1>(*sampling), std::get<2>(*sampling)};
  without_gil([&] {
    generate(sequences, prompts, options, [&](const Tokens& tokens) {
      const py::gil_scoped_acquire held;
      on_step(tokens);
    });
  });
  warn(sequences.take_warnings());
}

py::array_t<float> next_logits(Sequences& sequences) {
  const std::vector<float> logits = without_gil([&] { return sequences.logits(); });
  warn(sequences.take_warnings());
  return py::array_t<float>(std::ssize(logits), logits.data());
}

}  // namespace

void bind_decoder(py::module_& module) {
  module.def("compile_decoder", compile_token_model);
  py::class_<Sequences>(module, "Sequences")
      .def(py::init(&sequences_of), py::keep_alive<1, 5>())
      .def("start", &Sequences::start, py::call_guard<py::gil_scoped_release>())
      .def("append", &Sequences::append)
      .def("logits", next_logits)
      .def("generate", generate_tokens);
}

}  // namespace tw::python
