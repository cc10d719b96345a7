#include "backends/metalium/programs.h"

#include <fmt/core.h>

#include <set>

#include "backends/metalium/compute_arguments.h"
#include "backends/metalium/formats.h"
#include "backends/metalium/steps.h"
#include "backends/metalium/wiring.h"
#include "netlist/epochs.h"
#include "support/embedded_file.h"

namespace tw {

std::span<const EmbeddedFile> metalium_files();

}  // namespace tw

namespace tw::metalium {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kProgramsFormatVersion = 2;
/// By tables::Kernel.
constexpr auto kKernelNames =
    word_list("tilewise", "product", "sparse", "reduce", "splice", "embedding");

Json buffer_json(const CircularBuffer& buffer) {
  return {{"index", buffer.index},
          {"format", name_of(buffer.format)},
          {"tiles", buffer.tiles},
          {"tile_bytes", device_tile_bytes(buffer.format).count},
          {"start", buffer.start.count}};
}

/// A kernel is compiled anew for each set of buffers. So every op declares the usual ones, and
/// those that it does not use lie over the others.
Json buffers_json(const CoreLayout& layout) {
  constexpr int kUsualOperands = 8;
  constexpr int kUsualTemporaries = 4;
  std::map<int, CircularBuffer> buffers{{layout.output.index, layout.output}};
  for (const OperandLayout& operand : layout.operands) {
    if (operand.buffer.tiles > 0) buffers[operand.buffer.index] = operand.buffer;
  }
  for (const CircularBuffer& buffer : layout.temporaries) buffers[buffer.index] = buffer;
  for (int index = 0; index < kUsualOperands; ++index)
    buffers.try_emplace(index, CircularBuffer{index});
  for (int index = tables::kFirstTemporary;
       std::cmp_less(index, tables::kFirstTemporary + kUsualTemporaries); ++index)
    buffers.try_emplace(index, CircularBuffer{index});
  Json list = Json::array();
  for (const auto& [index, buffer] : buffers) list.push_back(buffer_json(buffer));
  return list;
}

Json op_json(const EpochOp& whole, const CoreLayout& layout, int inputs,
             std::span<const CoreTables> cores, ConstantPool& pool) {
  const Op& op = *whole.op;
  const auto arguments = [&](const std::vector<tables::Word>& table, AddressRange room) {
    const tables::Address start = pool.add(table);
    return Json::array(
        {start.place, start.offset, table.size() * sizeof(tables::Word), room.begin.count});
  };
  Json list = Json::array();
  for (const CoreTables& core : cores) {
    list.push_back({{"at", {core.at.row, core.at.col}},
                    {"reader", arguments(core.reader, layout.reader_table)},
                    {"writer", arguments(core.writer, layout.writer_table)}});
  }
  return {{"name", op.name},
          {"location", {op.location.row, op.location.col}},
          {"footprint", {op.footprint().rows, op.footprint().cols}},
          {"kernel", kKernelNames[kernel_for(op)]},
          {"fidelity", name_of(op.fidelity)},
          {"wide_dest", op.acc_format == DataFormat::Float32},
          {"arguments", compute_arguments(whole, layout, inputs)},
          {"buffers", buffers_json(layout)},
          {"cores", std::move(list)}};
}

Json pointers_json(const StorePointers& pointers) {
  Json list = Json::array();
  for (const auto& [parameter, start, entries] : pointers.all())
    list.push_back({{"parameter", parameter}, {"start", start}, {"entries", entries}});
  return list;
}

/// With this folder's own headers written in, each once, so that the text stands alone.
std::string kernel_source(std::string_view name, std::set<std::string_view>& included) {
  constexpr std::string_view kInclude = "#include \"";
  std::string source;
  for (std::string_view text = embedded_text(name); !text.empty();) {
    const std::string_view line = text.substr(0, text.find('\n') + 1);
    text.remove_prefix(line.size());
    const std::string_view header =
        line.starts_with(kInclude) ? line.substr(kInclude.size(), line.size() - kInclude.size() - 2)
                                   : "";
    if (embedded_text(header).empty()) {
      if (line != "#pragma once\n") source += line;
    } else if (included.insert(header).second) {
      source += kernel_source(header, included);
    }
  }
  return source;
}

}  // namespace

Programs build_programs(const Netlist& netlist, const Target& target, int samples) {
  const std::vector<Epoch> epochs = resolve_epochs(netlist);
  samples = std::min(samples, std::ranges::max(epochs, {}, &Epoch::input_count).input_count);
  Programs programs{samples, DramLayout(netlist, epochs, target, samples)};
  ConstantPool pool(programs.dram);
  Json list = Json::array();
  Extent grid;
  Bytes l1;
  for (const Epoch& epoch : epochs) {
    const bool once = programs.dram.runs_once(epoch);
    const int inputs = once ? 1 : samples;
    std::vector<CoreLayout> layouts;
    for (const EpochOp& op : epoch.ops) layouts.emplace_back(op);
    const std::vector<std::vector<CoreTables>> tables =
        wire(epoch, layouts, inputs, programs.dram, pool);
    Json ops = Json::array();
    for (std::size_t index = 0; index < epoch.ops.size(); ++index) {
      const Op& op = *epoch.ops[index].op;
      ops.push_back(op_json(epoch.ops[index], layouts[index], inputs, tables[index], pool));
      grid = {std::max(grid.rows, op.location.row + op.footprint().rows),
              std::max(grid.cols, op.location.col + op.footprint().cols)};
      l1 = std::max(l1, layouts[index].use.total());
    }
    list.push_back({{"name", epoch.name},
                    {"program", programs.dram.program_of(epoch)},
                    {"once", once},
                    {"ops", std::move(ops)}});
  }
  const auto size = [&](tables::Arena arena) { return programs.dram.size(arena).count; };
  programs.own_constants = std::move(pool.entries);
  programs.description = {{"format_version", kProgramsFormatVersion},
                          {"arch", target.arch},
                          {"samples", samples},
                          {"grid", {grid.rows, grid.cols}},
                          {"max_side", tables::kMaxSide},
                          {"l1_bytes", l1.count},
                          {"counter_bytes", tables::kCounters * tables::kCounterBytes},
                          {"banks", programs.dram.banks()},
                          {"arenas",
                           {{"constants", size(tables::kConstants)},
                            {"inputs", size(tables::kInputs)},
                            {"outputs", size(tables::kOutputs)},
                            {"scratch", size(tables::kScratch)},
                            {"stores", size(tables::kStores)},
                            {"on_demand", size(tables::kOnDemand)}}},
                          {"pointers", pointers_json(programs.dram.pointers())},
                          {"epochs", std::move(list)}};
  return programs;
}

Files files_of(const Programs& programs) {
  Files files;
  Json description = programs.description;
  std::set<std::string> kernels{"reader", "writer"};
  for (const Json& epoch : description["epochs"]) {
    for (const Json& op : epoch["ops"]) kernels.insert(op["kernel"].get<std::string>());
  }
  for (const std::string& kernel : kernels) {
    std::set<std::string_view> included;
    files[kernel + ".cpp"] = kernel_source(kernel + ".cpp", included);
  }
  for (const auto& [name, home] : programs.dram.homes()) {
    Json& queue = description["queues"][name] = {{"entries", home.entries}};
    for (const auto [place, offset] : home.buffers) queue["buffers"].push_back({place, offset});
  }
  std::string& tables = files["programs.bin"];
  for (const auto& [bytes, address] : programs.own_constants) {
    description["tables"].push_back({address.place, address.offset, bytes.size()});
    tables += bytes;
  }
  files["programs.json"] = description.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
  return files;
}

std::string_view embedded_text(std::string_view name) {
  for (const EmbeddedFile& file : metalium_files()) {
    if (file.path.substr(file.path.rfind('/') + 1) == name) return file.text;
  }
  return {};
}

}  // namespace tw::metalium
