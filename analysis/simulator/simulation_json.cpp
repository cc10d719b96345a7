#include <nlohmann/json.hpp>

#include "analysis/simulator/describe.h"

namespace tw {
namespace {

using Json = nlohmann::ordered_json;

Json epoch_json(const SimulatedEpoch& epoch) {
  Json ops = Json::array();
  for (const SimulatedOp& op : epoch.ops) {
    ops.push_back({{"name", op.name},
                   {"busy_cycles", op.busy.count},
                   {"starved_cycles", op.starved.count},
                   {"blocked_cycles", op.blocked.count}});
  }
  return {{"name", epoch.name},
          {"input_count", epoch.input_count},
          {"inputs_simulated", epoch.input_count - epoch.skipped.count},
          {"cut_short", !epoch.skipped.settled},
          {"switch_cycles", epoch.switch_time.count},
          {"prologue_cycles", epoch.prologue.count},
          {"first_input_cycles", epoch.first_input.count},
          {"period", epoch.period.count},
          {"cycles", epoch.total().count},
          {"busiest", epoch.busiest},
          {"busiest_load", epoch.busiest_load},
          {"ops", std::move(ops)}};
}

Json ring_json(const Deadlock& deadlock) {
  Json ring = Json::array();
  for (const Wait& wait : deadlock.ring) {
    ring.push_back({{"op", wait.op},
                    {"waits_for", wait.waits_for},
                    {"state", name_of(wait.activity)},
                    {"reason", wait.reason}});
  }
  return ring;
}

Json cure_json(const Cure& cure) {
  if (cure.kind == Cure::Kind::queue_entries) {
    return {{"queue", cure.name}, {"entries", cure.needed}, {"message", describe(cure)}};
  }
  return {{"op", cure.name},
          {"operand", cure.operand},
          {"from", cure.producer},
          {"input_buf_min_size_tiles", cure.needed},
          {"fits_l1", cure.l1_shortfall == Bytes{}},
          {"message", describe(cure)}};
}

}  // namespace

Json simulation_json(const Simulation& simulation) {
  Json json = {{"cycles_per_sample", nullptr},
               {"samples_per_second", nullptr},
               {"latency_cycles", nullptr},
               {"deadlock", nullptr}};
  if (simulation.deadlock) {
    json["deadlock"] = ring_json(*simulation.deadlock);
    json["deadlock_epoch"] = simulation.deadlock->epoch;
    json["cures"] = Json::array();
    for (const Cure& cure : simulation.deadlock->cures) json["cures"].push_back(cure_json(cure));
  } else {
    json["cycles_per_sample"] = simulation.cycles_per_sample;
    json["samples_per_second"] = simulation.samples_per_second;
    json["latency_cycles"] = simulation.latency.count;
  }
  json["epochs"] = Json::array();
  for (const SimulatedEpoch& epoch : simulation.epochs) json["epochs"].push_back(epoch_json(epoch));
  return json;
}

}  // namespace tw
