#include "compiler/budget/calibration.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/executor/error_sketch.h"
#include "analysis/executor/host_bindings.h"
#include "compiler/host/model.h"

namespace tw::budget {
namespace {

bool is_batch_of(const Dims& shape, const Dims& one) {
  return !one.empty() && one[0] == 1 && shape.size() == one.size() &&
         std::equal(one.begin() + 1, one.end(), shape.begin() + 1);
}

MeasuredError error_of(const Array::Floats& found, const Array::Floats& exact,
                       std::size_t samples) {
  std::vector<double> gaps(samples);
  std::vector<double> sizes(samples);
  for (std::size_t at = 0; at < exact.size(); ++at) {
    const std::size_t sample = at / (exact.size() / samples);
    if (std::abs(exact[at]) < kLeastMaskInOutput) {
      gaps[sample] += std::pow(double{found[at]} - exact[at], 2);
      sizes[sample] += double{exact[at]} * exact[at];
    } else if (!(found[at] * std::copysign(1.0F, exact[at]) >= kLeastMaskInOutput)) {
      return {INFINITY, INFINITY};
    }
  }
  const double gap = std::reduce(gaps.begin(), gaps.end());
  const double size = std::reduce(sizes.begin(), sizes.end());
  if (gap == 0) return {};
  if (!std::isfinite(gap / size)) return {INFINITY, INFINITY};
  // The usual standard error of a ratio of two sums.
  double scatter = 0;
  for (std::size_t sample = 0; sample < samples; ++sample)
    scatter += std::pow(gaps[sample] - (gap / size * sizes[sample]), 2);
  const auto count = static_cast<double>(samples);
  const double margin = samples > 1 ? 2 * std::sqrt(scatter * count / (count - 1)) : 0;
  return {std::sqrt(gap / size), std::sqrt((gap + margin) / size)};
}

}  // namespace

Calibration::Calibration(const Arrays& given, const HostInterface& host) {
  std::vector<HostBinding> needed;
  Arrays shaped = given;
  for (const HostBinding& binding : host.inputs) {
    const auto array = shaped.find(binding.name);
    if (binding.computed || (binding.queue.empty() && array == shaped.end())) continue;
    needed.push_back(binding);
    if (array != shaped.end() && is_batch_of(array->second.shape, binding.shape))
      array->second.shape.insert(array->second.shape.begin() + 1, 1);
  }
  samples_ = executor::count_samples(needed, shaped).count;
  for (const HostBinding& binding : needed) {
    if (arrays_.contains(binding.name)) continue;
    Array& array = arrays_[binding.name] = std::move(shaped.at(binding.name));
    if (array.shape == binding.shape) array.shape.insert(array.shape.begin(), 1);
  }
}

Arrays Calibration::some(std::int64_t count) const {
  count = std::min(count, samples_);
  Arrays chosen;
  for (const auto& [name, all] : arrays_) {
    Array& array = chosen[name] = {all.shape, all.dtype};
    array.shape[0] = count;
    std::visit(
        [&]<class Values>(const Values& values) {
          const std::int64_t size = std::ssize(values) / samples_;
          auto& kept = array.values.emplace<Values>();
          for (std::int64_t index = 0; index < count; ++index) {
            const auto first = values.begin() + (index * samples_ / count * size);
            kept.insert(kept.end(), first, first + size);
          }
        },
        all.values);
  }
  return chosen;
}

MeasuredError Calibration::measure(const Compiled& compiled, std::int64_t count, int threads,
                                   const Monitor& monitor) const {
  const Model model{compiled.package, compiled.host_ops};
  const Arrays inputs = some(count);
  RunOptions options{.threads = threads,
                     .monitor = monitor,
                     .numerics = numerics_of(compiled.target.arch, compiled.target.runtime_kind)};
  const Arrays rounded = run_model(model, inputs, options).outputs;
  options.exact = true;
  MeasuredError worst;
  for (const auto& [name, array] : run_model(model, inputs, options).outputs) {
    const Array::Floats exact = array.floats();
    if (std::ranges::any_of(exact, [](float value) { return std::isnan(value); })) {
      throw Refusal({.rule = "not-finite",
                     .subject = name,
                     .message = "the calibration samples give NaN here even with --exact, so no "
                                "error can be measured",
                     .remedy = "compile with no budget, and `run` them: it names the op"});
    }
    const MeasuredError own = error_of(rounded.at(name).floats(), exact, std::min(count, samples_));
    worst = {std::max(worst.error, own.error), std::max(worst.cautious, own.cautious)};
  }
  return worst;
}

}  // namespace tw::budget
