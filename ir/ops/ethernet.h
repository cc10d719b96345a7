#pragma once

#include <optional>
#include <vector>

#include "arch/op_kind.h"
#include "ir/ops/attributes.h"

namespace tw::chip {

class Model;

/// A copy that runs on Ethernet cores.
struct Ethernet {
  std::optional<int> dest_device;
  std::vector<int> ingress_channels;
  std::vector<int> egress_channels;

  void spell(auto&& key) const {
    key("dest_device", &Ethernet::dest_device);
    key("ingress_channels", &Ethernet::ingress_channels);
    key("egress_channels", &Ethernet::egress_channels);
  }
  [[nodiscard]] OpKind kind() const { return OpKind::ethernet_datacopy; }
  static const Model& model();
  bool operator==(const Ethernet&) const = default;
};

}  // namespace tw::chip
