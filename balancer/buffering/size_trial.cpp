#include "balancer/buffering/size_trial.h"

#include <algorithm>
#include <utility>

#include "balancer/buffering/trial_edges.h"
#include "cost/stalls/stalls.h"

namespace tw {
namespace {

ChannelOptions options_for(const Pipeline::Channel& channel, const Trial& trial,
                           const Dataflow& dataflow) {
  if (!original_edge(trial, dataflow, channel.reader)) return {};
  const Op& producer = *trial.epoch().ops[channel.producer].op;
  const Op& reader = *trial.epoch().ops[channel.reader.op_index].op;
  const Bytes tile = tile_bytes(producer.out_format, producer.tile);
  const bool fixed = reader.operands[channel.reader.operand].kernel_broadcast > 0;
  return {fixed ? Bytes{} : tile * channel.granule_tiles, tile * producer.blocking.shape().tiles()};
}

}  // namespace

std::vector<Bytes> spare_l1(const Trial& trial, const Target& target) {
  std::vector<Bytes> spare;
  for (const CoreUse& resources : trial.resources) {
    spare.push_back(target.core.l1_usable - resources.l1.total());
  }
  // The NOPs of a chain share one buffer size, so all have as little room as the fullest.
  const std::vector<Provenance>& origins = trial.built->provenance;
  for (std::size_t op = 0; op < spare.size(); ++op) {
    for (std::size_t other = 0; origins[op].buffers && other < spare.size(); ++other) {
      if (origins[other].buffers == origins[op].buffers) {
        spare[op] = std::min(spare[op], spare[other]);
      }
    }
  }
  return spare;
}

Sizing size_trial(const Trial& trial, const TrialContext& context, std::vector<Bytes> spare) {
  const std::vector<Flow> flows = epoch_flows(trial.epoch(), *context.target, *context.routes);
  Pipeline pipeline = pipeline_of(trial.epoch(), trial.estimate, flows, *context.target);
  SizingProblem problem{trial.estimate.period, trial.epoch().input_count, std::move(spare)};
  for (const Pipeline::Channel& channel : pipeline.channels()) {
    problem.channels.push_back(options_for(channel, trial, *context.dataflow));
  }
  return size_channels(std::move(pipeline),
                       pipeline_of(trial.epoch(), trial.estimate, flows, *context.target,
                                   context.tuning->congestion),
                       std::move(problem));
}

}  // namespace tw
