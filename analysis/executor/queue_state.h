#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "analysis/executor/trace.h"

namespace tw::executor {

/// A QueueSetting with its variables read.
struct SettingValues {
  bool resident = false;  ///< `prologue` or `epilogue`: every input sees one entry.
  bool zero = false;
  bool read_only = false;
  std::int64_t local_read = 0;
  std::int64_t global_read = 0;
  std::int64_t write = 0;
  std::int64_t local_step = 1;
  std::int64_t global_step = 0;
  std::int64_t write_step = 0;
};

/// One queue or ram while programs are traced: its pointers, and which value each entry holds.
class QueueState {
 public:
  /// One t-slice of a value.
  struct Slice {
    ValueId value;
    int t;
  };

  /// `supply` may be null.
  QueueState(const Queue& queue, const Supply* supply, Trace& trace);

  /// Makes this ram another view of the memory of `base`.
  void alias(QueueState& base);
  void allocate();

  // A run of a graph calls these in order, `advance` after each input.
  void begin(const SettingValues& setting);
  [[nodiscard]] ValueId read();
  /// What a gradient op adds to.
  [[nodiscard]] ValueId sum_so_far() { return entry_at(write_); }
  void write(ValueId value);
  void advance();
  void end();

  // A variable that the latest setting names has changed.
  void move_local_read(std::int64_t pointer);
  void move_global_read(std::int64_t pointer);
  void move_write(std::int64_t pointer);

  /// Up to `limit` entries as the host reads them: all that a FIFO was given, or a ram's slots.
  [[nodiscard]] std::vector<ValueId> collect(std::int64_t limit);
  /// Of a ram that has aliases: what they wrote into the entry that was written last, by t-slice.
  [[nodiscard]] std::map<int, Slice> latest_slices() const;
  [[nodiscard]] std::int64_t entries_written() const { return std::ssize(written_); }
  /// One past the furthest of the host's entries that was read.
  [[nodiscard]] std::int64_t entries_taken() const { return taken_; }
  /// The pieces in which one entry is kept.
  [[nodiscard]] int pieces() const { return base_ != nullptr ? queue_->blocking.t : 1; }
  [[nodiscard]] const Queue& queue() const { return *queue_; }

 private:
  [[nodiscard]] bool is_ram() const { return queue_->kind == QueueKind::ram; }
  [[nodiscard]] std::int64_t wrapped(std::int64_t pointer) const;
  ValueId entry_at(std::int64_t pointer);
  ValueId host_entry(std::int64_t number);
  ValueId zeros();
  ValueId resliced_entry(std::int64_t slot);
  Slice first_contents(std::int64_t slice);
  void store(std::int64_t slot, ValueId value);
  [[noreturn]] void refuse(std::string why) const;

  const Queue* queue_;
  const Supply* supply_;
  Trace* trace_;

  SettingValues setting_;
  bool has_setting_ = false;
  std::int64_t local_read_ = 0;
  std::int64_t global_read_ = 0;
  std::int64_t write_ = 0;
  std::int64_t popped_ = 0;  // How far `global_read_` has moved, without wrapping.
  std::int64_t taken_ = 0;
  std::optional<ValueId> current_;  // What this input has read.

  std::map<std::int64_t, ValueId> slots_;
  std::map<std::int64_t, ValueId> host_entries_;
  std::optional<ValueId> zeros_;
  std::vector<ValueId> written_;

  // Views agree on t-slices but not on entries, so aliased memory is kept by slice, in the base.
  QueueState* base_ = nullptr;
  std::vector<QueueState*> views_;
  std::map<std::int64_t, Slice> slices_;
  std::int64_t latest_slice_ = 0;
};

}  // namespace tw::executor
