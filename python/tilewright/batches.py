"""Lets a model compiled for a batch of one take a larger batch, each row as a sample."""

from __future__ import annotations

from collections.abc import Mapping

from tilewright.arrays import Spec
from tilewright.graph_document import Array


def is_batch(arrays: Mapping[str, Array], specs: Mapping[str, Spec]) -> bool:
    """Whether every input has the same number of rows, over one, where the model has one."""
    return (
        arrays.keys() == specs.keys()
        and all(
            array.ndim > 0 and len(array) > 1 and (1, *array.shape[1:]) == specs[name].shape
            for name, array in arrays.items()
        )
        and len({len(array) for array in arrays.values()}) == 1
    )


def as_samples(batch: Mapping[str, Array]) -> dict[str, Array]:
    return {name: array[:, None] for name, array in batch.items()}


def as_batch(samples: Mapping[str, Array]) -> dict[str, Array]:
    """An output with no leading axis of one keeps the axis of samples before its own."""
    return {
        name: array[:, 0] if array.shape[1:2] == (1,) else array for name, array in samples.items()
    }
