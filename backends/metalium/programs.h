#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <string>

#include "backends/backend.h"
#include "backends/metalium/dram_layout.h"

namespace tw::metalium {

/// One Metalium program for each epoch of a netlist. It points into that netlist.
struct Programs {
  int samples = 1;  ///< For which each epoch loops on the device.
  DramLayout dram;
  std::map<std::string, tables::Address> own_constants;  ///< By their bytes.
  nlohmann::ordered_json description;                    ///< What `programs.json` holds.
};

/// For `samples` at a time, or a microbatch if that is less. Throws Refusal.
[[nodiscard]] Programs build_programs(const Netlist& netlist, const Target& target, int samples);

/// The bytes of an arena: bank after bank, each of the arena's size.
class ArenaImage {
 public:
  ArenaImage(const DramLayout& dram, tables::Arena arena)
      : bank_bytes_(dram.size(arena).count), bytes(bank_bytes_ * dram.banks(), '\0') {}

  [[nodiscard]] char* at(tables::Address address) {
    return &bytes[((address.place & 0xFFU) * bank_bytes_) + address.offset];
  }

 private:
  std::int64_t bank_bytes_;

 public:
  std::string bytes;
};

/// `programs.json`, its tables in `programs.bin`, and the source of each kernel that it names.
[[nodiscard]] Files files_of(const Programs& programs);

/// The text of a file of this folder that is compiled in.
[[nodiscard]] std::string_view embedded_text(std::string_view name);

}  // namespace tw::metalium
