#include "compiler/lowering/finish/fine_sums.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "balancer/rewrites/node_names.h"
#include "ir/tm_algebra.h"

namespace tw::lowering {
namespace {

constexpr DataFormat kCoarse = DataFormat::Float16_b;
constexpr DataFormat kFine = DataFormat::Float16;
/// Half of Float16's range, which leaves room for the rounding of all that came before.
constexpr double kLargest = 0x1p16;
/// An operand that is sure to be smaller may mostly lie below Float16's range.
constexpr double kLeastOperand = 1;
constexpr int kMostRaised = 8;
/// Shorter sums err by less than 1%.
constexpr int kLeastTerms = 384;

float greatest_in(const Tensor& tensor) {
  float most = 0;
  for (const float value : tensor.values) most = std::max(most, std::abs(value));
  return most;
}

/// The ops of one matmul of the model: it alone, or its parts with their splices and additions.
struct Product {
  std::set<NodeId> ops;
  NodeId result = 0;
  int raised = 0;  // The power of two.
};

class Refiner {
 public:
  explicit Refiner(Dataflow dataflow)
      : dataflow_(std::move(dataflow)), readers_(readers_of(dataflow_)), names_(dataflow_) {}

  /// Nothing unless `ops` are a long product in plain formats, which keeps within the range.
  [[nodiscard]] std::optional<Product> product_of(const std::set<NodeId>& ops,
                                                  ProductRange range) const {
    if (range.operand < kLeastOperand || range.operand > kLargest) return std::nullopt;
    std::vector<NodeId> results;
    std::int64_t terms = 0;
    double bias = 0;
    double weight = 0;
    for (const NodeId id : ops) {
      const Compute& op = *nodes()[id].compute();
      if (!is_plain_part(id, ops)) return std::nullopt;
      if (std::ranges::any_of(readers_[id].operands,
                              [&](Readers::Operand use) { return !ops.contains(use.consumer); }) ||
          !readers_[id].outputs.empty())
        results.push_back(id);
      if (!op.kind.is<chip::Matmul>()) continue;
      terms += std::int64_t{inner_tiles(dataflow_, op)} * kTileSide;
      weight = std::max<double>(weight, greatest_in(*nodes()[op.operands[1].from].host()->data));
      if (op.operands.size() > 2) bias += greatest_in(*nodes()[op.operands[2].from].host()->data);
    }
    const double most = std::max(range.sums + bias, weight);
    if (results.size() != 1 || terms < kLeastTerms || !(most > 0 && most <= kLargest))
      return std::nullopt;
    return Product{ops, results.front(), std::min(kMostRaised, std::ilogb(kLargest / most))};
  }

  void refine(const Product& product) {
    for (const NodeId id : product.ops) {
      for (std::size_t operand = 0; operand < op_of(id).operands.size(); ++operand) {
        const NodeId from = op_of(id).operands[operand].from;
        if (product.ops.contains(from)) continue;
        if (operand > 0) {
          raise(from, product.raised);
        } else {
          const NodeId copy = fine_copy(from, id);
          op_of(id).operands[operand].from = copy;
        }
      }
      dataflow_.nodes[id].format = op_of(id).intermed_format = op_of(id).acc_format = kFine;
    }
    lower_result(product);
  }

  [[nodiscard]] Dataflow finish() && { return compacted(std::move(dataflow_)); }
  [[nodiscard]] const std::vector<Node>& nodes() const { return dataflow_.nodes; }

 private:
  Compute& op_of(NodeId id) { return *dataflow_.nodes[id].compute(); }

  [[nodiscard]] bool is_own_constant(NodeId id) const {
    const HostTensor* host = nodes()[id].host();
    return host != nullptr && host->data && !host->shared && readers_[id].operands.size() == 1;
  }

  [[nodiscard]] bool is_plain_part(NodeId id, const std::set<NodeId>& ops) const {
    const Compute& op = *nodes()[id].compute();
    const auto is_coarse = [&](const Edge& edge) { return nodes()[edge.from].format == kCoarse; };
    if (nodes()[id].format != kCoarse || op.acc_format != kCoarse ||
        op.attributes.relu_threshold != 0 || !std::ranges::all_of(op.operands, is_coarse))
      return false;
    const auto is_inner = [&](const Edge& edge) { return ops.contains(edge.from); };
    const auto is_sum = [&](const Edge& edge) {
      return is_inner(edge) && !nodes()[edge.from].compute()->kind.is<chip::Splice>();
    };
    if (op.kind == OpKind::add) return std::ranges::all_of(op.operands, is_sum);
    if (is_sum(op.operands.front())) return false;
    if (op.kind.is<chip::Splice>()) {
      return op.operands.size() == 1 &&
             std::ranges::all_of(readers_[id].operands,
                                 [&](Readers::Operand use) { return ops.contains(use.consumer); });
    }
    return op.kind.is<chip::Matmul>() && !op.kind.product()->sfpu_op &&
           std::all_of(op.operands.begin() + 1, op.operands.end(),
                       [&](const Edge& edge) { return is_own_constant(edge.from); });
  }

  NodeId add(Node node) {
    node.name = names_.claim(node.name);
    dataflow_.nodes.push_back(std::move(node));
    return static_cast<NodeId>(nodes().size()) - 1;
  }

  void raise(NodeId constant, int power) {
    auto& host = std::get<HostTensor>(dataflow_.nodes[constant].what);
    Tensor tensor = *host.data;
    const float factor = std::ldexp(1.0F, power);
    for (float& value : tensor.values) value *= factor;
    host.data = std::make_shared<const Tensor>(std::move(tensor));
    dataflow_.nodes[constant].format = kFine;
  }

  /// One serves all products that read `from`.
  NodeId fine_copy(NodeId from, NodeId reader) {
    const auto [known, is_new] = copies_.try_emplace(from);
    if (is_new) {
      known->second =
          add({nodes()[reader].name + ".narrow", nodes()[reader].source_name, nodes()[from].shape,
               kFine, Compute{.operands = {{from}}, .fidelity = op_of(reader).fidelity}});
    }
    return known->second;
  }

  /// The result's node becomes the multiplication, so that its readers need not change.
  void lower_result(const Product& product) {
    const Node whole = nodes()[product.result];
    Tensor tile = Tensor::zeros({});
    std::ranges::fill(tile.values, std::ldexp(1.0F, -product.raised));
    const NodeId factor = add(
        {whole.name + ".lowering",
         whole.source_name,
         {},
         kFine,
         HostTensor{.constant = true, .data = std::make_shared<const Tensor>(std::move(tile))}});
    dataflow_.nodes.push_back(whole);
    const auto sum = static_cast<NodeId>(nodes().size()) - 1;
    dataflow_.nodes[product.result] = {
        names_.claim(whole.name + ".widen"), whole.source_name, whole.shape, kCoarse,
        Compute{.kind = OpKind::multiply,
                .operands = {{sum},
                             {factor, simplified({Tm::broadcast(Axis::c, whole.shape.cols),
                                                  Tm::broadcast(Axis::r, whole.shape.rows),
                                                  Tm::broadcast(Axis::z, whole.shape.t)})}},
                .intermed_format = kFine,
                .acc_format = kFine,
                .fidelity = Fidelity::HiFi2}};
  }

  Dataflow dataflow_;
  std::vector<Readers> readers_;  // As they were at first.
  NodeNames names_;
  std::map<NodeId, NodeId> copies_;
};

}  // namespace

Dataflow with_fine_sums(Dataflow dataflow, const ProductRanges& ranges,
                        const std::function<bool(const Node&)>& is_kept) {
  std::map<std::string, std::set<NodeId>> ops_of;
  for (NodeId id = 0; id < std::ssize(dataflow.nodes); ++id) {
    const Node& node = dataflow.nodes[id];
    if (node.compute() != nullptr && ranges.contains(node.source_name))
      ops_of[node.source_name].insert(id);
  }
  if (ops_of.empty()) return dataflow;
  Refiner refiner(std::move(dataflow));
  std::vector<Product> products;
  for (const auto& [source, ops] : ops_of) {
    if (std::ranges::any_of(ops, [&](NodeId id) { return is_kept(refiner.nodes()[id]); })) continue;
    if (std::optional<Product> product = refiner.product_of(ops, ranges.find(source)->second))
      products.push_back(std::move(*product));
  }
  for (const Product& product : products) refiner.refine(product);
  return std::move(refiner).finish();
}

}  // namespace tw::lowering
