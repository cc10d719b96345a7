#include "analysis/executor/chip_state.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/executor/host_bindings.h"
#include "analysis/executor/queue_arrays.h"

namespace tw {

using namespace executor;

Arrays state_arrays(const Package& package, const ChipState& state) {
  Supplies supplies;
  add_stores(package, state.held, supplies);
  Arrays arrays;
  const Monitor unwatched;
  TilePool pool;
  for (const HostBinding& binding : package.host.state) {
    const Queue& ram = queue_of(package.netlist, binding);
    const auto fill = [&](TileIndex at, Tile& tile) { supplies[ram.name].read(0, at, tile); };
    Array entry = empty_array(ram, 1);
    append_entry(entry, ram,
                 Value::generate(ram.blocking.shape(), {1, &unwatched, &pool}, 1, fill));
    arrays[binding.name] = array_behind(entry, binding);
  }
  return arrays;
}

ChipState state_of(const Package& package, const Arrays& arrays) {
  const std::vector<HostBinding>& stores = package.host.state;
  Problems problems;
  ChipState state;
  for (const auto& [name, array] : arrays) {
    const auto binding = std::ranges::find(stores, name, &HostBinding::name);
    if (binding == stores.end()) {
      problems.push_back(input_problem(name, "the model has no state of this name"));
    } else if (array.shape != binding->shape) {
      problems.push_back(
          input_problem(name, fmt::format("expected shape {}, found {}", shape_text(binding->shape),
                                          shape_text(array.shape))));
    } else {
      const Queue& ram = queue_of(package.netlist, *binding);
      const Supply supply = supply_for(ram, *binding, array);
      const auto fill = [&](TileIndex at, Tile& tile) { supply.read(0, at, tile); };
      for (int t = 0; t < ram.blocking.t; ++t)
        state.held[ram.name].push_back(slice_of(ram.blocking.shape(), t, fill));
    }
  }
  if (!problems.empty()) throw BadInput(std::move(problems));
  state.unrounded = state.held;
  return state;
}

void executor::add_stores(const Package& package, const ChipState::Stores& stores,
                          Supplies& supplies) {
  for (const HostBinding& binding : package.host.state) {
    const int cols = queue_of(package.netlist, binding).blocking.shape().cols;
    const auto found = stores.find(binding.queue);
    const auto slices =
        found != stores.end() ? std::span(found->second) : std::span<const ChipState::Slice>();
    const auto read = [slices, cols](std::int64_t /*entry*/, TileIndex at, Tile& tile) {
      const bool written = at.t < std::ssize(slices) && slices[at.t] != nullptr;
      tile = written ? slices[at.t]->at((std::int64_t{at.row} * cols) + at.col) : kZeroTile;
    };
    supplies[binding.queue] = {.repeats = true, .rounded_first = true, .read = read};
  }
}

ChipState::Slice executor::slice_of(TileShape shape, int t,
                                    const std::function<void(TileIndex, Tile&)>& fill) {
  auto tiles = std::make_shared<std::vector<Tile>>(shape.slice().area());
  for (int index = 0; index < std::ssize(*tiles); ++index)
    fill({t, index / shape.cols, index % shape.cols}, (*tiles)[index]);
  return tiles;
}

}  // namespace tw
