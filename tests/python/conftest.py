"""Fixtures that every test may use. Plain helpers are in helpers.py."""

import os
from pathlib import Path

import onnx
import pytest
import small_encoder
from helpers import ARCHS, ROOT, TTSIM_VARIABLES


@pytest.fixture(scope="session", params=ARCHS)
def arch(request):
    """Each chip under test: both, unless `make test ARCH=...` names one."""
    return request.param


@pytest.fixture(scope="session")
def vendor_dir():
    if not os.environ.get("TILEWRIGHT_VENDOR_DIR"):
        pytest.skip("TILEWRIGHT_VENDOR_DIR does not name Tenstorrent's netlists")
    return Path(os.environ["TILEWRIGHT_VENDOR_DIR"])


@pytest.fixture(scope="session")
def encoder_path(tmp_path_factory):
    """A one-layer encoder with symbolic batch and sequence."""
    path = tmp_path_factory.mktemp("encoder") / "encoder.onnx"
    onnx.save(small_encoder.model(layers=1), path)
    return path


@pytest.fixture(params=TTSIM_VARIABLES)
def board(request):
    return request.param


@pytest.fixture
def python():
    path = ROOT / ".venv-device" / "bin" / "python"
    if not path.exists():
        pytest.skip("`make device-tools` has not been run")
    return path


@pytest.fixture
def ttsim(board):
    if not os.environ.get(TTSIM_VARIABLES[board]):
        pytest.skip(f"{TTSIM_VARIABLES[board]} does not name a libttsim.so")
    return os.environ[TTSIM_VARIABLES[board]]
