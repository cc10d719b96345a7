#pragma once

#include "compiler/graph/patterns.h"

/// The ops that rewrite rules look for most.
namespace tw::rules {

inline constexpr ops::Binary kAdd{ops::BinaryFunction::add};
inline constexpr ops::Binary kSubtract{ops::BinaryFunction::subtract};
inline constexpr ops::Binary kMultiply{ops::BinaryFunction::multiply};
inline constexpr ops::Binary kDivide{ops::BinaryFunction::divide};
inline constexpr ops::Unary kReciprocal{ops::UnaryFunction::reciprocal};
inline constexpr ops::Unary kSqrt{ops::UnaryFunction::sqrt};
inline constexpr ops::Power kSquare{2};

}  // namespace tw::rules
