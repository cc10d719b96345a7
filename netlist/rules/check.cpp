#include "netlist/rules/check.h"

#include "netlist/epoch.h"

namespace tw {

Problems check(const Netlist& netlist, const Target& target, const Monitor& /*monitor*/) {
  try {
    static_cast<void>(resolve_epochs(netlist, target.features.ethernet));
  } catch (const Refusal& refusal) {
    return refusal.problems();
  }
  return {};
}

}  // namespace tw
