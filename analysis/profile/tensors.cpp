#include "analysis/profile/tensors.h"

#include <algorithm>
#include <functional>
#include <set>
#include <tuple>

#include "analysis/profile/wording.h"

namespace tw::profiling {
namespace {

/// Some queues, added up.
struct QueueSum {
  std::set<std::string> names;
  double bytes = 0;
  double traffic = 0;
  double known_bytes = 0;  ///< Of those whose padding is known.
  double padding_bytes = 0;

  void add(const QueueSum& other) {
    names.insert(other.names.begin(), other.names.end());
    bytes += other.bytes;
    traffic += other.traffic;
    known_bytes += other.known_bytes;
    padding_bytes += other.padding_bytes;
  }
};

std::string tensor_name(const Queue& queue, const std::string& source, bool is_store) {
  if (is_store) return "state " + queue.name;
  if (!queue.fed_by_host()) return "result of " + source;
  const bool is_constant = queue.kind == QueueKind::ram || queue.entries == 1;
  return is_constant ? "weights of " + source : "input " + queue.name;
}

/// A weight that was cut into pieces is one tensor again, with its bias.
std::map<std::string, QueueSum> tensors_of(const Netlist& netlist, const Tally& tally,
                                           const ModelNotes& notes) {
  std::set<std::string_view> stores;
  for (const Queue& queue : netlist.queues) stores.insert(queue.alias);
  std::map<std::string, QueueSum> tensors;
  for (const Queue& queue : netlist.queues) {
    const auto use = tally.queues.find(queue.name);
    if (use == tally.queues.end()) continue;
    const std::string name = tensor_name(queue, use->second.source, stores.contains(queue.name));
    const Bytes entry = tile_bytes(queue.format, queue.tile) * queue.blocking.shape().tiles();
    const double bytes = entry.real() * (queue.kind == QueueKind::ram ? queue.entries : 1);
    QueueSum own{{name}, bytes, use->second.traffic};
    if (const auto padding = notes.padding.find(queue.name); padding != notes.padding.end()) {
      own.known_bytes = bytes;
      own.padding_bytes = bytes * padding->second;
    }
    tensors[name].add(own);
  }
  return tensors;
}

}  // namespace

std::vector<Profile::LikeTensors> like_tensors(const Netlist& netlist, const Tally& tally,
                                               const ModelNotes& notes) {
  // Layers differ a little in their small constants, so sizes are compared as they are shown.
  std::map<std::pair<std::string, std::string>, QueueSum> groups;
  QueueSum all;
  for (const auto& [name, sum] : tensors_of(netlist, tally, notes)) {
    groups[{in_any_layer(name), bytes_text(sum.bytes)}].add(sum);
    all.add(sum);
  }
  std::vector<Profile::LikeTensors> tensors;
  for (const auto& [key, sum] : groups) {
    const auto count = static_cast<int>(sum.names.size());
    tensors.push_back({common_name(sum.names), count, sum.bytes / count, sum.traffic});
    if (2 * sum.known_bytes > sum.bytes)
      tensors.back().padding = sum.padding_bytes / sum.known_bytes;
  }
  std::ranges::stable_sort(tensors, std::greater(), [&](const Profile::LikeTensors& each) {
    return std::max(each.count * each.bytes / std::max(1.0, all.bytes),
                    each.traffic / std::max(1.0, all.traffic));
  });
  return tensors;
}

}  // namespace tw::profiling
