#pragma once

#include <span>

#include "arch/rounding.h"
#include "ir/dataflow.h"
#include "support/error.h"

namespace tw::metalium {

/// Float16_b, Bfp8_b, Bfp4_b and Float32.
[[nodiscard]] bool is_device_format(DataFormat format);

/// One tile, which has no header here.
[[nodiscard]] Bytes device_tile_bytes(DataFormat format);

/// Of partial sums, and of the results of a fused op's steps.
[[nodiscard]] DataFormat temporary_format(const Op& op);

/// Writes `values`, which it rounds, as the unpacker reads them. Raw words keep their order.
void encode_tile(TileValues values, DataFormat format, char* bytes);
void decode_tile(const char* bytes, DataFormat format, TileValues values);

/// `dataflow` with its inputs and outputs as tiles in DRAM, and with each float format that ttnn
/// lacks widened to one that it has.
[[nodiscard]] Dataflow with_device_forms(Dataflow dataflow, Problems& warnings);

}  // namespace tw::metalium
