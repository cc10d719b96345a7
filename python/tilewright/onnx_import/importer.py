"""Converts ONNX nodes one at a time: infer the shapes, then fold, convert, inline or refuse."""

from __future__ import annotations

import graphlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import onnx

import tilewright.onnx_import.converters  # noqa: F401 - fills CONVERTERS
from tilewright.errors import Error, Problem, Refusal
from tilewright.graph_document import GraphDocument, Node, Output, Shape
from tilewright.onnx_import import loops, old_opsets
from tilewright.onnx_import.call import (
    CONTRIB_CONVERTERS,
    CONVERTERS,
    UNOPTIMISED_REMEDY,
    Call,
    Unsupported,
)
from tilewright.onnx_import.converters.large_indices import moved_digits
from tilewright.onnx_import.converters.quantisation import moved_real_values, warn_of_weights
from tilewright.onnx_import.files import read_tensor
from tilewright.onnx_import.findings import Finding, ImportedGraph, grouped
from tilewright.onnx_import.folding import Folder
from tilewright.onnx_import.scope import Scope, bad_model
from tilewright.onnx_import.value import MAX_ELEMENTS, Value, text

__all__ = ["CONTROL_OPS", "INLINED_OPS", "Importer", "Scope", "bad_model", "opsets_of"]

CONTROL_OPS = frozenset(["If", "Loop", "Scan"])

INLINED_OPS = frozenset(
    ["Attention", "CenterCropPad", "GeGLU", "MeanVarianceNormalization", "RotaryEmbedding"]
    + ["Shrink", "SwiGLU", "Swish"]
)
"""Ops that are imported through the definition which ONNX gives them in simpler ops."""

# onnx cannot infer the shapes of these ops' earlier versions, which are the same.
_INFERRED_FROM = {"GreaterOrEqual": 16, "LessOrEqual": 16}

_MAX_DEPTH = 32
_MAX_NODES = 200_000
# Shape inference reads constants that hold shapes, axes and scales, but never weights.
_MAX_INFERENCE_ELEMENTS = 1024
_HOST_DTYPES = frozenset(np.dtype(code).name for code in "efdbhiqBHIQ?")


def opsets_of(imports: Iterable[onnx.OperatorSetIdProto]) -> dict[str, int]:
    return {_domain(entry.domain): entry.version for entry in imports}


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else text(name)


class _Blocked(Exception):
    """The node cannot be judged, because it reads the result of an unsupported op."""


class Importer:
    def __init__(
        self, path: Path | None = None, functions: Iterable[onnx.FunctionProto] = ()
    ) -> None:
        self._graph = GraphDocument()
        self._path = path
        self._functions = {(_domain(f.domain), f.name, f.overload): f for f in functions}
        self._folder = Folder()
        self._node_count = 0
        self._obstacles: dict[Node, Finding] = {}
        self._cautions: list[Finding] = []

    def add_input(self, name: str, shape: Shape, dtype: np.dtype[Any]) -> Value:
        value = Value(dtype, shape)
        if value.size > MAX_ELEMENTS:
            raise bad_model(name, f"{list(shape)} has over {MAX_ELEMENTS} elements")
        if value.size == 0:
            # Such as a decoder's empty cache: there is nothing to feed.
            return Value.constant(np.zeros(shape, dtype))
        value.node = Node(
            "input", name, name, fields={"shape": shape, "dtype": _host_dtype(name, value)}
        )
        self._graph.nodes.append(value.node)
        return value

    def finish(self, outputs: Mapping[str, Value]) -> ImportedGraph:
        """Unsupported ops stay in the graph when all shapes are known."""
        graph = ImportedGraph(self._graph.nodes, warnings=tuple(grouped(self._cautions)))
        for name, value in outputs.items():
            if value.known_shape is not None and value.size == 0:
                raise Refusal(Problem("unsupported-op", name, f"this output is empty: {value}"))
            dtype = _host_dtype(name, value)
            node = Call(self, graph, name, name, "", 0, [], {}).node_of(value)
            graph.outputs.append(Output(name, node, dtype))
        unsupported = [node for node in graph.live_nodes() if node.op == "unsupported"]
        if any("shape" not in node.fields for node in unsupported):
            self.refuse(unsupported)
        graph.refusals = tuple(self._refusals(unsupported))
        return graph

    def refuse(self, unsupported: Iterable[Node]) -> NoReturn:
        raise Refusal(self._refusals(unsupported))

    def _refusals(self, unsupported: Iterable[Node]) -> list[Problem]:
        return grouped(self._obstacles[node] for node in unsupported if node in self._obstacles)

    def caution(self, call: Call, rule: str, cause: str, remedy: str) -> None:
        self._cautions.append(Finding(rule, call.source, rule, call.describe(), cause, remedy))

    def import_graph(self, graph: onnx.GraphProto, scope: Scope) -> list[Value]:
        self._import_initializers(graph, scope)
        return self._import_body(graph, scope)

    def _import_initializers(self, graph: onnx.GraphProto, scope: Scope) -> None:
        if graph.sparse_initializer:
            name = text(graph.sparse_initializer[0].values.name)
            raise Refusal(Problem("unsupported-op", name, "sparse initializers are not supported"))
        for tensor in graph.initializer:
            array = read_tensor(tensor, self._path)
            scope.values[tensor.name] = Value.constant(array, text(tensor.name))

    def _import_body(self, graph: onnx.GraphProto, scope: Scope) -> list[Value]:
        self._import_nodes(graph.node, scope)
        return [scope[output.name] for output in graph.output]

    def _import_nodes(self, nodes: Sequence[onnx.NodeProto], scope: Scope) -> None:
        if scope.depth > _MAX_DEPTH:
            raise bad_model(
                scope.prefix[:100], f"functions and branches nest over {_MAX_DEPTH} deep"
            )
        for node in _producers_first(nodes):
            inputs = [scope[name] if name else None for name in node.input]
            results = self.import_node(node, inputs, scope)
            scope.values.update(zip(node.output, results, strict=True))

    def import_node(
        self, original: onnx.NodeProto, inputs: list[Value | None], scope: Scope
    ) -> list[Value]:
        """One value for each of the node's outputs."""
        node = _canonical(original, scope)
        label = text(original.name or next(iter(original.output), "") or original.op_type)
        name = scope.prefix + label
        kind = ".".join(filter(None, [node.domain, text(node.op_type)]))
        source, opset = scope.source or name, scope.opsets.get("", 0)
        call = Call(self, self._graph, name + scope.step, source, kind, opset, inputs, {})
        why: Unsupported | None = Unsupported("only its first output is supported")
        try:
            values = self._convert(call, node, scope)
            warn_of_weights(call)
            if len(values) > 1:
                why = Unsupported("one of its optional outputs is not supported")
        except _Blocked:
            values, why = [], None
        except Unsupported as unsupported:
            values, why = [], unsupported
        except (Error, MemoryError):
            raise
        except Exception as error:
            # onnx, numpy and the converters each have their own ways to reject a malformed node.
            detail = str(error).partition("\n")[0][:300]
            raise bad_model(name, f"{call.describe()} is malformed: {detail}") from error
        call.name_main_part()
        found = [*values, *[None] * len(node.output)][: len(node.output)]
        return [value or self.placeholder(call, index, why) for index, value in enumerate(found)]

    def import_part(
        self,
        whole: Call,
        op: str,
        inputs: list[Value | None],
        attributes: Mapping[str, Any],
        outputs: int,
        opset: int,
    ) -> list[Value]:
        """What is wrong with a part is wrong with the whole."""
        node = onnx.helper.make_node(
            op,
            [f"in{index}" if value else "" for index, value in enumerate(inputs)],
            [f"out{index}" for index in range(outputs)],
            **attributes,
        )
        call = Call(self, self._graph, whole.name, whole.source, op, opset, inputs, {})
        values = self._convert(call, node, Scope({"": opset}, source=whole.source))
        whole.parts += call.parts
        return [value for value in values if value]

    def _convert(self, call: Call, node: onnx.NodeProto, scope: Scope) -> Sequence[Value | None]:
        self._node_count += 1
        if self._node_count > _MAX_NODES:
            raise bad_model("", f"the model has over {_MAX_NODES} nodes, with its loops unrolled")
        if function := self._functions.get((node.domain, node.op_type, node.overload)):
            return self._inline(function, call, node, scope)
        is_standard = not node.domain and onnx.defs.has(node.op_type, call.opset)
        if not is_standard and call.type not in CONTRIB_CONVERTERS:
            raise _unknown_op(call, node.domain)
        if any(value.known_shape is None or value.blocked_constant for value in call.given()):
            if is_standard and not _is_known(call.type) and not _would_fold(call):
                raise Unsupported("this op is not supported")
            raise _Blocked

        call.attributes = {entry.name: self._attribute(entry) for entry in node.attribute}
        if not is_standard:
            return _run_contrib_converter(call)
        if old_opsets.is_outdated(call.type, call.opset):
            return self._upgrade(call, node, scope)
        if call.type == "If":
            branch = call.get("then_branch" if call.constant(0, "condition") else "else_branch")
            return self.import_graph(branch, scope.nested())
        if call.type in CONTROL_OPS:
            return loops.unrolled(call, self._loop_body(call.get("body"), scope))
        if call.type == "Constant":
            return [_constant(call)]
        schema = onnx.defs.get_schema(call.type, max(call.opset, _INFERRED_FROM.get(call.type, 0)))
        call.results = _infer(schema, call, node)
        if (folded := self._folder.fold(call, node)) is not None:
            return folded
        if call.type in INLINED_OPS:
            defaults = {
                k: v.default_value for k, v in schema.attributes.items() if v.default_value.type
            }
            inner = replace(scope, source=call.source)
            return self._inline(_definition(schema, call, node), call, node, inner, defaults)
        if call.type not in CONVERTERS:
            raise Unsupported("this op is not supported")
        quantised, digits = moved_real_values(call), moved_digits(call)
        values = _run_converter(call)
        if quantised:
            values[0] = replace(values[0], quantised=quantised)
        if digits:
            values[0] = replace(values[0], digits=digits)
        return values

    def _upgrade(self, call: Call, node: onnx.NodeProto, outer: Scope) -> list[Value]:
        if call.type in old_opsets.BROADCASTING_OPS:
            return [old_opsets.with_old_broadcast(call)]
        graph = old_opsets.upgraded(call, node)
        opsets = {**outer.opsets, "": old_opsets.UPGRADED_OPSET}
        scope = replace(outer.nested(), opsets=opsets, prefix="", source=call.source, step="")
        scope.values.update((n, x) for n, x in zip(node.input, call.inputs, strict=True) if x)
        for part in graph.node:
            is_main = part.op_type == node.op_type
            part.name = call.name if is_main else f"{call.name}.{part.op_type.lower()}"
        results = iter(self.import_graph(graph, scope))
        return [next(results) if name else Value.constant(0) for name in node.output]

    def _loop_body(self, body: onnx.GraphProto, outer: Scope) -> loops.Body:
        shared = outer.nested()
        self._import_initializers(body, shared)
        names = [value.name for value in body.input]

        def import_step(number: int, inputs: Sequence[Value]) -> list[Value]:
            scope = replace(shared.nested(), depth=shared.depth, step=f"{outer.step}.{number}")
            scope.values.update(zip(names, inputs, strict=True))
            return self._import_body(body, scope)

        return import_step

    def placeholder(self, call: Call, index: int, why: Unsupported | None) -> Value:
        """Stands for an output that cannot be computed. Without `why`, the fault lies upstream."""
        result = call.results[index] if index < len(call.results) else Value(np.dtype(np.float32))
        operands = [value.node for value in call.given() if value.node and value.array is None]
        reason = f"{call.describe()}: {why}" if why else ""
        fields: dict[str, Any] = {"type": call.type, "reason": reason}
        node = Node("unsupported", call.name, call.source, operands, fields)
        call.graph.nodes.append(node)
        if why:
            self._obstacles[node] = Finding(
                "unsupported-op", call.source, call.type, call.describe(), str(why), why.remedy
            )
        value = Value(result.dtype, node=node, blocked_constant=_would_fold(call))
        if result.known_shape is not None and 0 < result.size <= MAX_ELEMENTS:
            value.known_shape = fields["shape"] = result.shape
        return value

    def _attribute(self, attribute: onnx.AttributeProto) -> Any:
        value = onnx.helper.get_attribute_value(attribute)
        if isinstance(value, onnx.TensorProto):
            return read_tensor(value, self._path)
        return text(value) if isinstance(value, bytes) else value

    def _inline(
        self,
        function: onnx.FunctionProto,
        call: Call,
        node: onnx.NodeProto,
        outer: Scope,
        defaults: Mapping[str, onnx.AttributeProto] | None = None,
    ) -> list[Value]:
        arguments = dict(zip(function.input, call.inputs, strict=False))
        absent = {name for name in function.input if arguments.get(name) is None}
        attributes = [*function.attribute_proto, *node.attribute]
        scope = Scope(
            opsets={**outer.opsets, **opsets_of(function.opset_import)},
            values={name: value for name, value in arguments.items() if value is not None},
            attributes={**(defaults or {}), **{entry.name: entry for entry in attributes}},
            prefix=f"{call.name}/",
            source=outer.source,
            depth=outer.depth + 1,
        )
        self._import_nodes([_without_inputs(inner, absent) for inner in function.node], scope)
        wanted = zip(function.output, node.output, strict=False)
        return [scope[inner] if used else Value.constant(0) for inner, used in wanted]


def _is_known(op: str) -> bool:
    return op in CONVERTERS or op in INLINED_OPS or op in CONTROL_OPS


def _would_fold(call: Call) -> bool:
    """Whether the node's result would be a constant, if every op were supported."""
    if call.type in CONTROL_OPS or call.type.startswith("Random"):
        return False
    return call.type in ("Shape", "Size") or all(
        value.array is not None or value.blocked_constant for value in call.given()
    )


def _unknown_op(call: Call, domain: str) -> Unsupported:
    cause = f"it is not an op of ONNX opset {call.opset}"
    if domain in ("com.microsoft.nchwc", "com.ms.internal.nhwc"):
        remedy = "have onnxruntime save the model at ORT_ENABLE_EXTENDED, which suits any processor"
        return Unsupported(cause, remedy)
    if domain == "com.microsoft":
        return Unsupported(cause, UNOPTIMISED_REMEDY)
    return Unsupported(cause, "export it as standard ops, or define it as a function of the model")


def _host_dtype(name: str, value: Value) -> str:
    if value.dtype.name in _HOST_DTYPES:
        return value.dtype.name
    if value.dtype.name == "bfloat16":
        return "float32"
    message = f"a model's inputs and outputs cannot be {value.dtype}"
    raise Refusal(Problem("unsupported-op", name, message))


def _producers_first(nodes: Sequence[onnx.NodeProto]) -> Sequence[onnx.NodeProto]:
    """ONNX demands this order, but editing tools often break it."""
    producer = {name: index for index, node in enumerate(nodes) for name in node.output if name}
    needs = {
        i: [producer[name] for name in n.input if name in producer] for i, n in enumerate(nodes)
    }
    if all(earlier < index for index in needs for earlier in needs[index]):
        return nodes
    try:
        return [nodes[index] for index in graphlib.TopologicalSorter(needs).static_order()]
    except graphlib.CycleError as error:
        ring = [text(nodes[index].name or nodes[index].op_type) for index in error.args[1][:20]]
        raise bad_model(ring[0], f"the model has a cycle: {' -> '.join(ring)}") from None


def _without_inputs(node: onnx.NodeProto, absent: set[str]) -> onnx.NodeProto:
    copy = onnx.NodeProto()
    copy.CopyFrom(node)
    copy.input[:] = ["" if name in absent else name for name in node.input]
    return copy


def _canonical(node: onnx.NodeProto, scope: Scope) -> onnx.NodeProto:
    """The node with numbered inputs and outputs, and with its function's attributes filled in."""
    copy = onnx.NodeProto(
        op_type=text(node.op_type),
        domain=_domain(node.domain),
        overload=text(node.overload),
        input=[f"in{index}" if name else "" for index, name in enumerate(node.input)],
        output=[f"out{index}" if name else "" for index, name in enumerate(node.output)],
    )
    for attribute in node.attribute:
        given = (
            scope.attributes.get(attribute.ref_attr_name) if attribute.ref_attr_name else attribute
        )
        if given is not None:
            copy.attribute.append(given)
            copy.attribute[-1].name = text(attribute.name)
    return copy


def _constant(call: Call) -> Value:
    ((key, value),) = call.attributes.items()
    if key == "sparse_value":
        raise Unsupported("sparse constants are not supported")
    return Value.constant(np.asarray(value, np.float32 if "float" in key else None), call.name)


def _infer(schema: onnx.defs.OpSchema, call: Call, node: onnx.NodeProto) -> list[Value]:
    inputs = {name: value for name, value in zip(node.input, call.inputs, strict=True) if value}
    if call.type == "GroupNormalization" and schema.deprecated:
        # onnx refuses this form, which has a scale for each group and not for each channel.
        return [Value(call[0].dtype, call[0].shape)]
    if call.type == "Pad" and "in3" in inputs and inputs["in3"].array is not None:
        # Its axes may be int32, but its inference reads only int64.
        inputs["in3"] = Value.constant(inputs["in3"].array.astype(np.int64))
    if call.type == "Squeeze" and call.opset < 11:
        # Its inference passes over an axis that is out of order.
        for attribute in node.attribute:
            attribute.ints.sort()
    types = onnx.shape_inference.infer_node_outputs(
        schema,
        node,
        {name: value.type_proto() for name, value in inputs.items()},
        {
            name: onnx.numpy_helper.from_array(value.array, name)
            for name, value in inputs.items()
            if value.array is not None and value.rank <= 1 and value.size <= _MAX_INFERENCE_ELEMENTS
        },
        opset_imports=[onnx.helper.make_opsetid("", call.opset)],
    )
    results = []
    for name in node.output:
        tensor = types.get(name, onnx.TypeProto()).tensor_type
        known = tensor.HasField("shape") and all(
            dim.HasField("dim_value") for dim in tensor.shape.dim
        )
        shape = tuple(dim.dim_value for dim in tensor.shape.dim)
        if min(shape, default=0) < 0:
            raise ValueError(f"its result would have the shape {list(shape)}")
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type or onnx.TensorProto.FLOAT)
        results.append(Value(dtype, shape if known else None))
    return results


def _definition(schema: Any, call: Call, node: onnx.NodeProto) -> onnx.FunctionProto:
    """A definition states its own opset, so any of those that the schema has will do."""
    if schema.has_function:
        body = schema.get_function_with_opset_version(min(schema.function_opset_versions))
    else:
        types = [value.type_proto() if value else onnx.TypeProto() for value in call.inputs]
        body = schema.get_context_dependent_function_with_opset_version(
            min(schema.context_dependent_function_opset_versions),
            node.SerializeToString(),
            [entry.SerializeToString() for entry in types],
        )
    function: onnx.FunctionProto = onnx.FunctionProto.FromString(body)
    return function


def _run_converter(call: Call) -> list[Value]:
    """Gives a converter's outputs the inferred dtypes, and shapes unless it stated its own."""
    first = call.results[0]
    if first.known_shape is not None:
        if first.size > MAX_ELEMENTS:
            raise Unsupported(f"its result {first} has over {MAX_ELEMENTS} elements")
        if first.size == 0 and len(call.results) == 1:
            return [Value.constant(np.zeros(first.shape, first.dtype))]
    converted = CONVERTERS[call.type](call)
    values = []
    for value, inferred in zip(
        [converted] if isinstance(converted, Value) else converted, call.results, strict=False
    ):
        assert value is not None
        if value.array is not None:
            values.append(call.like(value, inferred.dtype))
            continue
        shape = inferred.known_shape if value.known_shape is None else value.known_shape
        if shape is None:
            raise Unsupported("its result's shape depends on the model's inputs")
        assert value.node is not None
        # The compiler infers every shape again, and so checks the converter.
        value.node.fields["shape"] = shape
        values.append(replace(value, dtype=inferred.dtype, known_shape=shape))
    if any(
        operand.values is not None and not operand.values.size
        for p in call.parts
        for operand in p.inputs
    ):
        raise Unsupported("it reads an empty tensor")
    return values


def _run_contrib_converter(call: Call) -> list[Value | None]:
    """Real results take the type of the first real input, which parts have widened."""
    converted = CONTRIB_CONVERTERS[call.type](call)
    real = next((x.dtype for x in call.given() if x.is_real), np.dtype(np.float32))
    values = [converted] if isinstance(converted, Value) else converted
    return [call.like(value, real) if value and value.is_real else value for value in values]
