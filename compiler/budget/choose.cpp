#include "compiler/budget/choose.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

namespace tw::budget {
namespace {

class Descent {
 public:
  Descent(const std::vector<Knob>& knobs, ErrorSketch own, double movement_weight)
      : knobs_(knobs),
        movement_weight_(movement_weight),
        total_(std::move(own)),
        choice_(knobs.size()) {}

  /// False when no setting is left to try.
  bool step(double most_error) {
    std::size_t best_knob = 0;
    const Setting* best = nullptr;
    double best_worth = 0;
    for (std::size_t knob = 0; knob < knobs_.size(); ++knob) {
      for (const Setting& setting : knobs_[knob].settings) {
        const double worth = too_costly_.contains(&setting) ? 0 : worth_of(choice_[knob], setting);
        if (!(worth > best_worth)) continue;
        std::tie(best_knob, best, best_worth) = std::tuple(knob, &setting, worth);
      }
    }
    if (best == nullptr) return false;
    ErrorSketch next = total_;
    next.add(change(choice_[best_knob], *best));
    if (next.worst() <= most_error) {
      total_ = std::move(next);
      choice_[best_knob] = best;
    } else {
      too_costly_.insert(best);
    }
    return true;
  }

  [[nodiscard]] Forecast result() const { return {choice_, total_.worst()}; }

 private:
  [[nodiscard]] double saved_by(const Setting* setting) const {
    if (setting == nullptr) return 0;
    return setting->saving.kernels + (movement_weight_ * setting->saving.movement);
  }

  static ErrorSketch change(const Setting* from, const Setting& to) {
    ErrorSketch difference = to.error;
    if (from != nullptr) difference.add(from->error, -1);
    return difference;
  }

  /// The time saved for each unit of squared error.
  [[nodiscard]] double worth_of(const Setting* from, const Setting& to) const {
    const double saved = saved_by(&to) - saved_by(from);
    if (saved <= 0) return 0;
    const ErrorSketch difference = change(from, to);
    const double alone = difference.dot(difference);
    // Errors that point one way, as truncations do, add up faster than noise. Those that cancel on
    // this sample may not on the next, so they get only half the credit.
    constexpr double kNegligible = 1e-16;
    return saved / (std::max(alone + (2 * difference.dot(total_)), alone / 2) + kNegligible);
  }

  const std::vector<Knob>& knobs_;
  double movement_weight_;
  ErrorSketch total_;
  Choice choice_;
  std::set<const Setting*> too_costly_;
};

}  // namespace

Forecast choose(const std::vector<Knob>& knobs, const ErrorSketch& own, double most_error,
                double movement_weight) {
  Descent descent(knobs, own, movement_weight);
  while (descent.step(most_error)) {
  }
  return descent.result();
}

}  // namespace tw::budget
