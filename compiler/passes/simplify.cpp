#include "compiler/passes/simplify.h"

#include <array>
#include <utility>

#include "compiler/passes/rules.h"

namespace tw {

Graph tidied(Graph graph, const Monitor& monitor) {
  using namespace rules;
  constexpr std::array kRules{fold_constants, drop_identity, merge_layout, sink_broadcasts,
                              shrink_constants};
  return rewritten(std::move(graph), kRules, monitor);
}

Graph simplified(Graph graph, const Monitor& monitor) {
  using namespace rules;
  constexpr std::array kClean{round_integers,       fold_constants, drop_identity,
                              normalise_arithmetic, merge_layout,   sink_broadcasts,
                              shrink_constants};
  constexpr std::array kRecognise{recognise_gelu, recognise_rms_norm, recognise_layer_norm,
                                  recognise_group_norm, recognise_softmax};
  constexpr std::array kAbsorb{absorb_scale, absorb_shift, absorb_padding, merge_shuffle,
                               drop_key_bias};

  // Patterns are written for the normal forms that cleaning leaves, and absorbing a scale would
  // take a piece out of them.
  graph = rewritten(std::move(graph), kClean, monitor);
  graph = rewritten(std::move(graph), kRecognise, monitor);
  graph = rewritten(std::move(graph), kClean, monitor);
  graph = rewritten(std::move(graph), kAbsorb, monitor);
  return rewritten(std::move(graph), kClean, monitor);
}

}  // namespace tw
