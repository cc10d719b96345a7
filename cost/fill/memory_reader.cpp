#include "cost/fill/memory_reader.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <queue>
#include <utility>

#include "cost/kernel_buffers.h"

namespace tw {
namespace {

/// Longer reads than the real ones keep their number down.
constexpr double kMostReads = 48;

/// Readers take turns with reads of what one buffer gives to a granule, within bounds.
double turn_bytes(const Intake& intake) {
  constexpr double kShortest = 8192;
  constexpr double kLongest = 16'384;
  const double sources = std::max(1.0, static_cast<double>(intake.claims_by_source.size()));
  const double tile = intake.flow->tile_bytes;
  return std::ceil(std::clamp(intake.granule_bytes() / sources, kShortest, kLongest) / tile) * tile;
}

}  // namespace

MemoryReader::MemoryReader(const Intake& intake, const CoreTimes& core, int inputs)
    : intake_(&intake),
      core_(&core),
      granules_(std::clamp(intake.feed->capacity, intake.feed->granules,
                           intake.feed->granules * inputs)) {}

void MemoryReader::take_turns(std::span<MemoryReader> readers, Timetable& timetable) {
  double least_bytes = 0;
  for (const MemoryReader& reader : readers) {
    least_bytes =
        std::max(least_bytes, reader.intake_->granule_bytes() * reader.granules_ / kMostReads);
  }
  using Turn = std::pair<double, std::size_t>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  for (std::size_t index = 0; index < readers.size(); ++index) {
    MemoryReader& reader = readers[index];
    reader.reads_.clear();
    reader.read_granules_ =
        std::max(least_bytes, turn_bytes(*reader.intake_)) / reader.intake_->granule_bytes();
    turns.emplace(0, index);
  }
  while (!turns.empty()) {
    const auto [now, index] = turns.top();
    turns.pop();
    MemoryReader& reader = readers[index];
    const Intake& intake = *reader.intake_;
    std::vector<double>& reads = reader.reads_;
    const double before = static_cast<double>(reads.size()) * reader.read_granules_;
    const double count = std::min(reader.read_granules_, reader.granules_ - before);
    reads.push_back(
        std::max(reader.book(timetable, before, count, now), reads.empty() ? 0 : reads.back()));

    const double asked = before + reader.read_granules_;
    const double to_free = std::floor(asked) + 1 - intake.feed->capacity;
    if (asked >= reader.granules_ || (to_free > 0 && reader.core_->finishes.empty())) continue;
    double next = std::max(now + (count * intake.granule_cycles),
                           reader.core_->freeing(*intake.lane, to_free));
    const auto under_way = static_cast<std::size_t>(
        std::max(1.0, kDramRead.real() / reader.read_granules_ / intake.granule_bytes()));
    if (reads.size() >= under_way) next = std::max(next, reads[reads.size() - under_way]);
    turns.emplace(next, index);
  }
}

double MemoryReader::book(Timetable& timetable, double first, double count, double now) const {
  const double whole = intake_->feed->granules;
  const double end = now + (count * intake_->granule_cycles);
  if (count >= whole || intake_->claims_by_source.size() < 2)
    return timetable.book(intake_->claims, count / whole, now, end);
  const std::vector<WorkSteps::Run>& runs = intake_->lane->runs;
  double position = std::fmod(first, whole);
  double through = end;
  for (auto run = std::ranges::upper_bound(runs, position, {}, &WorkSteps::Run::end);
       count > kShareRounding; ++run) {
    if (run == runs.end()) {
      run = runs.begin();
      position = 0;
    }
    const double part = std::min(count, run->end - position);
    through = std::max(through, timetable.book(intake_->claims_of(*run), part / whole, now, end));
    position += part;
    count -= part;
  }
  return through;
}

double MemoryReader::fetched(double count, double pace) const {
  const double whole = intake_->feed->granules;
  double time = 0;
  for (int input = 0; count + (input * whole) <= granules_; ++input)
    time = std::max(time, read_by(count + (input * whole)) - (input * pace));
  return time;
}

double MemoryReader::read_by(double count) const {
  const double reads =
      std::clamp(parts_begun(count, 1 / read_granules_), 1.0, static_cast<double>(reads_.size()));
  const double beyond = std::min(reads * read_granules_, granules_) - count;
  // A read that stands for several need not be waited for whole.
  const double early =
      beyond > 0 ? std::max(0.0, beyond - (turn_bytes(*intake_) / intake_->granule_bytes()))
                 : beyond;
  return reads_[static_cast<std::size_t>(reads) - 1] - (early * intake_->granule_cycles);
}

}  // namespace tw
