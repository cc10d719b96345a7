"""Every example runs as a user would run it. Each asserts what it shows."""

import os
import re
import subprocess
import sys

import demo
import pytest
from helpers import ROOT

EXAMPLES = ROOT / "examples"
# `make demo` runs the first. The second is a model, not an example.
OTHERS = {"demo.py", "small_encoder.py"}
DOWNLOADS = {"hugging_face.py": "sentence-transformers/all-MiniLM-L6-v2"}


def run_example(name, folder, **environment):
    result = subprocess.run(
        [sys.executable, EXAMPLES / name],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("name", sorted({path.name for path in EXAMPLES.glob("*.py")} - OTHERS))
def test_example(name, tmp_path):
    if name in DOWNLOADS:
        pytest.importorskip("transformers")
        try:
            pytest.importorskip("huggingface_hub").hf_hub_download(DOWNLOADS[name], "config.json")
        except OSError as error:
            pytest.skip(f"{DOWNLOADS[name]} cannot be downloaded: {error}")
    assert run_example(name, tmp_path)


def test_the_demo_falls_back_on_a_generated_model_with_no_network(tmp_path):
    output = run_example("demo.py", tmp_path, HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path))
    assert "could not be downloaded" in output.splitlines()[-1]
    assert output.count("no rule is broken") == 2


def test_the_demo_can_be_told_not_to_fall_back(tmp_path, monkeypatch, capsys):
    def unreachable(*_):
        raise ConnectionError("no route")

    monkeypatch.setattr(demo, "hf_hub_download", unreachable)
    monkeypatch.setattr(sys, "argv", ["demo.py", "--no-fallback", "-o", str(tmp_path)])
    assert demo.main() == 1
    assert "cannot be downloaded: no route" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_demo_blames_the_network_for_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "hf_hub_download", lambda _, file: file)
    monkeypatch.setattr(demo, "Tokenizer", object)
    monkeypatch.setattr(sys, "argv", ["demo.py", "-o", str(tmp_path)])
    with pytest.raises(AttributeError, match="from_file"):
        demo.main()


def test_the_readme_gets_from_pytorch_to_a_pinned_op(tmp_path):
    pytest.importorskip("torch")
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    (tmp_path / "readme.py").write_text(code)
    assert "2x4" in run_example(tmp_path / "readme.py", tmp_path)
    assert (tmp_path / "out" / "report.html").exists()
