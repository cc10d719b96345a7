#include "compiler/lowering/builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "support/error.h"

namespace tw::lowering {
namespace {

// 2^31 elements: no queue may hold that much, and positions still fit an int.
constexpr double kMostTiles = 1 << 21;
constexpr std::int64_t kMostTerms = 1 << 25;

/// True when elements and padding other than zero would share an exponent along `axis`.
bool is_ragged(const Tiled& tensor, Axis axis) {
  constexpr int kValuesPerExponent = 16;
  if (tensor.zeroed[axis]) return false;
  const std::vector<bool> used = occupied(tensor.tiling, axis);
  for (auto block = used.begin(); block != used.end(); block += kValuesPerExponent) {
    if (std::count(block, block + kValuesPerExponent, true) % kValuesPerExponent != 0) return true;
  }
  return false;
}

}  // namespace

void Builder::note_padding(const Tiled& result) {
  if (draft_.dataflow.nodes[result.edge.from].compute() == nullptr) return;
  const Axis columns = transposes(result.edge.tms) ? Axis::r : Axis::c;
  draft_.needs[result.edge.from].join(
      {.care = is_ragged(result, columns) ? Care::plain : Care::none,
       .ragged_rows = is_ragged(result, across(columns))});
}

void Builder::keep_plain(NodeId first, NodeId end) {
  for (NodeId id = first; id < end; ++id) draft_.needs[id].join({Care::plain});
}

void Builder::begin(std::string name, std::string source, Care care, bool compounds) {
  care_ = care;
  compounds_ = compounds;
  name_ = std::move(name);
  source_ = std::move(source);
  main_ = last_op_ = std::nullopt;
}

void Builder::end() {
  if (last_op_) draft_.roles[main_.value_or(*last_op_)] = Role::main;
}

Edge Builder::input(HostBinding binding, TileShape shape) {
  std::vector<HostBinding>& bindings = draft_.dataflow.host.inputs;
  const bool indexes = binding.table_rows > 0;
  for (std::size_t index = 0; index < bindings.size() && !indexes; ++index) {
    const NodeId node = draft_.input_nodes[index];
    if (bindings[index] != binding || draft_.dataflow.nodes[node].shape != shape) continue;
    draft_.needs[node].join({care_});
    return {node};
  }
  const Role numbers =
      binding.dtype.find("float") == std::string::npos ? Role::whole_input : Role::input;
  const Edge edge = add(shape, HostTensor{}, indexes ? Role::indices : numbers);
  Node& node = draft_.dataflow.nodes.back();
  node.name = node.source_name = binding.name;
  bindings.push_back(std::move(binding));
  draft_.input_nodes.push_back(edge.from);
  return edge;
}

Edge Builder::store(HostBinding binding, StateView view, TileShape shape) {
  Edge edge = this->view(std::move(view), shape);
  draft_.dataflow.nodes.back().name = binding.name;
  draft_.dataflow.host.state.push_back(std::move(binding));
  draft_.store_nodes.push_back(edge.from);
  return edge;
}

Edge Builder::view(StateView view, TileShape shape) {
  std::string name = view.store + ".block";
  Edge edge = add(shape, HostTensor{.state = std::move(view)}, Role::input);
  draft_.dataflow.nodes.back().name = std::move(name);
  // It has the format of its writer, and that of an output is never a block format.
  keep_plain(edge.from, edge.from + 1);
  return edge;
}

Tensor Builder::blank(TileShape shape) const {
  check_size(shape);
  return Tensor::zeros(shape);
}

Edge Builder::constant(Tensor tensor, Role role) {
  for (float& value : tensor.values) value = with_stand_in(value);
  return constant_as_it_is(std::move(tensor), role);
}

Edge Builder::steepest_slope() {
  Tensor tile = blank({});
  std::ranges::fill(tile.values, 1 / std::numeric_limits<float>::min());
  return constant_as_it_is(std::move(tile), Role::coefficient);
}

Edge Builder::constant_as_it_is(Tensor tensor, Role role) {
  const TileShape shape = tensor.shape;
  auto data = std::make_shared<const Tensor>(std::move(tensor));
  if (pool_ != nullptr && is_weight(role)) data = pool_->one_of(std::move(data));
  return add(shape,
             HostTensor{.constant = true,
                        .data = std::move(data),
                        .layout = role == Role::table ? QueueLayout::flat : QueueLayout::tilized},
             role);
}

Edge Builder::op(Compute compute, TileShape shape) {
  Edge edge = add(shape, std::move(compute), Role::helper);
  last_op_ = edge.from;
  return edge;
}

Edge Builder::shared_op(Compute compute, TileShape shape) {
  const std::vector<Node>& nodes = draft_.dataflow.nodes;
  const NodeId read = std::ranges::min(compute.operands, {}, &Edge::from).from;
  for (auto [reader, end] = shared_readers_.equal_range(read); reader != end; ++reader) {
    const Node& earlier = nodes[reader->second];
    if (earlier.shape != shape || !same_op(*earlier.compute(), compute)) continue;
    draft_.needs[reader->second].join({care_});
    return {reader->second};
  }
  Edge edge = op(std::move(compute), shape);
  shared_readers_.emplace(read, edge.from);
  return edge;
}

void Builder::output(HostBinding binding, const Edge& edge, std::optional<StateView> view) {
  draft_.dataflow.outputs.push_back(
      {.name = binding.name, .from = edge.from, .state = std::move(view)});
  draft_.dataflow.host.outputs.push_back(std::move(binding));
}

void Builder::check_size(TileShape shape) const {
  const double tiles = static_cast<double>(shape.t) * shape.rows * shape.cols;
  if (tiles <= kMostTiles) return;
  throw Refusal(Problem{
      .rule = "tensor-too-large",
      .subject = source_,
      .message = fmt::format("it needs a tensor of {}x{}x{} tiles; the most is {:.0f} tiles",
                             shape.t, shape.rows, shape.cols, kMostTiles)});
}

void Builder::check_terms(std::int64_t terms) const {
  if (terms <= kMostTerms) return;
  throw Refusal(Problem{
      .rule = "tensor-too-large",
      .subject = source_,
      .message = fmt::format("it moves {} rows within tiles; the most is {}", terms, kMostTerms)});
}

TileShape Builder::shape_of(const Edge& edge) const {
  const std::optional<TileShape> shape =
      shape_after(draft_.dataflow.nodes[edge.from].shape, edge.tms);
  ensure(shape.has_value(), "lowering wrote TMs that do not apply");
  return *shape;
}

Edge Builder::add(TileShape shape, std::variant<HostTensor, Compute> what, Role role) {
  check_size(shape);
  draft_.dataflow.nodes.push_back(
      {.name = name_, .source_name = source_, .shape = shape, .what = std::move(what)});
  draft_.roles.push_back(role);
  draft_.needs.push_back({care_});
  return {static_cast<NodeId>(draft_.roles.size()) - 1};
}

bool Builder::same_operand(const Edge& a, const Edge& b) const {
  if (a == b) return true;
  const Node& first = draft_.dataflow.nodes[a.from];
  const Node& second = draft_.dataflow.nodes[b.from];
  return a.tms == b.tms && first.is_constant() && second.is_constant() &&
         *first.host()->data == *second.host()->data;
}

bool Builder::same_op(const Compute& a, const Compute& b) const {
  const auto same = [this](const Edge& x, const Edge& y) { return same_operand(x, y); };
  return a.kind == b.kind && a.attributes == b.attributes && a.steps == b.steps &&
         std::ranges::equal(a.operands, b.operands, same);
}

}  // namespace tw::lowering
