#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/simulator/kernel_script.h"

namespace tw::sim {

/// Takes down a kernel's waits, pops and packs as its source spells them, and keeps only those
/// that can make it wait or that another core can notice.
class ScriptBuilder {
 public:
  explicit ScriptBuilder(const KernelContext& context);

  [[nodiscard]] const OperandFeed& feed(int operand) const { return feeds_[operand]; }
  [[nodiscard]] int operands() const { return static_cast<int>(feeds_.size()); }

  /// Waits until the operand's buffer holds `tiles`.
  void wait(int operand, std::int64_t tiles);
  /// Frees `tiles`. Those not yet waited for are waited for a granule at a time.
  void pop(int operand, std::int64_t tiles);
  /// Only the ratios of weights matter: `finish` scales them to the kernel's time.
  void work(double weight);
  /// Waits for room for the whole of the current output mblock.
  void reserve_mblock();
  void pack(std::int64_t tiles);

  /// These two bracket each t-slice of the output, and see to kernel broadcasts.
  void begin_slice();
  void end_slice();

  [[nodiscard]] KernelScript finish(double cycles) &&;

 private:
  struct Progress {
    std::int64_t waited = 0;
    std::int64_t popped = 0;
  };

  [[nodiscard]] bool is_streamed(int operand) const;
  void wait_until(int operand, std::int64_t position);
  void drain_until(int operand, std::int64_t position);
  void reserve_until(std::int64_t position);

  std::span<const OperandFeed> feeds_;
  std::int64_t mblock_tiles_;
  int slices_;
  bool has_output_;
  bool whole_mblocks_;
  std::vector<Progress> progress_;
  int slice_ = 0;
  std::int64_t reserved_ = 0;
  std::int64_t packed_ = 0;
  std::vector<Action> actions_;
};

}  // namespace tw::sim
