#include "bindings.h"

PYBIND11_MODULE(_core, module) {
  using namespace tw::python;
  module.doc() = "tilewright's compiled core. Use the tilewright package instead.";
  module.attr("version") = TILEWRIGHT_VERSION;
  translate_errors();
  bind_command_line(module);
  bind_graph(module);
  bind_search(module);
  bind_objects(module);
  bind_questions(module);
  bind_runner(module);
  bind_decoder(module);
  bind_advice(module);
}
