#pragma once

#include <concepts>

namespace tw {

/// Makes one visitor of a variant from several lambdas.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

template <class Type, class... Types>
concept OneOf = (std::same_as<Type, Types> || ...);

}  // namespace tw
