#pragma once

#include <algorithm>
#include <tuple>

#include "ir/text/read_values.h"
#include "ir/text/write_values.h"

namespace tw {

/// A key of a text form, and the member that it stands for. One tuple of these serves both to print
/// and to parse.
template <class Member>
struct Key {
  std::string_view name;
  Member member;
};
template <class Member>
Key(std::string_view, Member) -> Key<Member>;

/// Adds the members of `value` that are not at their default.
template <class Value, class Keys>
void add_keys(Fields& fields, const Value& value, const Keys& keys) {
  const Value usual;
  std::apply(
      [&](const auto&... key) {
        (add_unless(fields, key.name, value.*key.member, usual.*key.member), ...);
      },
      keys);
}

template <class Value, class Keys>
void read_keys(const yaml::Node& map, Value& value, const Keys& keys) {
  std::apply([&](const auto&... key) { (read_optional(map, key.name, value.*key.member), ...); },
             keys);
}

/// The position among `items` of the one that `name` means.
template <class Items>
int position_of(const Items& items, const std::string& name, const yaml::Node& where) {
  const auto found = std::ranges::find(items, name, &Items::value_type::name);
  if (found == items.end()) where.fail("nothing before it is named " + name);
  return static_cast<int>(found - items.begin());
}

}  // namespace tw
