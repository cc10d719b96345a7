#pragma once

#include <map>
#include <span>
#include <string>

#include "backends/metalium/dram_layout.h"

namespace tw::metalium {

/// The compiler's own data in DRAM: tables, runs, and tiles of one value. Equal ones are stored
/// once.
class ConstantPool {
 public:
  explicit ConstantPool(DramLayout& dram) : dram_(dram) {}

  tables::Address add(std::string bytes) {
    const auto [entry, is_new] = entries.try_emplace(std::move(bytes));
    if (is_new) entry->second = dram_.add_constant(Bytes{std::ssize(entry->first)});
    return entry->second;
  }

  template <class Item>
  tables::Address add(const std::vector<Item>& items) {
    return add(
        std::string(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)));
  }

  std::map<std::string, tables::Address> entries;

 private:
  DramLayout& dram_;
};

}  // namespace tw::metalium
