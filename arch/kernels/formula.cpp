#include "arch/kernels/formula.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "support/text.h"
#include "support/yaml.h"

namespace tw {
namespace {

/// A shape's sizes, over all its t-slices.
struct Sizes {
  explicit Sizes(const KernelShape& kernel)
      : shape(kernel),
        ublocks(shape.t * shape.ublocks()),
        tiles(shape.t * shape.tiles()),
        steps(static_cast<double>(shape.m_k) * shape.z),
        strips(std::max<double>(static_cast<double>(shape.nz_strips), shape.t)) {}

  static double kib(DataFormat format) { return tile_bytes(format).real() / 1024; }

  /// How often a matmul brings partial sums back into dest. Summed in L1, they come back only to
  /// change format or to take a bias.
  [[nodiscard]] double reloads() const {
    if (!shape.l1_acc) return steps - 1 + (shape.bias ? 1 : 0);
    return shape.bias || (steps > 1 && shape.intermed_format != shape.out_format) ? 1 : 0;
  }
  [[nodiscard]] double spills() const { return steps - 1 + (shape.bias ? 1 : 0); }
  [[nodiscard]] double inner_tiles() const { return steps * shape.u_kt; }

  const KernelShape& shape;
  double ublocks;
  double tiles;
  double steps;
  double strips;
  double in_kib = kib(shape.in_format);
  double second_kib = kib(shape.second_format);
  double intermed_kib = kib(shape.intermed_format);
  double out_kib = kib(shape.out_format);
};

struct CountKind {
  std::string_view name;
  double (*of)(const Sizes&);
};

constexpr auto kCounts = std::to_array<CountKind>({
    {"slices", [](const Sizes& s) -> double { return s.shape.t; }},
    {"ublocks", [](const Sizes& s) { return s.ublocks; }},
    {"tiles", [](const Sizes& s) { return s.tiles; }},
    {"output_kib", [](const Sizes& s) { return s.tiles * s.out_kib; }},
    // Operands and results move side by side, so the widest sets the pace.
    {"widest_kib",
     [](const Sizes& s) {
       return s.steps * s.tiles * std::max({s.in_kib, s.second_kib, s.out_kib});
     }},

    // A step takes one ublock through one of m_k strips, or through one of the z slices of a
    // reduce.
    {"steps", [](const Sizes& s) { return s.steps * s.ublocks; }},
    {"step_tiles", [](const Sizes& s) { return s.steps * s.tiles; }},
    {"step_slices", [](const Sizes& s) { return s.steps * s.shape.t; }},
    {"spilled_slices", [](const Sizes& s) { return s.spills() * s.shape.t; }},
    {"spilled_tiles", [](const Sizes& s) { return s.spills() * s.tiles; }},
    {"spilled_kib", [](const Sizes& s) { return s.spills() * s.tiles * s.intermed_kib; }},
    {"reloaded_ublocks", [](const Sizes& s) { return s.reloads() * s.ublocks; }},
    {"reloaded_kib", [](const Sizes& s) { return s.reloads() * s.tiles * s.intermed_kib; }},

    {"products", [](const Sizes& s) { return s.shape.tile_products(); }},
    {"passes", [](const Sizes& s) { return s.shape.tile_products() * passes(s.shape.fidelity); }},
    {"product_kib",
     [](const Sizes& s) { return s.shape.tile_products() * std::max(s.in_kib, s.second_kib); }},
    // Within a ublock each operand tile is unpacked once, and used for a whole row or column.
    {"unpacked_kib",
     [](const Sizes& s) {
       const Extent ublock = s.shape.ublock;
       return s.inner_tiles() * s.ublocks *
              ((ublock.rows * s.in_kib) + (ublock.cols * s.second_kib));
     }},
    // What arrives in L1, and competes with the unpacker for it.
    {"left_kib",
     [](const Sizes& s) {
       return s.inner_tiles() * s.shape.t * s.shape.mblock.rows * s.shape.ublock.rows * s.in_kib;
     }},
    {"right_kib",
     [](const Sizes& s) {
       return s.inner_tiles() * s.shape.t * s.shape.mblock.cols * s.shape.ublock.cols *
              s.second_kib;
     }},

    // A sparse matmul walks its whole mblock for each strip that is not empty.
    {"inputs", [](const Sizes&) { return 1.0; }},
    {"strips", [](const Sizes& s) { return s.strips; }},
    {"strip_rows", [](const Sizes& s) { return s.strips * s.shape.mblock.rows; }},
    {"strip_ublocks", [](const Sizes& s) { return s.strips * s.shape.ublocks(); }},
    {"extra_strip_ublocks",
     [](const Sizes& s) { return (s.strips - s.shape.t) * s.shape.ublocks(); }},
    {"extra_strip_tiles", [](const Sizes& s) { return (s.strips - s.shape.t) * s.shape.tiles(); }},
    {"nonzero_ublocks",
     [](const Sizes& s) { return static_cast<double>(s.shape.nz_ublocks) * s.shape.mblock.cols; }},
    {"nonzero_ublock_kib",
     [](const Sizes& s) {
       return static_cast<double>(s.shape.nz_ublocks) * s.shape.tiles() / s.shape.mblock.rows *
              s.intermed_kib;
     }},
    {"nonzero_tiles",
     [](const Sizes& s) { return static_cast<double>(s.shape.nz_tiles) * s.shape.mblock.cols; }},
    {"biased_tiles", [](const Sizes& s) { return s.shape.bias ? s.tiles : 0; }},
});
static_assert(kCounts.size() == kCountKinds);

constexpr auto kLanes =
    std::to_array<std::string_view>({"serial", "math", "issue", "unpack", "feed", "pack"});
static_assert(kLanes.size() == kLaneCount);

constexpr auto kCountNames = [] {
  std::array<std::string_view, kCountKinds> names;
  std::ranges::transform(kCounts, names.begin(), &CountKind::name);
  return names;
}();

std::size_t key_index(const yaml::Node& entry, std::span<const std::string_view> known) {
  const auto found = std::ranges::find(known, entry.key());
  if (found == known.end()) throw BadInput(entry.unknown_key(known));
  return found - known.begin();
}

FormulaKey read_key(const yaml::Node& entry) {
  const std::string& name = entry.key();
  if (const auto kernel = parse_kernel(name.substr(0, name.find(' ')))) {
    for (const Numbers numbers : {Numbers::floating, Numbers::int8, Numbers::int32}) {
      for (const bool approximate : {false, true}) {
        const FormulaKey key{*kernel, approximate, numbers};
        if (equal_ignoring_case(key.name(), name)) return key;
      }
    }
  }
  entry.fail("this names no kernel", "write a kernel, then `approximate`, then `int8` or `int32`");
}

std::string formula_yaml(const Formula& formula) {
  std::string text;
  for (std::size_t lane = 0; lane < kLaneCount; ++lane) {
    std::vector<std::string> terms;
    for (const Term& term : formula.terms) {
      if (term.lane != static_cast<Lane>(lane)) continue;
      terms.push_back(fmt::format("{}: {:.5g}", count_name(term.count), term.cycles));
    }
    if (!terms.empty())
      text += fmt::format("      {}: {{{}}}\n", kLanes[lane], fmt::join(terms, ", "));
  }
  return text;
}

}  // namespace

Counts counts_of(const KernelShape& shape) {
  const Sizes sizes(shape);
  Counts counts;
  for (std::size_t kind = 0; kind < kCountKinds; ++kind) counts[kind] = kCounts[kind].of(sizes);
  return counts;
}

std::string_view count_name(std::size_t count) { return kCountNames[count]; }

double peak_cycles(const KernelShape& shape, Cycles tile_product) {
  return shape.tile_products() * passes(shape.fidelity) * tile_product.real();
}

Formula::Value Formula::evaluate(const Counts& counts, double peak) const {
  std::array<double, kLaneCount> lanes{};
  lanes[static_cast<std::size_t>(Lane::math)] = peak;
  for (const Term& term : terms)
    lanes[static_cast<std::size_t>(term.lane)] += term.cycles * counts[term.count];
  const auto* slowest = std::max_element(lanes.begin() + 1, lanes.end());
  return {lanes.front() + *slowest, static_cast<Lane>(slowest - lanes.begin())};
}

FormulaKey FormulaKey::of(const KernelShape& shape) {
  FormulaKey key{shape.kernel, shape.approximate && is_sfpu(kind_of(shape.kernel))};
  if (is_integer(shape.in_format)) {
    key.numbers = element_bits(shape.in_format) == 8 ? Numbers::int8 : Numbers::int32;
  }
  return key;
}

std::string FormulaKey::name() const {
  constexpr auto kSuffixes = std::to_array<std::string_view>({"", " int8", " int32"});
  return fmt::format("{}{}{}", name_of(kernel), approximate ? " approximate" : "",
                     kSuffixes[static_cast<std::size_t>(numbers)]);
}

Formula read_formula(const yaml::Node& node) {
  constexpr double kMaxCycles = 1e9;
  Formula formula;
  for (const yaml::Node& lane : node.entries()) {
    for (const yaml::Node& term : lane.entries()) {
      const double cycles = term.as_double();
      if (cycles < 0 || cycles > kMaxCycles) term.fail_expecting("cycles from 0 to a billion");
      formula.terms.push_back(
          {static_cast<Lane>(key_index(lane, kLanes)), key_index(term, kCountNames), cycles});
    }
  }
  if (formula.terms.empty()) node.fail("the formula has no terms");
  return formula;
}

KernelFormulas read_kernel_formulas(const yaml::Node& node) {
  KernelFormulas formulas;
  for (const yaml::Node& arch : node.entries()) {
    auto& own = formulas[std::string(kArchNames[key_index(arch, kArchNames)])];
    for (const yaml::Node& entry : arch.entries()) own[read_key(entry)] = read_formula(entry);
  }
  return formulas;
}

std::string kernel_formulas_yaml(const KernelFormulas& formulas) {
  std::string text =
      "# Generated by `tilewright calibrate --fit`. docs/cost-model.md explains the formulas.\n"
      "# With a line such as `base: n150` added, this file is a target that uses them.\n"
      "version: 1\n"
      "fitted_kernels:\n";
  for (const auto& [arch, own] : formulas) {
    text += fmt::format("  {}:\n", arch);
    for (const auto& [key, formula] : own)
      text += fmt::format("    {}:\n{}", key.name(), formula_yaml(formula));
  }
  return text;
}

}  // namespace tw
