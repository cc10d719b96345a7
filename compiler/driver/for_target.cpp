#include "compiler/driver/for_target.h"

#include <utility>

#include "arch/numerics.h"
#include "compiler/lowering/finish/approximations.h"
#include "compiler/lowering/finish/fine_sums.h"
#include "compiler/lowering/finish/pickers.h"

namespace tw {
namespace {

Problem short_range_warning() {
  return {.rule = "format-range",
          .subject = "Float32",
          .message =
              "this chip computes an op whose buffers are all Float32 in Float16, so values "
              "saturate at 131,008 and vanish below 6e-05: less range than the default has",
          .remedy = "use --format Float16_b for range, or --format Float16 for precision"};
}

}  // namespace

CompileOptions with_defaults_applied(CompileOptions options) {
  const PrecisionPins defaults = std::exchange(options.overrides.defaults, {});
  Precision& precision = options.precision;
  precision.format = defaults.format.value_or(precision.format);
  if (defaults.weight_format) precision.weight_format = defaults.weight_format;
  precision.fidelity = defaults.fidelity.value_or(precision.fidelity);
  precision.approximate = defaults.approximate.value_or(precision.approximate);
  return options;
}

LoweringOptions lowering_options(const Platform& target, const Precision& precision,
                                 Problems& warnings) {
  const bool wide = target.features.wide_accumulation;
  if (precision.format == DataFormat::Float32 && !wide) warnings.push_back(short_range_warning());
  return {precision, wide, target.features.l1_accumulation,
          numerics_of(target.arch, target.runtime_kind).reduces_angles(),
          target.runtime->limits().fused_sweeps};
}

Dataflow with_arithmetic_settled(Dataflow dataflow, const Platform& target,
                                 const CompileOptions& options, const ProductRanges& ranges) {
  dataflow = lowering::with_fine_sums(std::move(dataflow), ranges, [&](const Node& op) {
    const PrecisionPins pins = precision_pins(options.overrides, op);
    return pins.approximate.value_or(options.precision.approximate) || pins.format ||
           pins.weight_format || pins.accumulator || op.compute()->fidelity < Fidelity::HiFi3;
  });
  const bool has_tables = numerics_of(target.arch, target.runtime_kind).has_tables();
  dataflow = lowering::with_cheap_pickers(std::move(dataflow), [&](const Node& op) {
    return precision_pins(options.overrides, op).fidelity.has_value();
  });
  dataflow = lowering::with_softmaxes_in_one_mode(std::move(dataflow));
  return lowering::with_tables_replaced(std::move(dataflow), [&](const Node& op) {
    return !has_tables || precision_pins(options.overrides, op)
                              .approximate.value_or(options.precision.approximate);
  });
}

}  // namespace tw
