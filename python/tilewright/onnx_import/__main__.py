"""``python -m tilewright.onnx_import MODEL.onnx GRAPH.json``: import, and stop there."""

import argparse
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from tilewright.errors import BadInput, Error, Problem, Refusal
from tilewright.onnx_import import import_model, parse_shapes


def _refuse_overwriting(inputs: Iterable[Path], graph: str) -> None:
    outputs = [output for output in (graph, f"{graph}.tensors") if os.path.isfile(output)]
    for file in inputs:
        if file.exists() and any(file.samefile(output) for output in outputs):
            message = f"writing it would replace {file}, an input of this command"
            raise BadInput(Problem("output-in-the-way", "", message, "name another output", graph))


def main() -> int:
    parser = argparse.ArgumentParser(description="Write an ONNX model as graph JSON.")
    parser.add_argument("model")
    parser.add_argument("graph")
    parser.add_argument("--shape", action="append", default=[], metavar="NAME=1x128")
    arguments = parser.parse_args()
    try:
        graph = import_model(arguments.model, parse_shapes(arguments.shape))
        for problem in (*graph.refusals, *graph.warnings):
            print(problem.describe("warning"), file=sys.stderr)
        _refuse_overwriting([Path(arguments.model), *graph.data_files], arguments.graph)
        graph.save(arguments.graph)
    except (Error, OSError) as error:
        print(error, file=sys.stderr)
        return 1 if isinstance(error, Refusal) else 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
