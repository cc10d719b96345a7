#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "arch/kernels/kernel_model.h"

namespace tw {

namespace yaml {
class Node;
}

/// The things that a kernel does, counted over one input. formula.cpp says what each means.
inline constexpr std::size_t kCountKinds = 29;
using Counts = std::array<double, kCountKinds>;
[[nodiscard]] Counts counts_of(const KernelShape& shape);
[[nodiscard]] std::string_view count_name(std::size_t count);

/// The parts of a core that work side by side, so that the slowest sets the time. What is under
/// `serial` overlaps with nothing.
enum class Lane : std::uint8_t { serial, math, issue, unpack, feed, pack };
inline constexpr std::size_t kLaneCount = static_cast<std::size_t>(Lane::pack) + 1;

struct Term {
  Lane lane = Lane::serial;
  std::size_t count = 0;  ///< An index into Counts.
  double cycles = 0;      ///< For each one counted; never negative.
};

/// A kernel's time: the serial terms, plus the terms of the slowest lane.
struct Formula {
  std::vector<Term> terms;

  struct Value {
    double cycles = 0;
    Lane slowest = Lane::math;
  };
  /// `peak` is what the math engine needs at its best. The math lane's terms come on top of it.
  [[nodiscard]] Value evaluate(const Counts& counts, double peak) const;
};

/// The cycles of a shape's tile products at `tile_product` cycles a pass.
[[nodiscard]] double peak_cycles(const KernelShape& shape, Cycles tile_product);

/// Integer operands run other code than floating-point ones do.
enum class Numbers : std::uint8_t { floating, int8, int32 };

/// Which shapes share a formula.
struct FormulaKey {
  Kernel kernel = kernel_of(OpKind::nop);
  bool approximate = false;
  Numbers numbers = Numbers::floating;

  static FormulaKey of(const KernelShape& shape);
  /// Such as `exp approximate` or `add int8`.
  [[nodiscard]] std::string name() const;
  friend auto operator<=>(FormulaKey, FormulaKey) = default;
};

/// By architecture.
using KernelFormulas = std::map<std::string, std::map<FormulaKey, Formula>, std::less<>>;

// These read `{lane: {count: cycles}}` and `{arch: {key: formula}}`, and throw BadInput.
[[nodiscard]] Formula read_formula(const yaml::Node& node);
[[nodiscard]] KernelFormulas read_kernel_formulas(const yaml::Node& node);
/// A whole file, with the formulas under `fitted_kernels`.
[[nodiscard]] std::string kernel_formulas_yaml(const KernelFormulas& formulas);

}  // namespace tw
