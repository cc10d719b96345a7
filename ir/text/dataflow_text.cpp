#include "ir/text/bindings_text.h"
#include "ir/text/keys.h"
#include "ir/text/read_parts.h"
#include "ir/text/stage_text.h"

namespace tw {
namespace {

constexpr std::tuple kNodeKeys{Key{"shape", &Node::shape}, Key{"df", &Node::format},
                               Key{"source", &Node::source_name}, Key{"absorbed", &Node::absorbed}};
constexpr std::tuple kHostKeys{Key{"constant", &HostTensor::constant},
                               Key{"loc", &HostTensor::memory}, Key{"layout", &HostTensor::layout},
                               Key{"shared", &HostTensor::shared}};
constexpr std::tuple kStateKeys{Key{"store", &StateView::store}, Key{"part", &StateView::part},
                                Key{"blocks", &StateView::blocks},
                                Key{"parameter", &StateView::parameter}};
constexpr std::tuple kComputeKeys{
    Key{"intermed_df", &Compute::intermed_format}, Key{"acc_df", &Compute::acc_format},
    Key{"math_fidelity", &Compute::fidelity}, Key{"once", &Compute::once},
    Key{"relay_streams", &Compute::relay_streams}};
constexpr std::tuple kStepKeys{Key{"name", &Step::name}, Key{"size", &Step::size}};
constexpr std::tuple kStepOperandKeys{Key{"tile_broadcast", &StepOperand::tile_broadcast}};
constexpr std::tuple kOutputKeys{Key{"loc", &Output::memory}, Key{"untilize", &Output::untilize},
                                 Key{"on_demand", &Output::on_demand}};

using Lists = std::vector<std::vector<int>>;

Fields kind_fields(const ChipOp& kind, const Attributes& attributes) {
  Fields fields;
  add(fields, "type", kind.type());
  const Fields own = attribute_fields_of(kind, attributes, AttributeOwner::node);
  if (!own.empty()) fields.push_back({"attributes", flow_map(own)});
  Lists lists;
  if (const auto* splice = kind.as<chip::Splice>(); splice != nullptr && !splice->ranges.empty()) {
    for (const auto [begin, length] : splice->ranges) lists.push_back({begin, length});
    add(fields, "axis", splice->axis);
    add(fields, "ranges", lists);
  }
  if (const auto* sparse = kind.as<chip::SparseMatmul>(); sparse != nullptr && sparse->matrix) {
    for (const auto [row, col, tile] : sparse->matrix->entries) lists.push_back({row, col, tile});
    add(fields, "matrix", sparse->matrix->size);
    add(fields, "matrix_df", sparse->format);
    add(fields, "entries", lists);
  }
  return fields;
}

void read_kind(const yaml::Node& map, ChipOp& kind, Attributes& attributes) {
  kind = read<OpKind>(map.at("type"));
  read_attributes(map, AttributeOwner::node, kind, attributes);
  if (auto* splice = kind.as<chip::Splice>(); splice != nullptr && map.find("ranges") != nullptr) {
    read_into(map.at("axis"), splice->axis);
    for (const auto [begin, length] : read<std::vector<Extent>>(map.at("ranges")))
      splice->ranges.push_back({begin, length});
  }
  if (auto* sparse = kind.as<chip::SparseMatmul>();
      sparse != nullptr && map.find("matrix") != nullptr) {
    SparseMatrix matrix{read<Extent>(map.at("matrix"))};
    for (const auto [row, col, tile] : read<std::vector<TileShape>>(map.at("entries"))) {
      matrix.entries.push_back({row, col, tile});
      if (tile >= std::ssize(matrix.tiles)) matrix.tiles.resize(tile + 1);
    }
    sparse->matrix = std::make_shared<SparseMatrix>(std::move(matrix));
    read_optional(map, "matrix_df", sparse->format);
  }
}

std::string step_text(const Step& step) {
  Fields fields = kind_fields(step.kind, step.attributes);
  add_keys(fields, step, kStepKeys);
  std::vector<std::string> operands;
  for (const StepOperand& operand : step.operands) {
    Fields read{{operand.external ? "input" : "step", text_of(operand.index)}};
    add_keys(read, operand, kStepOperandKeys);
    operands.push_back(flow_map(read));
  }
  fields.push_back({"inputs", flow_list(operands)});
  return flow_map(fields);
}

Step read_expression_step(const yaml::Node& map) {
  Step step;
  read_kind(map, step.kind, step.attributes);
  read_keys(map, step, kStepKeys);
  for (const yaml::Node& item : map.at("inputs").items()) {
    const bool external = item.find("input") != nullptr;
    step.operands.push_back({external, item.at(external ? "input" : "step").as_int(0)});
    read_keys(item, step.operands.back(), kStepOperandKeys);
  }
  return step;
}

std::string definition_text(const FusedOp& fused) {
  std::vector<std::string> schedules;
  for (const std::vector<SubOp>& schedule : fused.schedules) {
    std::vector<std::string> steps;
    for (const SubOp& step : schedule)
      steps.push_back(flow_map({{text_of(step.name), flow_map(fields_of(step))}}));
    schedules.push_back(flow_list(steps));
  }
  Fields fields{{"inputs", text_of(fused.inputs)},
                {"intermediates", text_of(fused.intermediates)},
                {"schedules", flow_list(schedules)}};
  add_unless(fields, "custom_kernel_path", fused.custom_kernel_path);
  return flow_map(fields);
}

Fields compute_fields(const Compute& op, const Dataflow& dataflow) {
  Fields fields = kind_fields(op.kind, op.attributes);
  fields.push_back({"inputs", list_of(op.operands, [&](const Edge& edge) {
                      return dataflow.nodes[edge.from].name;
                    })});
  for (std::size_t index = 0; index < op.operands.size(); ++index)
    add_unless(fields, fmt::format("input_{}_tms", index), op.operands[index].tms);
  add_keys(fields, op, kComputeKeys);
  std::vector<std::string> steps;
  for (const Step& step : op.steps) steps.push_back("\n      " + step_text(step));
  if (!steps.empty()) fields.push_back({"steps", flow_list(steps)});
  if (op.frozen) {
    Fields frozen = fields_of(*op.frozen);
    frozen.push_back({"attributes", flow_map(attribute_fields_of(*op.frozen))});
    fields.push_back({"frozen", flow_map(frozen)});
  }
  if (op.frozen_definition)
    fields.push_back({"definition", definition_text(*op.frozen_definition)});
  return fields;
}

Compute read_compute(const yaml::Node& entry, const Dataflow& dataflow) {
  Compute op;
  read_kind(entry, op.kind, op.attributes);
  for (const yaml::Node& name : entry.at("inputs").items()) {
    const yaml::Node* tms = entry.find(fmt::format("input_{}_tms", op.operands.size()));
    op.operands.push_back({position_of(dataflow.nodes, name.as_string(), name)});
    if (tms != nullptr) append_tms(*tms, op.operands.back().tms, true);
  }
  read_keys(entry, op, kComputeKeys);
  if (const yaml::Node* steps = entry.find("steps")) {
    for (const yaml::Node& step : steps->items()) op.steps.push_back(read_expression_step(step));
  }
  FusedIds ids;
  if (const yaml::Node* frozen = entry.find("frozen"))
    op.frozen.emplace(read_op(*frozen, ids)).name = entry.key();
  if (const yaml::Node* definition = entry.find("definition"))
    op.frozen_definition = read_fused_op(*definition);
  return op;
}

std::string entry_line(const std::string& name, Fields fields,
                       const std::optional<Queue>& original) {
  if (original) fields.push_back({"original", flow_map(fields_of(*original))});
  return fmt::format("  {}: {}\n", text_of(name), flow_map(fields));
}

void add_state(Fields& fields, const std::optional<StateView>& view) {
  if (!view) return;
  Fields own;
  add_keys(own, *view, kStateKeys);
  fields.push_back({"state", flow_map(own)});
}

std::optional<StateView> read_state(const yaml::Node& entry) {
  const yaml::Node* map = entry.find("state");
  if (map == nullptr) return std::nullopt;
  StateView view;
  read_keys(*map, view, kStateKeys);
  return view;
}

std::optional<Queue> read_original(const yaml::Node& entry) {
  const yaml::Node* original = entry.find("original");
  if (original == nullptr) return std::nullopt;
  Queue queue = read_queue(*original, read<int>(original->at("target_device")));
  queue.name = entry.key();
  return queue;
}

}  // namespace

std::string to_text(const Dataflow& dataflow) {
  std::string text = "nodes:\n";
  for (const Node& node : dataflow.nodes) {
    const HostTensor* host = node.host();
    Fields fields = host != nullptr ? Fields() : compute_fields(*node.compute(), dataflow);
    if (host != nullptr) {
      add_keys(fields, *host, kHostKeys);
      add_state(fields, host->state);
    }
    add_keys(fields, node, kNodeKeys);
    text +=
        entry_line(node.name, std::move(fields), host != nullptr ? host->original : std::nullopt);
  }
  text += "outputs:\n";
  for (const Output& output : dataflow.outputs) {
    Fields fields{{"from", text_of(dataflow.nodes[output.from].name)}};
    add_keys(fields, output, kOutputKeys);
    add_state(fields, output.state);
    text += entry_line(output.name, std::move(fields), output.original);
  }
  if (dataflow.host == HostInterface()) return text;
  if (!dataflow.host.state.empty()) text += "host_state:\n" + bindings_text(dataflow.host.state);
  return fmt::format("{}host_inputs:\n{}host_outputs:\n{}", text,
                     bindings_text(dataflow.host.inputs), bindings_text(dataflow.host.outputs));
}

Dataflow parse_dataflow(std::string_view text) {
  const yaml::Document document(text, "<dataflow>");
  const yaml::Node& root = document.root();
  Dataflow dataflow;
  for (const yaml::Node& entry : root.at("nodes").entries()) {
    Node node{.name = entry.key(),
              .what = HostTensor{.original = read_original(entry), .state = read_state(entry)}};
    read_keys(entry, node, kNodeKeys);
    read_keys(entry, std::get<HostTensor>(node.what), kHostKeys);
    if (entry.find("type") != nullptr) node.what = read_compute(entry, dataflow);
    dataflow.nodes.push_back(std::move(node));
  }
  for (const yaml::Node& entry : root.at("outputs").entries()) {
    dataflow.outputs.push_back(
        {.name = entry.key(),
         .from = position_of(dataflow.nodes, entry.at("from").as_string(), entry),
         .original = read_original(entry),
         .state = read_state(entry)});
    read_keys(entry, dataflow.outputs.back(), kOutputKeys);
  }
  if (root.find("host_inputs") != nullptr)
    dataflow.host = {read_bindings(root.at("host_inputs")), read_bindings(root.at("host_outputs"))};
  if (const yaml::Node* state = root.find("host_state"))
    dataflow.host.state = read_bindings(*state);
  return dataflow;
}

}  // namespace tw
