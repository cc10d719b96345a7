"""Finds a model by its name on Hugging Face, or in a folder that `save_pretrained` wrote."""

from __future__ import annotations

import importlib.util
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tilewright.errors import BadInput, Problem
from tilewright.progress import Progress, Step

if TYPE_CHECKING:
    from tilewright.onnx_import import Shapes

_ONNX_FILE = "onnx/model.onnx"
_INSTALL = "pip install 'tilewright[huggingface]'"


def names_a_model(model: Any) -> bool:
    """A name needs its owner, so that a mistyped file is not looked for on the network."""
    if not isinstance(model, str | os.PathLike):
        return False
    if os.path.isfile(os.path.join(os.fsdecode(model), "config.json")):
        return True
    return (
        isinstance(model, str)
        and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model, re.ASCII) is not None
        and Path(model).suffix.lower() not in (".onnx", ".json")
        and not os.path.lexists(model)
    )


def _loaded(name: str, loader: str, progress: Progress) -> Any:
    """What the function `loader` of `pretrained` gives."""
    progress(f"loading {name}", Step.LOAD)
    missing = [p for p in ("torch", "transformers") if importlib.util.find_spec(p) is None]
    if missing:
        message = f"a Hugging Face model needs {' and '.join(missing)}"
        raise BadInput(Problem("missing-package", name, message, _INSTALL))
    from tilewright.torch_import import pretrained

    try:
        return getattr(pretrained, loader)(name)
    except (OSError, ValueError, ImportError, RuntimeError) as error:
        message = f"transformers cannot load it: {' '.join(str(error).split())}"
        remedy = "give a model's name as owner/name, or its folder"
        if loader == "load_module":
            remedy = "give a model's name as owner/name, its folder, or the path of an ONNX file"
        raise BadInput(Problem("bad-model", name, message, remedy)) from None


def load_causal(name: str, progress: Progress) -> Any:
    return _loaded(name, "load_causal", progress)


def load_tokenizer(name: str, progress: Progress) -> Any:
    return _loaded(name, "load_tokenizer", progress)


def load(
    name: str, example: Any, shapes: Shapes | None, progress: Progress
) -> tuple[Any, Any, Shapes | None]:
    """A module and its example, or else the repository's ONNX file and its shapes."""
    try:
        module = _loaded(name, "load_module", progress)
    except BadInput as error:
        (problem,) = error.problems
    else:
        from tilewright.torch_import import pretrained

        return module, pretrained.example_for(name, module, example, shapes or {}), None
    file = None if example is not None else _onnx_file(name)
    if file is None:
        raise BadInput(problem)
    progress(f"reading {_ONNX_FILE} of {name}, since {problem.message}")
    return file, None, shapes


def _onnx_file(name: str) -> Path | None:
    """Downloads it with its weights, if the repository has one."""
    if os.path.isdir(name):
        return Path(name, _ONNX_FILE) if Path(name, _ONNX_FILE).is_file() else None
    if importlib.util.find_spec("huggingface_hub") is None:
        return None
    from huggingface_hub import hf_hub_download

    from tilewright.onnx_import.files import data_files, read_model

    try:
        file = Path(hf_hub_download(name, _ONNX_FILE))
    except (OSError, ValueError):
        return None
    for weights in data_files(read_model(file), Path(_ONNX_FILE)):
        try:
            hf_hub_download(name, weights.as_posix())
        except (OSError, ValueError) as error:
            message = f"its weights in {weights} cannot be downloaded: {error}"
            raise BadInput(Problem("bad-model", name, message)) from None
    return file
