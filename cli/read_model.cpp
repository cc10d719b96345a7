#include "cli/read_model.h"

#include "compiler/graph/graph_json.h"
#include "support/text.h"

namespace tw {
namespace {

bool is_graph_json(std::string_view path) {
  constexpr std::string_view kSuffix = ".json";
  return path.size() >= kSuffix.size() &&
         equal_ignoring_case(path.substr(path.size() - kSuffix.size()), kSuffix);
}

}  // namespace

ImportedModel read_model(const ModelSource& source, const Invocation& invocation) {
  invocation.monitor.progress("reading " + source.location);
  if (is_graph_json(source.location) && !source.decoder) {
    if (!source.shapes.empty()) {
      throw BadInput(Problem{.rule = "bad-argument",
                             .message = "--shape is for ONNX models; a graph JSON has its shapes"});
    }
    ImportedModel imported{.data_files = {""}};
    imported.model.graph = read_graph(source.location, imported.data_files.data());
    return imported;
  }
  if (!invocation.importer) {
    throw BadInput(
        Problem{.rule = "no-importer",
                .message = "this build has no Python, so it compiles only graph JSON",
                .remedy = "use the tilewright command that `pip install` or `make` gives",
                .file = source.location});
  }
  return invocation.importer(source);
}

}  // namespace tw
