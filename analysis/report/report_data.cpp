#include "analysis/report/report_data.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "analysis/profile/profile.h"
#include "analysis/simulator/describe.h"
#include "cost/epoch_time.h"
#include "cost/kernel_buffers.h"

namespace tw {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kBusiestShown = 3;

std::string to_string(Extent extent) { return fmt::format("{}×{}", extent.rows, extent.cols); }

std::string to_string(TileShape shape) {
  return fmt::format("{}×{}×{}", shape.t, shape.rows, shape.cols);
}

/// Three digits are all that the page can show, and they keep the file small.
double rounded_share(double share) { return std::round(share * 1000) / 1000; }

Json chip_json(const Platform& target) {
  Json dram = Json::array();
  for (std::size_t channel = 0; channel < target.dram.channels.size(); ++channel) {
    for (const NocNode port : target.dram.channels[channel])
      dram.push_back({port.x, port.y, channel});
  }
  Json worker_ys = Json::array();
  for (const Chip& chip : target.chips) worker_ys.push_back(chip.worker_ys);
  return {{"name", target.name},
          {"rows", target.grid.rows},
          {"cols", target.grid.cols},
          {"l1", target.core.l1_usable.count},
          {"banks_per_channel", target.dram.banks_per_channel},
          {"noc_rows", target.noc.size.rows},
          {"noc_cols", target.noc.size.cols},
          {"worker_xs", target.noc.worker_xs},
          {"worker_ys", std::move(worker_ys)},
          {"dram_ports", std::move(dram)},
          {"pcie", {target.host.pcie.x, target.host.pcie.y}}};
}

Json queue_json(const Queue& queue) {
  return {{"name", queue.name},
          {"memory", queue.memory == Memory::host ? "host" : "DRAM"},
          {"entries", queue.entries},
          {"constant", queue.fed_by_host() && (queue.kind == QueueKind::ram || queue.entries == 1)},
          {"from_host", queue.fed_by_host()},
          {"bytes", (tile_bytes(queue.format, queue.tile) * queue.blocking.shape().tiles()).count}};
}

class EpochWriter {
 public:
  EpochWriter(const ReportSubject& subject, const Epoch& epoch, const EpochEstimate& estimate,
              RouteCache& cache)
      : subject_(subject),
        target_(*subject.target),
        epoch_(epoch),
        estimate_(estimate),
        router_(target_),
        flows_(epoch_flows(epoch, target_, cache)),
        loads_(resource_loads(flows_, Phase::each_input, router_)),
        resources_(target_.runtime->measure(epoch, target_, cache, {})) {}

  [[nodiscard]] Json write(const SimulatedEpoch* simulated) {
    Json ops = Json::array();
    for (int index = 0; std::cmp_less(index, epoch_.ops.size()); ++index) {
      ops.push_back(op_json(index));
      if (simulated == nullptr) continue;
      const SimulatedOp& op = simulated->ops[index];
      const double whole = std::max(1.0, simulated->pipeline.real());
      ops.back()["starved"] = rounded_share(op.starved.real() / whole);
      ops.back()["blocked"] = rounded_share(op.blocked.real() / whole);
    }
    std::set<int> chips;
    for (const OpGraph* graph : epoch_.graphs) chips.insert(router_.chip_of(graph->device));
    Json chip_loads = Json::array();
    for (const int chip : chips) chip_loads.push_back(loads_json(chip));
    return {{"name", epoch_.name},
            {"inputs", estimate_.input_count},
            {"cores", estimate_.cores},
            {"switch", estimate_.switch_time.count},
            {"prologue", estimate_.prologue.count},
            {"fill", estimate_.fill.count},
            {"stalls", estimate_.stalls.count},
            {"period", estimate_.period.count},
            {"total", estimate_.total().count},
            {"limiter", estimate_.limiter.text},
            {"limiter_kind", name_of(estimate_.limiter.kind)},
            {"limiter_op", estimate_.limiter.op_index},
            {"ops", std::move(ops)},
            {"queues", std::move(queues_json_)},
            {"chips", std::move(chip_loads)},
            {"busiest", busiest_json()}};
  }

 private:
  [[nodiscard]] Json op_json(int index) {
    const EpochOp& resolved = epoch_.ops[index];
    const Op& op = *resolved.op;
    const L1Use& l1 = resources_[index].l1;
    Json sinks = Json::array();
    for (const Queue* queue : resolved.sinks) sinks.push_back(queue_index(*queue));
    const bool on_workers = op.kind.traits().on_workers;
    Json json = {
        {"name", op.name},
        {"kind", op.kind.label()},
        {"chip", router_.chip_of(resolved.graph->device)},
        {"at", {op.location.row, op.location.col}},
        {"size", {on_workers ? op.footprint().rows : 0, on_workers ? op.footprint().cols : 0}},
        {"grid", to_string(op.blocking.grid)},
        {"blocks", fmt::format("t {}, mblock {}, ublock {}", op.blocking.t,
                               to_string(op.blocking.mblock), to_string(op.blocking.ublock))},
        {"shape", to_string(op.blocking.shape())},
        {"format", fmt::format("{}, {}", name_of(op.out_format), name_of(op.fidelity))},
        {"kernel", estimate_.ops[index].kernel.count},
        {"l1",
         {l1.inputs.count, l1.output.count, l1.intermediates.count, l1.resident.count,
          (l1.pipes + l1.overlay).count}},
        {"operands", operands_json(index)},
        {"sinks", std::move(sinks)}};
    if (op.attributes.m_k > 0) {
      json["blocks"] = fmt::format("{}, m_k {}, u_kt {}", json["blocks"].get<std::string>(),
                                   op.attributes.m_k, op.attributes.u_kt);
    }
    const auto source = subject_.notes.model.ops.find(op.name);
    if (source != subject_.notes.model.ops.end() && !source->second.source.empty() &&
        source->second.source != op.name) {
      json["source"] = source->second.source;
    }
    return json;
  }

  [[nodiscard]] Json operands_json(int index) {
    const EpochOp& op = epoch_.ops[index];
    Json operands = Json::array();
    for (int operand = 0; std::cmp_less(operand, op.sources.size()); ++operand) {
      const Source& source = op.sources[operand];
      Json& json = operands.emplace_back(Json::object());
      if (source.op != nullptr) {
        json["op"] = source.op_index;
      } else {
        json["queue"] = queue_index(*source.queue);
      }
      if (source.prologue) json["resident"] = true;
      const Tms& tms = op.op->operands[operand].tms;
      if (!tms.empty()) json["tms"] = tw::to_string(tms);
      const auto flow = std::ranges::find_if(flows_, [&](const Flow& candidate) {
        return candidate.op_index == index && candidate.operand == operand && !candidate.once;
      });
      if (flow == flows_.end()) continue;
      json["cycles"] = whole_cycles(flow->stream_cycles()).count;
      json["buffer"] = input_buffer_tiles(op, operand);
    }
    return operands;
  }

  std::size_t queue_index(const Queue& queue) {
    const auto [entry, is_new] = queue_indices_.emplace(&queue, queue_indices_.size());
    if (is_new) queues_json_.push_back(queue_json(queue));
    return entry->second;
  }

  /// Of the epoch's period.
  [[nodiscard]] double share_of(ResourceId resource) const {
    return rounded_share(loads_[resource] / router_.fabric().bandwidth(resource).bytes_per_cycle /
                         std::max(1.0, estimate_.period.real()));
  }

  /// A link is its NoC, its router's x and y, 1 if it goes along y, and its load.
  [[nodiscard]] Json loads_json(int chip) const {
    const Fabric& fabric = router_.fabric();
    Json links = Json::array();
    for (const Noc noc : {Noc::zero, Noc::one}) {
      for (NocNode node; node.y < target_.noc.size.rows; ++node.y) {
        for (node.x = 0; node.x < target_.noc.size.cols; ++node.x) {
          const double along_x = share_of(fabric.link_along_x(chip, noc, node));
          const double along_y = share_of(fabric.link_along_y(chip, noc, node));
          if (along_x > 0) links.push_back({noc, node.x, node.y, 0, along_x});
          if (along_y > 0) links.push_back({noc, node.x, node.y, 1, along_y});
        }
      }
    }
    Json dram = Json::array();
    for (int bank = 0; bank < target_.dram.banks(); ++bank)
      dram.push_back(share_of(fabric.dram_bank(chip, bank)));
    return {{"chip", chip},
            {"links", std::move(links)},
            {"dram", std::move(dram)},
            {"pcie",
             {share_of(fabric.pcie(chip, Direction::in)),
              share_of(fabric.pcie(chip, Direction::out))}}};
  }

  /// The most loaded NoC links and ports and Ethernet links.
  [[nodiscard]] Json busiest_json() const {
    const Fabric& fabric = router_.fabric();
    std::vector<std::pair<double, ResourceId>> ranked;
    for (ResourceId resource = 0; resource < fabric.size(); ++resource) {
      const ResourceKind kind = fabric.kind(resource);
      if (loads_[resource] > 0 && kind != ResourceKind::dram_channel &&
          kind != ResourceKind::pcie) {
        ranked.emplace_back(-share_of(resource), resource);
      }
    }
    std::ranges::sort(ranked);
    ranked.resize(std::min(ranked.size(), kBusiestShown));
    Json list = Json::array();
    for (const auto& [negated, resource] : ranked) {
      list.push_back({{"name", fabric.name(resource)}, {"load", -negated}});
    }
    return list;
  }

  const ReportSubject& subject_;
  const Platform& target_;
  const Epoch& epoch_;
  const EpochEstimate& estimate_;
  NocRouter router_;
  std::vector<Flow> flows_;
  std::vector<double> loads_;
  std::vector<CoreUse> resources_;
  std::map<const Queue*, std::size_t> queue_indices_;
  Json queues_json_ = Json::array();
};

Json notes_json(const ReportSubject& subject) {
  const ReportNotes& notes = subject.notes;
  Json buffers = Json::array();
  for (const ReportNotes::Buffer& buffer : notes.buffers) {
    buffers.push_back({{"to", buffer.to}, {"why", buffer.why}});
  }
  Json warnings = Json::array();
  for (const Problem& problem : notes.warnings) warnings.push_back(describe(problem, "warning"));
  Json json = {{"work_bound", notes.work_bound},
               {"search_bound", notes.search_bound},
               {"cuts", notes.cut_reasons},
               {"buffers", std::move(buffers)},
               {"warnings", std::move(warnings)}};
  if (notes.step) {
    json["step"] = {{"batch", notes.step->batch},
                    {"seconds", notes.step->seconds},
                    {"dram_limit_seconds", notes.step->dram_limit_seconds}};
  }
  if (!notes.advice.empty()) json["advice"] = Json::parse(notes.advice);
  if (subject.simulation != nullptr && subject.simulation->deadlock) {
    json["deadlock"] = describe(*subject.simulation->deadlock);
  } else if (subject.simulation != nullptr) {
    json["simulated_samples_per_second"] = subject.simulation->samples_per_second;
    json["simulated_cycles_per_sample"] = subject.simulation->cycles_per_sample;
    json["simulated_latency_seconds"] =
        subject.simulation->latency.real() / subject.target->clock_hz;
  }
  return json;
}

}  // namespace

Json report_data(const ReportSubject& subject, const Monitor& monitor) {
  const Platform& target = *subject.target;
  const std::vector<Epoch> epochs = resolve_epochs(*subject.netlist);
  RouteCache cache;
  const Estimate pace =
      subject.estimate != nullptr ? *subject.estimate : estimate(*subject.netlist, target);
  const bool simulated = subject.simulation != nullptr && !subject.simulation->deadlock;
  Json epochs_json = Json::array();
  for (std::size_t index = 0; index < epochs.size(); ++index) {
    monitor.poll();
    epochs_json.push_back(EpochWriter(subject, epochs[index], pace.epochs[index], cache)
                              .write(simulated ? &subject.simulation->epochs[index] : nullptr));
  }
  Json data = {{"title", subject.title},
               {"target", chip_json(target)},
               {"cycles_per_sample", pace.cycles_per_sample},
               {"samples_per_second", pace.samples_per_second},
               {"latency_seconds", pace.latency.real() / target.clock_hz},
               {"host_limiter", pace.host_limiter},
               {"epochs", std::move(epochs_json)}};
  const ReportNotes& notes = subject.notes;
  data["profile"] = profile_json(profile(*subject.netlist, pace, target, notes.model,
                                         notes.step ? notes.step->program : "", cache));
  data.update(notes_json(subject));
  return data;
}

}  // namespace tw
