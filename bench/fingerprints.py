"""Hashes what the compiler emits, to show that a change to its code changed no mapping.

python bench/fingerprints.py VENDOR_DIR WORK_DIR [--bin DIR] [--against OTHER_WORK_DIR]

It compiles Tenstorrent's 12 BERTs, the test models for both chips and 60 random graphs. The models
are kept beside WORK_DIR, so that two builds are given the very same files.
"""

import argparse
import hashlib
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parents[1]
GRIDS = {"grayskull": "10x12", "wormhole_b0": "8x8"}
RANDOM_GRAPHS = 60


def write_models(folder: Path, bin_dir: Path) -> None:
    sys.path.insert(0, str(ROOT / "tests" / "python"))
    from test_models import MODELS

    from tilewright.onnx_import import import_model

    folder.mkdir(parents=True)
    writer = [bin_dir / "bench_random_graphs", "--count", str(RANDOM_GRAPHS), "--write", folder]
    subprocess.run(writer, check=True)
    for name, make in MODELS.items():
        import_model(make()[0]).save(folder / f"{name}.json")


def commands(vendor: Path, models: Path) -> dict[str, list[object]]:
    found: dict[str, list[object]] = {}
    for path in sorted(vendor.glob("netlists/perf_lib/graph_tests/*/inference/bert_*.yaml")):
        arch = path.parents[1].name
        found[f"{path.stem}.{arch}"] = ["rebalance", path, "--grid", GRIDS[arch]]
    for path in sorted(models.glob("*.json")):
        archs = [list(GRIDS)[int(path.stem) % 2]] if path.stem.isdigit() else GRIDS
        found |= {f"{path.stem}.{arch}": ["compile", path, "--target", arch] for arch in archs}
    return found


def fingerprint(bin_dir: Path, words: list[object], folder: Path) -> list[str]:
    command = [str(word) for word in (bin_dir / "tilewright", *words, "-o", folder)]
    subprocess.run(command, check=True, capture_output=True)
    files = (folder / "netlist.yaml", folder / "plan.json")
    return [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vendor", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--bin", type=Path, default=ROOT / "build" / "release" / "bin")
    parser.add_argument("--against", type=Path, help="the WORK_DIR of another build")
    arguments = parser.parse_args()

    models = arguments.work.parent / "models"
    if not models.exists():
        write_models(models, arguments.bin)
    cases = commands(arguments.vendor, models)
    with ThreadPoolExecutor(2) as pool:
        hashes = pool.map(
            lambda name: fingerprint(arguments.bin, cases[name], arguments.work / name), cases
        )
        found = dict(zip(cases, hashes, strict=True))
    (arguments.work / "hashes.json").write_text(json.dumps(found, indent=1))
    if not arguments.against:
        return 0
    other = json.loads((arguments.against / "hashes.json").read_text())
    changed = [name for name in cases if found[name] != other[name]]
    print(f"{len(changed)} of {len(cases)} differ", *changed, sep="\n  ")
    return int(bool(changed))


if __name__ == "__main__":
    sys.exit(main())
