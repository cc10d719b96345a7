"""Random ONNX graphs against onnxruntime. bench/differential.py runs thousands."""

import functools

import pytest
from differential import judge

SEEDS = range(80)
verdict_on = functools.cache(judge)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_graph_is_right_or_comes_with_a_warning(seed):
    verdict = verdict_on(seed)
    assert not verdict.faults, verdict
    assert verdict.exact_is_right, verdict


@pytest.mark.parametrize(("formats", "share"), [("Float", 0.8), ("Bfp8", 0.7)])
def test_warnings_excuse_few_graphs(formats, share):
    verdicts = [v for v in map(verdict_on, SEEDS) if v.options["format"].startswith(formats)]
    assert sum(verdict.rounded_is_right for verdict in verdicts) >= share * len(verdicts) > 0
