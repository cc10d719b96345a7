#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "cost/runtime.h"
#include "ir/dataflow.h"
#include "placer/place.h"

namespace tw {

/// How a runtime must be set up and fed to run a legal netlist.
struct RuntimeSetup {
  std::string key;  ///< Under which `plan.json` and `check` give the settings.
  nlohmann::ordered_json settings;
  std::string unusual;  ///< Those that are not the runtime's defaults, in words.
  /// Where the mapping has made a setting necessary. `compile` and `check` both print them.
  Problems warnings;
  /// What else explains the settings, or slows the host. Only `check` prints them.
  Problems notes;
};

/// By name.
using Files = std::map<std::string, std::string>;

/// A Runtime, with what the driver asks of it before and after the search.
class Backend : public Runtime {
 public:
  /// `dataflow` in the formats and memories that it has. This comes before the search.
  [[nodiscard]] virtual Dataflow adapted(Dataflow dataflow, Problems& /*warnings*/) const {
    return dataflow;
  }
  /// What it needs beside the netlist and the tensors.
  [[nodiscard]] virtual Files files(const Netlist& /*netlist*/, const Target& /*target*/) const {
    return {};
  }
  /// Places an emitted netlist as suits this runtime. Throws as `place` does.
  [[nodiscard]] virtual Netlist placed(Netlist netlist, const Platform& target,
                                       const PlaceOptions& options,
                                       const Monitor& monitor) const = 0;
  /// The factor by which the cycles of `netlist` count when mappings are compared.
  [[nodiscard]] virtual double handicap(const Netlist& netlist, const Target& target) const = 0;
  /// It copes with names that do not resolve.
  [[nodiscard]] virtual RuntimeSetup setup(const Netlist& netlist, const Target& target) const = 0;
};

[[nodiscard]] inline const Backend& backend_of(const Platform& target) {
  return dynamic_cast<const Backend&>(*target.runtime);
}

}  // namespace tw
