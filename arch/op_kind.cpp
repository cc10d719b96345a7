#include "arch/op_kind.h"

#include <array>

namespace tw {
namespace {

// In the order of OpKind.
constexpr auto kNames = std::to_array<std::string_view>({
    "nop",
    "datacopy",
    "buffer",
    "tilizer",
    "ethernet_datacopy",
    "drainer",
    "exp",
    "log",
    "sqrt",
    "reciprocal",
    "sigmoid",
    "tanh",
    "square",
    "sine",
    "cosine",
    "abs",
    "gelu",
    "gelu_derivative",
    "lrelu",
    "power",
    "dropout",
    "add",
    "subtract",
    "multiply",
    "maximum",
    "quantization",
    "requantization",
    "dequantization",
    "matmul",
    "depthwise",
    "reduce",
    "embedding",
    "splice",
    "topk",
    "fused_op",
});
static_assert(kNames.size() == kOpKindCount);

}  // namespace

std::string_view name_of(OpKind kind) { return kNames[static_cast<std::size_t>(kind)]; }

}  // namespace tw
