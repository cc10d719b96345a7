"""Text, pictures and sound for the benchmarks, made here so that nothing is downloaded."""

from typing import Any

import numpy as np

TEXT = (
    "The quick brown fox jumps over the lazy dog. Paris is the capital of France, and Rome is the "
    "capital of Italy. One, two, three, four, five, six, seven, eight, nine, ten. "
)


def pictures(side: int = 224) -> Any:
    """Drawn patterns, as four samples of [1, 3, side, side]."""
    y, x = np.mgrid[:side, :side] / side - 0.5
    planes = [
        np.sign(np.sin(50 * x) * np.sin(50 * y)),
        np.sign(np.sin(60 * np.hypot(x, y) + np.arctan2(y, x))),
        np.sign(np.minimum(np.cos(70 * (x + y)), np.cos(70 * (x - y))) + 0.9),
        np.sign(np.hypot(x, y) - 0.3),
    ]
    return np.stack([np.broadcast_to(p, (1, 3, side, side)) for p in planes]).astype(np.float32)


def speech(seconds: int) -> Any:
    """Hummed syllables at 16 kHz, of unit variance: harmonics of a wandering pitch, in noise."""
    time = np.arange(16000 * seconds) / 16000
    phase = 2 * np.pi * np.cumsum(140 + 40 * np.sin(5 * time)) / 16000
    voice = sum(np.sin(n * phase) * np.cos(n * time) ** 2 / n for n in range(1, 20))
    wave = voice * np.sin(9 * time) ** 2 + np.random.default_rng(0).normal(0, 0.02, time.size)
    return (wave / wave.std()).astype(np.float32)
