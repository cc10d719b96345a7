#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cost/transfer_time.h"

namespace tw {

/// The time for which some tiles keep a link, a port, a DRAM bank or a core's firmware busy.
struct Claim {
  int resource = 0;
  double cycles = 0;
};

/// Answers what the flows of an epoch claim for each input.
class ClaimFinder {
 public:
  ClaimFinder(std::span<const Flow> flows, const Target& target, Placement placement);

  [[nodiscard]] int resources() const;
  /// Of the tiles that `cell` of the flow's op takes in, multicasts or writes. Under an ideal
  /// placement, of the whole flow.
  [[nodiscard]] std::vector<Claim> of(const Flow& flow, int cell);
  /// Of as many tiles as a cell takes in, if all went the way of `transfer`. Needs a placement.
  [[nodiscard]] std::vector<Claim> of(const Flow& flow, Transfer transfer);

 private:
  [[nodiscard]] std::vector<Claim> placed(const Flow& flow, std::span<const Transfer> transfers,
                                          int cell);
  [[nodiscard]] std::vector<Claim> ideal(const Flow& flow) const;

  [[nodiscard]] int fabric_resources() const;
  /// What sends that core's output. The next resource gathers its inputs.
  [[nodiscard]] int firmware_of(int op, int cell) const;

  std::span<const Flow> flows_;
  const Target& target_;
  std::optional<NocRouter> router_;  // Empty under an ideal placement.
  Route scratch_;
  std::vector<int> first_cores_;  // By op, and then their count. An ideal op counts as one core.
};

}  // namespace tw
