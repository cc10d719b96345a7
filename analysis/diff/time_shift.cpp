#include "analysis/diff/time_shift.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <unordered_map>

#include "support/error.h"

namespace tw {
namespace {

struct OpPlace {
  std::size_t epoch;
  Cycles pace;
};
using OpPlaces = std::unordered_map<std::string_view, OpPlace>;

OpPlaces places_of(const TimedEpochs& timed) {
  ensure(timed.epochs.size() == timed.estimate.epochs.size(), "an estimate lacks an epoch");
  OpPlaces places;
  for (std::size_t epoch = 0; epoch < timed.epochs.size(); ++epoch) {
    for (std::size_t op = 0; op < timed.epochs[epoch].ops.size(); ++op) {
      places.emplace(timed.epochs[epoch].ops[op].op->name,
                     OpPlace{epoch, timed.estimate.epochs[epoch].ops[op].pace});
    }
  }
  return places;
}

double per_sample(Cycles cycles, const EpochEstimate& epoch) {
  return cycles.real() / epoch.input_count;
}

void add_causes(const Estimate& estimate, double Shift::* side, std::vector<Shift>& causes) {
  const auto add = [&](std::string name, double cycles) {
    const auto found = std::ranges::find(causes, name, &Shift::name);
    (found != causes.end() ? *found : causes.emplace_back(Shift{std::move(name)})).*side += cycles;
  };
  for (const EpochEstimate& epoch : estimate.epochs) {
    add("epoch switches", per_sample(epoch.switch_time, epoch));
    add("prologues", per_sample(epoch.prologue, epoch));
    add("pipeline fill", per_sample(epoch.fill, epoch));
    add("stalls", per_sample(epoch.stalls, epoch));
    add("periods set by " + std::string(name_of(epoch.limiter.kind)), epoch.period.real());
  }
}

/// One netlist's side of the stretches, taken from the front.
class Cursor {
 public:
  Cursor(const TimedEpochs& own, const OpPlaces& other) : own_(own), other_(other) {}

  [[nodiscard]] bool done() const { return next_ == own_.epochs.size(); }
  [[nodiscard]] std::size_t next() const { return next_; }

  /// Takes the epochs below `end`. Returns how far the other netlist must go to hold their ops.
  std::size_t take_until(std::size_t end) {
    for (; next_ < std::min(end, own_.epochs.size()); ++next_) {
      for (const EpochOp& op : own_.epochs[next_].ops) {
        const auto there = other_.find(op.op->name);
        if (there != other_.end()) reach_ = std::max(reach_, there->second.epoch + 1);
      }
    }
    return reach_;
  }

  /// Describes what has been taken since the last call, and returns its cycles for each sample.
  double close(std::vector<std::string>& names, std::string& limiter) {
    double sum = 0;
    double longest = -1;
    for (; first_ < next_; ++first_) {
      const EpochEstimate& epoch = own_.estimate.epochs[first_];
      const double cycles = per_sample(epoch.total(), epoch);
      names.push_back(epoch.name);
      if (cycles > longest) limiter = epoch.limiter.text;
      longest = std::max(longest, cycles);
      sum += cycles;
    }
    return sum;
  }

 private:
  const TimedEpochs& own_;
  const OpPlaces& other_;
  std::size_t first_ = 0;
  std::size_t next_ = 0;
  std::size_t reach_ = 0;
};

std::vector<Stretch> stretches_of(Cursor before, Cursor after) {
  std::vector<Stretch> stretches;
  while (!before.done() || !after.done()) {
    std::size_t end_before = before.next() + 1;
    std::size_t end_after = after.next() + 1;
    // Each side may pull in more of the other, until both hold the same ops.
    for (std::size_t reached = 0; reached != end_before;) {
      reached = end_before;
      end_after = std::max(end_after, before.take_until(end_before));
      end_before = std::max(end_before, after.take_until(end_after));
    }
    Stretch& stretch = stretches.emplace_back();
    stretch.cycles.before = before.close(stretch.epochs_before, stretch.limiter_before);
    stretch.cycles.after = after.close(stretch.epochs_after, stretch.limiter_after);
  }
  return stretches;
}

std::vector<Shift> pace_shifts(const OpPlaces& before, const OpPlaces& after) {
  std::vector<Shift> shifts;
  for (const auto& [name, old] : before) {
    const auto fresh = after.find(name);
    if (fresh == after.end() || fresh->second.pace == old.pace) continue;
    shifts.push_back({std::string(name), old.pace.real(), fresh->second.pace.real()});
  }
  std::ranges::sort(shifts, {}, [](const Shift& shift) {
    return std::pair(-std::abs(shift.change()), std::string_view(shift.name));
  });
  return shifts;
}

}  // namespace

TimeShift time_shift(const TimedEpochs& before, const TimedEpochs& after) {
  const Estimate& old = before.estimate;
  const Estimate& fresh = after.estimate;
  const OpPlaces old_places = places_of(before);
  const OpPlaces fresh_places = places_of(after);
  TimeShift shift{
      .cycles_per_sample = {"cycles per sample", old.cycles_per_sample, fresh.cycles_per_sample},
      .samples_per_second = {"samples per second", old.samples_per_second,
                             fresh.samples_per_second},
      .latency_cycles = {"latency cycles", old.latency.real(), fresh.latency.real()},
      .epochs = {"epochs", static_cast<double>(old.epochs.size()),
                 static_cast<double>(fresh.epochs.size())},
      .stretches = stretches_of({before, fresh_places}, {after, old_places}),
      .op_paces = pace_shifts(old_places, fresh_places)};
  add_causes(old, &Shift::before, shift.by_cause);
  add_causes(fresh, &Shift::after, shift.by_cause);
  return shift;
}

}  // namespace tw
