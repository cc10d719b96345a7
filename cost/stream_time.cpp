#include "cost/stream_time.h"

#include <algorithm>

namespace tw {
namespace {

using enum StreamLoad::Source;

constexpr int kWidestMeasured = 8;
constexpr double kSmallestMeasuredWindow = 4;

double setup_cycles(const StreamLoad& load, double each) {
  return each * load.tiles / load.run_tiles;
}

}  // namespace

double stream_cycles(const StreamLoad& load, const Target& target) {
  const FirmwareSpec& firmware = target.firmware;
  double rate = target.noc.stream.bytes_per_cycle;
  if (load.source == queue || load.source == flat_queue) {
    // One core reads any number of a queue's buffers in a single stream.
    return firmware.dram_entry + (load.bytes() / rate) +
           setup_cycles(load, load.source == queue ? firmware.dram_request : firmware.row);
  }
  if (load.source == untilized) return load.bytes() / firmware.untilize.bytes_per_cycle;
  double each_window = firmware.gather_source * (load.fan_in - 1);
  if (load.source == reordered) each_window += firmware.window;
  if (load.source == resident) each_window = firmware.resend;
  if (load.source != in_order) rate = std::min(rate, firmware.reorder.bytes_per_cycle);
  if (load.fan_in > 1) rate = std::min(rate, target.noc.gather.bytes_per_cycle);
  return (load.windows * each_window) + (load.bytes() / rate) +
         setup_cycles(load, target.noc.run_setup);
}

double sender_cycles(const StreamLoad& load, int streams, int all_streams, const Target& target) {
  const FirmwareSpec& firmware = target.firmware;
  if (firmware.window == 0 || (load.source != reordered && load.source != resident)) return 0;
  const double sending =
      (load.bytes() / firmware.reorder.bytes_per_cycle) + setup_cycles(load, target.noc.run_setup);
  if (load.source == resident) return sending;
  const double each_window = firmware.window + (firmware.fork * (all_streams - 1));
  return sending + (load.windows * each_window * streams / all_streams);
}

double gatherer_cycles(const StreamLoad& load, const Target& target) {
  const bool from_cores = load.source != queue && load.source != flat_queue;
  return from_cores && load.fan_in > 1 ? load.bytes() / target.noc.gather.bytes_per_cycle : 0;
}

bool is_measured(const StreamLoad& load, int all_streams, const Target& target) {
  if (target.firmware.window == 0 || load.source == queue || load.source == flat_queue) return true;
  if (load.fan_in > kWidestMeasured) return false;
  return load.source != reordered ||
         (all_streams <= kWidestMeasured && load.tiles >= kSmallestMeasuredWindow * load.windows);
}

}  // namespace tw
