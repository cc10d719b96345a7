#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>
#include <span>

#include "analysis/profile/profile.h"
#include "analysis/profile/wording.h"

namespace tw {
namespace {

using profiling::bytes_text;
using profiling::percent;

constexpr std::size_t kMostInJson = 32;
constexpr std::size_t kMostInText = 4;

template <class Entry>
std::span<const Entry> first_of(const std::vector<Entry>& entries, std::size_t most) {
  return std::span(entries).first(std::min(most, entries.size()));
}

nlohmann::ordered_json parts_json(const std::vector<Profile::Part>& parts) {
  auto list = nlohmann::ordered_json::array();
  for (const Profile::Part& part : first_of(parts, kMostInJson)) {
    list.push_back({{"name", part.name}, {"share", part.share}});
    if (!part.mostly.empty()) list.back()["mostly"] = part.mostly;
  }
  return list;
}

std::string parts_text(const char* heading, const std::vector<Profile::Part>& parts) {
  std::string text = fmt::format("\ntime  {}\n", heading);
  for (const Profile::Part& part : first_of(parts, kMostInText)) {
    text += fmt::format("{:>4}  {}{}\n", percent(part.share), part.name,
                        part.mostly.empty() ? "" : ", mostly " + part.mostly);
  }
  return text;
}

std::string epochs_text(const std::vector<Profile::LikeEpochs>& groups) {
  std::string text = "\ntime  epochs  their heaviest op, and what limits them\n";
  for (const Profile::LikeEpochs& group : first_of(groups, kMostInText)) {
    text += fmt::format("{:>4}  {:>6}  {}; {}\n", percent(group.share), group.epochs.size(),
                        group.heaviest, group.limiter);
  }
  return text;
}

std::string tensors_text(const std::vector<Profile::LikeTensors>& tensors) {
  std::string text = "\n        size  traffic  padding  tensor\n";
  for (const Profile::LikeTensors& each : first_of(tensors, kMostInText)) {
    const std::string count = each.count > 1 ? fmt::format("{} x ", each.count) : "";
    text += fmt::format("{:>12}  {:>7}  {:>7}  {}\n", count + bytes_text(each.bytes),
                        bytes_text(each.traffic), each.padding ? percent(*each.padding) : "-",
                        each.name);
  }
  return text;
}

std::string dram_line(const Profile& profile) {
  if (profile.channels.empty()) return {};
  const auto size = [](std::int64_t bytes) { return bytes_text(static_cast<double>(bytes)); };
  const auto [least, most] = std::ranges::minmax(profile.channels);
  return fmt::format("\nDRAM:     {} taken of {}, from {} to {} a channel; {} moved a {}\n",
                     size(std::reduce(profile.channels.begin(), profile.channels.end())),
                     size(profile.channel_size * std::ssize(profile.channels)), size(least),
                     size(most), bytes_text(profile.dram_traffic),
                     profile.program.empty() ? "sample" : "step");
}

}  // namespace

nlohmann::ordered_json profile_json(const Profile& profile) {
  using Ordered = nlohmann::ordered_json;
  Ordered epochs = Ordered::array();
  for (const Profile::LikeEpochs& group : profile.epochs) {
    epochs.push_back({{"epochs", group.epochs},
                      {"share", group.share},
                      {"heaviest", group.heaviest},
                      {"limiter", group.limiter}});
  }
  Ordered tensors = Ordered::array();
  for (const Profile::LikeTensors& each : first_of(profile.tensors, kMostInJson)) {
    tensors.push_back({{"name", each.name},
                       {"count", each.count},
                       {"bytes", each.bytes},
                       {"traffic_bytes", each.traffic},
                       {"padding", each.padding ? Ordered(*each.padding) : Ordered()}});
  }
  return {{"program", profile.program.empty() ? Ordered() : Ordered(profile.program)},
          {"findings", profile.findings},
          {"kinds", parts_json(profile.kinds)},
          {"modules", parts_json(profile.modules)},
          {"like_epochs", std::move(epochs)},
          {"tensors", std::move(tensors)},
          {"dram_traffic_bytes", profile.dram_traffic},
          {"dram_bytes_by_channel", profile.channels},
          {"dram_channel_bytes", profile.channel_size}};
}

std::string profile_text(const Profile& profile) {
  std::string text;
  for (const std::string& finding : profile.findings) text += fmt::format("- {}\n", finding);
  return text + parts_text("kind of op", profile.kinds) + parts_text("module", profile.modules) +
         epochs_text(profile.epochs) + tensors_text(profile.tensors) + dram_line(profile);
}

}  // namespace tw
