#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "analysis/executor/supply.h"
#include "support/npz.h"

namespace tw {

/// What a model's stores hold between two calls. A new one is all zeros. Copies share their tiles.
struct ChipState {
  /// Row by row. Null stands for zeros.
  using Slice = std::shared_ptr<const std::vector<executor::Tile>>;
  /// By the ram that owns a store: the t-slices that the next call will read there.
  using Stores = std::map<std::string, std::vector<Slice>>;

  Stores held;
  /// What they would hold had the verified calls rounded nothing. It shows errors that build up.
  Stores unrounded;
};

/// The state under the model's names and shapes.
[[nodiscard]] Arrays state_arrays(const Package& package, const ChipState& state);

/// The inverse. A store without an array holds zeros. Throws BadInput.
[[nodiscard]] ChipState state_of(const Package& package, const Arrays& arrays);

namespace executor {

/// Adds a supply for the ram that owns each store. `stores` must outlive them.
void add_stores(const Package& package, const ChipState::Stores& stores, Supplies& supplies);

/// One t-slice of `shape`.
[[nodiscard]] ChipState::Slice slice_of(TileShape shape, int t,
                                        const std::function<void(TileIndex, Tile&)>& fill);

}  // namespace executor
}  // namespace tw
