#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

#include "support/error.h"
#include "support/yaml.h"

namespace tw {

/// YAML maps laid over one another, of which the first that has a key gives its value. Faults are
/// added to a list instead of thrown, so that one reading reports them all.
class LayeredMap {
 public:
  LayeredMap(std::vector<const yaml::Node*> layers, Problems& problems)
      : layers_(std::move(layers)), problems_(&problems) {}

  /// Runs `action`, and records the BadInput that it throws.
  template <class Action>
  void attempt(const Action& action) const {
    try {
      action();
    } catch (const BadInput& error) {
      problems_->insert(problems_->end(), error.problems().begin(), error.problems().end());
    }
  }

  [[nodiscard]] const yaml::Node* find(std::string_view key) const {
    for (const yaml::Node* layer : layers_) {
      if (const yaml::Node* node = layer->find(key)) return node;
    }
    return nullptr;
  }

  /// Calls `use` with the value of `key`, which must be there.
  template <class Use>
  void read(std::string_view key, const Use& use) const {
    if (layers_.empty()) return;  // The missing map has been reported.
    attempt([&] {
      const yaml::Node* node = find(key);
      use(node != nullptr ? *node : layers_.front()->at(key));
    });
  }

  template <class Use>
  void read_if_given(std::string_view key, const Use& use) const {
    if (find(key) != nullptr) read(key, use);
  }

  /// The maps under `key`, which may hold only the `known` keys.
  [[nodiscard]] LayeredMap section(std::string_view key,
                                   std::initializer_list<std::string_view> known) const {
    std::vector<const yaml::Node*> maps;
    read(key, [&](const yaml::Node&) {
      for (const yaml::Node* layer : layers_) {
        const yaml::Node* map = layer->find(key);
        if (map == nullptr) continue;
        attempt([&] { map->allow_keys(known); });
        if (map->is_map() || map->is_null()) maps.push_back(map);
      }
    });
    return {std::move(maps), *problems_};
  }

 private:
  std::vector<const yaml::Node*> layers_;
  Problems* problems_;
};

}  // namespace tw
