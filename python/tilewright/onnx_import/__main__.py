"""``python -m tilewright.onnx_import MODEL.onnx GRAPH.json``: import, and stop there."""

import argparse
import sys

from tilewright.errors import Error, Refusal
from tilewright.onnx_import import import_model, parse_shapes


def main() -> int:
    parser = argparse.ArgumentParser(description="Write an ONNX model as graph JSON.")
    parser.add_argument("model")
    parser.add_argument("graph")
    parser.add_argument("--shape", action="append", default=[], metavar="NAME=1x128")
    arguments = parser.parse_args()
    try:
        import_model(arguments.model, parse_shapes(arguments.shape)).save(arguments.graph)
    except (Error, OSError) as error:
        print(error, file=sys.stderr)
        return 1 if isinstance(error, Refusal) else 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
