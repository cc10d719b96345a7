#include "arch/kernels/fitted_model.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "support/embedded_file.h"
#include "support/yaml.h"

namespace tw {

std::span<const EmbeddedFile> fitted_kernel_files();

namespace {

constexpr std::size_t kNumberKinds = 3;

std::size_t slot_of(FormulaKey key) {
  return (((static_cast<std::size_t>(key.kernel) * kNumberKinds) +
           static_cast<std::size_t>(key.numbers)) *
          2) +
         (key.approximate ? 1 : 0);
}

/// The same kernel on this architecture, else on another, else a copy.
const Formula& nearest_formula(const KernelFormulas& formulas, std::string_view arch,
                               FormulaKey wanted) {
  const Formula* nearest = nullptr;
  std::tuple<bool, bool, bool, bool, bool> least;
  for (const auto& [measured_on, own] : formulas) {
    for (const auto& [key, formula] : own) {
      if (key.kernel != wanted.kernel && key.kernel != kernel_of(OpKind::nop)) continue;
      const std::tuple distance(key.kernel != wanted.kernel, key.approximate && !wanted.approximate,
                                measured_on != arch, key.numbers != wanted.numbers,
                                key.approximate != wanted.approximate);
      if (nearest != nullptr && distance >= least) continue;
      nearest = &formula;
      least = distance;
    }
  }
  ensure(nearest != nullptr, "the built-in formulas have one for nop");
  return *nearest;
}

class FittedModel final : public KernelModel {
 public:
  FittedModel(KernelFormulas formulas, std::string_view arch, Cycles tile_product)
      : formulas_(std::move(formulas)), tile_product_(tile_product) {
    for (int kernel = 0; kernel < kKernelCount; ++kernel) {
      for (const Numbers numbers : {Numbers::floating, Numbers::int8, Numbers::int32}) {
        for (const bool approximate : {false, true}) {
          const FormulaKey key{static_cast<Kernel>(kernel), approximate, numbers};
          by_key_[slot_of(key)] = &nearest_formula(formulas_, arch, key);
        }
      }
    }
  }
  FittedModel(const FittedModel&) = delete;
  FittedModel& operator=(const FittedModel&) = delete;
  ~FittedModel() override = default;

  [[nodiscard]] double cycles(const KernelShape& shape) const override {
    const Counts counts = counts_of(shape);
    const double peak = peak_cycles(shape, tile_product_);
    FormulaKey key = FormulaKey::of(shape);
    const double whole = by_key_[slot_of(key)]->evaluate(counts, peak).cycles;
    if (shape.part == TilePart::whole) return whole;
    // Part of a tile is copied like the whole, and computed in proportion.
    key.kernel = kernel_of(OpKind::nop);
    const double copy = std::min(whole, by_key_[slot_of(key)]->evaluate(counts, peak).cycles);
    return copy + ((whole - copy) / (shape.part == TilePart::top_rows ? 8 : 2));
  }

 private:
  KernelFormulas formulas_;
  Cycles tile_product_;
  std::array<const Formula*, kKernelCount * kNumberKinds * 2> by_key_{};
};

}  // namespace

const KernelFormulas& builtin_kernel_formulas() {
  static const KernelFormulas kFormulas = [] {
    const EmbeddedFile& file = fitted_kernel_files().front();
    const yaml::Document document(file.text, std::string(file.path));
    return read_kernel_formulas(document.root().at("fitted_kernels"));
  }();
  return kFormulas;
}

std::shared_ptr<const KernelModel> fitted_kernel_model(std::string_view arch, Cycles tile_product,
                                                       const KernelFormulas& own) {
  KernelFormulas formulas = builtin_kernel_formulas();
  for (const auto& [measured_on, replacements] : own) {
    for (const auto& [key, formula] : replacements) formulas[measured_on][key] = formula;
  }
  return std::make_shared<FittedModel>(std::move(formulas), arch, tile_product);
}

}  // namespace tw
