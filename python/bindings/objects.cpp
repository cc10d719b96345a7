#include <fmt/core.h>

#include "bindings.h"
#include "netlist/epochs.h"

namespace tw::python {
namespace {

/// An op, with what its graph says of it.
struct LocatedOp : Op {
  std::string graph;
  int device = 0;
};

struct EpochOps {
  std::string name;
  int input_count = 1;
  std::vector<LocatedOp> ops;
};

py::tuple pair_of(Extent extent) { return py::make_tuple(extent.rows, extent.cols); }

template <class Items, class Get>
py::list python_list(const Items& items, Get get) {
  py::list list;
  for (const auto& item : items) list.append(get(item));
  return list;
}

/// With the properties that ops and queues share.
template <class Part>
py::class_<Part> blocked_class(py::module_& module, const char* name, const char* doc) {
  return py::class_<Part>(module, name, doc)
      .def_property_readonly("name", [](const Part& part) { return to_python(part.name); })
      .def_property_readonly("device", [](const Part& part) { return part.device; })
      .def_property_readonly("grid", [](const Part& part) { return pair_of(part.blocking.grid); })
      .def_property_readonly("t", [](const Part& part) { return part.blocking.t; })
      .def_property_readonly("mblock",
                             [](const Part& part) { return pair_of(part.blocking.mblock); })
      .def_property_readonly("ublock",
                             [](const Part& part) { return pair_of(part.blocking.ublock); })
      .def_property_readonly("ublock_order",
                             [](const Part& part) { return word_of(part.blocking.order); })
      .def("__repr__", [name](const Part& part) {
        return to_python(fmt::format("<{} {}, {}x{}>", name, part.name, part.blocking.grid.rows,
                                     part.blocking.grid.cols));
      });
}

void bind_op(py::module_& module) {
  blocked_class<LocatedOp>(module, "Op", "An op of a netlist.")
      .def_property_readonly("graph", [](const LocatedOp& op) { return to_python(op.graph); })
      .def_property_readonly("type", [](const LocatedOp& op) { return name_of(op.kind.type()); })
      .def_property_readonly("inputs",
                             [](const LocatedOp& op) {
                               return python_list(op.operands, [](const Operand& operand) {
                                 return to_python(operand.name);
                               });
                             })
      .def_property_readonly(
          "location",
          [](const LocatedOp& op) { return py::make_tuple(op.location.row, op.location.col); })
      .def_property_readonly("transposed", [](const LocatedOp& op) { return op.grid_transpose; })
      .def_property_readonly("format", [](const LocatedOp& op) { return name_of(op.out_format); })
      .def_property_readonly("fidelity", [](const LocatedOp& op) { return name_of(op.fidelity); })
      .def_property_readonly("overlay_size",
                             [](const LocatedOp& op) { return op.overlay_size.count; });
}

void bind_queue(py::module_& module) {
  blocked_class<Queue>(module, "Queue", "A queue of a netlist.")
      .def_property_readonly("type", [](const Queue& queue) { return word_of(queue.kind); })
      .def_property_readonly("input", [](const Queue& queue) { return to_python(queue.input); })
      .def_readonly("entries", &Queue::entries)
      .def_property_readonly("format", [](const Queue& queue) { return name_of(queue.format); })
      .def_property_readonly("memory", [](const Queue& queue) { return word_of(queue.memory); })
      .def_property_readonly("allocations", [](const Queue& queue) {
        return python_list(queue.allocations, [](const Allocation& at) {
          return py::make_tuple(at.channel, at.address.count);
        });
      });
}

std::vector<LocatedOp> ops_of(const OpenedNetlist& opened) {
  std::vector<LocatedOp> ops;
  for (const OpGraph& graph : opened.netlist.graphs) {
    for (const Op& op : graph.ops) ops.push_back({op, graph.name, graph.device});
  }
  return ops;
}

std::vector<EpochOps> epochs_of(const OpenedNetlist& opened) {
  std::vector<EpochOps> epochs;
  for (const Epoch& epoch : resolve_epochs(opened.netlist)) {
    epochs.push_back({epoch.name, epoch.input_count});
    for (const EpochOp& op : epoch.ops)
      epochs.back().ops.push_back({*op.op, op.graph->name, op.graph->device});
  }
  return epochs;
}

}  // namespace

void bind_objects(py::module_& module) {
  bind_op(module);
  bind_queue(module);
  py::class_<EpochOps>(module, "Epoch", "Ops that run at once, producers first.")
      .def_property_readonly("name", [](const EpochOps& epoch) { return to_python(epoch.name); })
      .def_readonly("input_count", &EpochOps::input_count)
      .def_readonly("ops", &EpochOps::ops)
      .def("__repr__", [](const EpochOps& epoch) {
        return to_python(fmt::format("<Epoch {}, {} ops>", epoch.name, epoch.ops.size()));
      });
  py::class_<OpenedNetlist>(module, "Contents")
      .def("ops", ops_of)
      .def("queues", [](const OpenedNetlist& opened) { return opened.netlist.queues; })
      .def("epochs", epochs_of);
}

}  // namespace tw::python
