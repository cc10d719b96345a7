#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

#include "analysis/diff/diff.h"

namespace tw {
namespace {

/// Builds the text, and keeps each list in it to a length.
class Page {
 public:
  explicit Page(std::size_t longest_list) : longest_list_(longest_list) {}

  void line(const std::string& text) { text_ += text + '\n'; }

  template <class Items, class Write>
  void list(const Items& items, std::string_view indent, Write write) {
    const std::size_t shown = std::min(items.size(), longest_list_);
    for (std::size_t index = 0; index < shown; ++index) write(items[index]);
    if (shown == items.size()) return;
    line(fmt::format("{}... and {} more (--all shows them)", indent, items.size() - shown));
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::size_t longest_list_;
  std::string text_;
};

void write_change(const Change& change, Page& page) {
  constexpr std::array kSigns{'+', '-', '~'};
  page.line(fmt::format("  {} {}", kSigns[static_cast<std::size_t>(change.kind)],
                        change.name.empty() ? change.part : change.name));
  page.list(change.fields, "      ", [&](const FieldChange& field) {
    page.line(fmt::format("      {}: {} -> {}", field.key,
                          field.before.empty() ? "(none)" : field.before,
                          field.after.empty() ? "(none)" : field.after));
  });
}

void write_changes(std::span<const Change> changes, Page& page) {
  if (changes.empty()) page.line("The netlists say the same.");
  while (!changes.empty()) {
    const std::string& part = changes.front().part;
    const auto group = changes.first(std::ranges::count(changes, part, &Change::part));
    const auto count = [&](Change::Kind kind) {
      return std::ranges::count(group, kind, &Change::kind);
    };
    page.line(fmt::format("{}{}: {} added, {} removed, {} changed", part,
                          part.ends_with('s') ? "" : "s", count(Change::Kind::added),
                          count(Change::Kind::removed), count(Change::Kind::changed)));
    page.list(group, "  ", [&](const Change& change) { write_change(change, page); });
    changes = changes.subspan(group.size());
  }
}

std::string row(const Shift& shift, const std::string& label) {
  return fmt::format("  {:>12.0f} {:>12.0f} {:>+12.0f}  {}", shift.before, shift.after,
                     shift.change(), label);
}

std::string span_of(const std::vector<std::string>& epochs) {
  if (epochs.empty()) return "(none)";
  if (epochs.size() == 1) return epochs.front();
  return fmt::format("{} to {} ({})", epochs.front(), epochs.back(), epochs.size());
}

std::string from_to(const std::string& before, const std::string& after) {
  return before == after ? before : fmt::format("{} -> {}", before, after);
}

void write_time(const TimeShift& time, Page& page) {
  const Shift& rate = time.samples_per_second;
  page.line(rate.before > 0
                ? fmt::format("\nModelled throughput: {:.3f} times", rate.after / rate.before)
                : "\nModelled throughput");
  page.line(fmt::format("  {:>12} {:>12} {:>12}", "before", "after", "change"));
  for (const Shift& shift : {rate, time.cycles_per_sample, time.latency_cycles, time.epochs}) {
    page.line(row(shift, shift.name));
  }

  std::vector<Stretch> moved = time.stretches;
  std::erase_if(moved, [](const Stretch& stretch) { return stretch.cycles.change() == 0; });
  std::ranges::stable_sort(moved, {},
                           [](const Stretch& each) { return -std::abs(each.cycles.change()); });
  if (!moved.empty()) {
    page.line("\nCycles per sample, by cause");
    for (const Shift& cause : time.by_cause) page.line(row(cause, cause.name));
    page.line("\nCycles per sample, by the epochs that hold the same ops");
  }
  page.list(moved, "  ", [&](const Stretch& stretch) {
    page.line(
        row(stretch.cycles,
            fmt::format("{}; limited by {}",
                        from_to(span_of(stretch.epochs_before), span_of(stretch.epochs_after)),
                        from_to(stretch.limiter_before, stretch.limiter_after))));
  });
  if (!time.op_paces.empty()) page.line("\nCycles per input, by op");
  page.list(time.op_paces, "  ", [&](const Shift& op) { page.line(row(op, op.name)); });
}

}  // namespace

std::string diff_text(const Diff& diff, bool everything) {
  constexpr std::size_t kScreenful = 12;
  Page page(everything ? std::numeric_limits<std::size_t>::max() : kScreenful);
  write_changes(diff.changes, page);
  if (diff.time) {
    write_time(*diff.time, page);
  } else {
    page.line("\nTime is not compared, because of the rules that are broken.");
  }
  return page.text();
}

}  // namespace tw
