#include "compiler/graph/graph_json.h"
#include "fuzz_target.h"

void tw::test::read_fuzzed(std::string_view bytes) {
  static_cast<void>(parse_graph(bytes, "graph.json"));
}
