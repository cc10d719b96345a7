#include "ir/ops/ethernet.h"

#include <algorithm>

#include "ir/ops/kernel_rules.h"
#include "ir/ops/model.h"

namespace tw::chip {
namespace {

class EthernetModel : public TilewiseModel {
  OpTraits traits(const ChipOp& /*kind*/) const override {
    return {.tilewise = true, .on_workers = false};
  }

  OperandRole role(const ChipOp& /*kind*/, int /*operand*/) const override { return {}; }

  void check(const EpochOp& op, const Target& target, Findings& findings) const override {
    const auto& own = op.op->kind.get<Ethernet>();
    findings.require(target.features.ethernet, "feature-missing", "{} has no Ethernet",
                     target.arch);
    const int destination = own.dest_device.value_or(0);
    findings.require(destination >= 0 && destination < std::ssize(target.chips), "device-missing",
                     "its dest_device is {}, and {} has {} chip(s)", destination, target.name,
                     target.chips.size());
    const std::int64_t cores = op.op->blocking.grid.area();
    for (const auto* channels : {&own.ingress_channels, &own.egress_channels}) {
      findings.require(channels->empty() || std::ssize(*channels) == cores, "ethernet-channels",
                       "it lists {} channels for {} cores", channels->size(), cores);
      for (const int channel : *channels) {
        findings.require(channel >= 0 && channel < std::ssize(target.ethernet.cores),
                         "ethernet-channels", "it names channel {}, but a chip has {}", channel,
                         target.ethernet.cores.size());
      }
    }
  }
};

}  // namespace

const Model& Ethernet::model() { return only<EthernetModel>(); }

}  // namespace tw::chip
