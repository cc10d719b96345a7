"""`tw.sweep` and `tilewright sweep`."""

import csv
import os
import pickle
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import psutil
import pytest
from helpers import command, command_json, noise, relative_error

import tilewright as tw

X = {"x": noise(64, 96)}


def layers(seed=0):
    graph = tw.Builder()
    hidden = graph.input("x", (64, 96)) @ noise(96, 128, seed=seed)
    graph.output("y", tw.ops.gelu(hidden) @ noise(128, 40))
    return graph


class Counting(ThreadPoolExecutor):
    submitted = 0

    def submit(self, *arguments):
        self.submitted += 1
        return super().submit(*arguments)


@pytest.fixture
def threads():
    with Counting(1) as executor:
        yield executor


def test_each_row_is_what_compiling_gives():
    vary = {"target": ["n150", "e150"], "format": ["bfloat16", "Bfp4_b"]}
    table = tw.sweep(tw.export(layers()), vary, inputs=X, microbatch=4, workers=2)
    assert [(row.target, row.format) for row in table] == [
        (target, format) for target in vary["target"] for format in ("Float16_b", "Bfp4_b")
    ]
    for row in table:
        model = tw.compile(layers(), target=row.target, format=row.format, microbatch=4)
        assert (row.status, row.samples_per_second) == ("ok", model.plan.samples_per_second)
        rounded, exact = (model.run(X, exact=flag, verify=False).y for flag in (False, True))
        assert row.error == pytest.approx(relative_error(rounded, exact), rel=1e-4)
    assert pickle.loads(pickle.dumps(table)).to_list() == table.to_list()


def test_the_front_is_the_rows_that_none_beats(threads):
    vary = {"grid": ["1x2", "2x2", "4x4"], "microbatch": [1, 16], "target.clock_ghz": [0.5, 1]}
    table = tw.sweep(layers(), vary, executor=threads)
    for cost in ("latency_ms", "cores", "target.clock_ghz"):
        places = [(row[cost], -row.samples_per_second) for row in table]
        best = [
            a for a in places if not any(b != a and b[0] <= a[0] and b[1] <= a[1] for b in places)
        ]
        assert [(row[cost], -row.samples_per_second) for row in table.pareto(cost)] == sorted(best)
    with pytest.raises(tw.BadInput, match="no column of numbers"):
        table.pareto("grid")


def test_keys_change_a_name_a_dict_or_a_file_alike(threads, tmp_path):
    (tmp_path / "mine.yaml").write_text(
        "base: n150\nchips: [{harvest_mask: 0x800, pcie: true}]\ncore: {l1_bytes: 0x16e000}"
    )
    targets = ["n150", {"base": "n150"}, tmp_path / "mine.yaml", tw.Target.load({"base": "n150"})]
    vary = {"target": targets, "dram.channel_gb_per_s": [0.5]}
    rates = {row.samples_per_second for row in tw.sweep(layers(), vary, executor=threads)}
    slow = tw.compile(layers(), target={"base": "n150", "dram": {"channel_gb_per_s": 0.5}})
    assert rates == {slow.plan.samples_per_second} != {tw.compile(layers()).plan.samples_per_second}


def test_a_refused_point_is_a_row_with_its_reason(threads):
    vary = {"grid": ["2x2", "20x20"], "target.core.l1_bytes": [0x16E000, 0x35000]}
    table = tw.sweep(layers(), vary, executor=threads)
    assert [row.status for row in table] == ["ok", "refused", "refused", "refused"]
    assert "L1" in table[1].reason and "20x20 does not fit" in table[2].reason
    assert table[1].samples_per_second is None and table.pareto() == [table[0]]
    assert "20x20 does not fit" in repr(table)


def test_a_sweep_resumes_and_reuses_only_what_is_the_same(threads, tmp_path):
    def compiled(model, sizes, **options):
        before = threads.submitted
        tw.sweep(model, {"microbatch": sizes}, executor=threads, folder=folder, **options)
        return threads.submitted - before

    def stop(text):
        if text.endswith("ok"):
            raise KeyboardInterrupt

    folder, pins = tmp_path / "sweep", tmp_path / "pins.yaml"
    with pytest.raises(KeyboardInterrupt):
        compiled(layers(), [1, 2, 4], progress=stop)
    assert compiled(layers(), [1, 2, 4]) == 2
    assert compiled(layers(), [4, 1, 8]) == 1
    with (folder / "table.csv").open() as file:
        assert [row["microbatch"] for row in csv.DictReader(file)] == ["4", "1", "8"]
    for file in (folder / "sweep-points").iterdir():
        file.write_text("{")
    with pytest.warns(tw.RuleWarning, match="compiled again"):
        assert compiled(layers(), [1]) == 1
    assert compiled(layers(seed=1), [1]) == compiled(layers(), [1], inputs=X) == 1
    for text in ("epoch_breaks: []", "epoch_breaks: [matmul_1]"):
        pins.write_text(text)
        assert [compiled(layers(), [1], overrides=pins) for _ in range(2)] == [1, 0]


def test_a_killed_process_loses_its_own_point_alone(tmp_path):
    def kill_the_first():
        deadline = time.monotonic() + 60
        while not (new := set(psutil.Process().children()) - before):
            assert time.monotonic() < deadline
            time.sleep(0.005)
        os.kill(new.pop().pid, signal.SIGKILL)

    before = set(psutil.Process().children())
    killer = threading.Thread(target=kill_the_first)
    killer.start()
    with pytest.warns(tw.RuleWarning, match="1 of 2 points have no answer.*killed"):
        table = tw.sweep(layers(), {"microbatch": [1, 2]}, workers=1, folder=tmp_path)
    killer.join()
    assert [row.status for row in table] == ["failed", "ok"]
    again = tw.sweep(layers(), {"microbatch": [1, 2]}, workers=1, folder=tmp_path)
    assert again[0].status == "ok" and again[1] == table[1]


def test_an_executor_that_is_shut_down_fails_its_points(threads):
    threads.shutdown()
    with pytest.warns(tw.RuleWarning, match="after shutdown"):
        assert tw.sweep(layers(), {"microbatch": [1]}, executor=threads)[0].status == "failed"


def test_names_stay_text(threads, tmp_path):
    name = r"<script>$\nosuch$&.yaml"
    (tmp_path / name).write_text("base: n150\nname: mine")
    table = tw.sweep(layers(), {"target": [tmp_path / name]}, executor=threads)
    table.plot(tmp_path / "plot.svg")
    assert any(
        name in text for text in ElementTree.parse(tmp_path / "plot.svg").getroot().itertext()
    )
    assert "&lt;script&gt;" in table._repr_html_() and "<script>" not in table._repr_html_()


@pytest.mark.parametrize(
    ("vary", "options", "message"),
    [
        ({}, {}, "nothing is varied"),
        ({"target": "n150"}, {}, "a list of values"),
        ({"target": []}, {}, "no values"),
        ({"target": [object()]}, {}, "expected strings"),
        ({"fromat": ["Bfp8_b"]}, {}, "did you mean format"),
        ({"core.l1_byte": [1, 2]}, {}, "did you mean 'l1_bytes'"),
        ({"chips": [1]}, {"chips": 1}, "both varied and fixed"),
        ({"chips": [1]}, {"overrides": "nowhere.yaml"}, "nowhere"),
        ({"chips": [1]}, {"workers": 0}, "at least 1"),
        ({"chips": [1]}, {"executor": "dask"}, "an executor|concurrent"),
        ({"chips": [1]}, {"cost": "error"}, "needs inputs"),
        ({"chips": [1]}, {"inputs": {"y": noise(2)}}, "expected x"),
        ({"chips": [1]}, {"inputs": {"x": noise(2)}}, "expected shape"),
    ],
)
def test_a_wrong_call_writes_nothing(vary, options, message, tmp_path):
    with pytest.raises(tw.BadInput, match=message):
        tw.sweep(layers(), vary, folder=tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_a_strangers_folder_is_left_alone(tmp_path):
    (tmp_path / "table.csv").write_text("precious")
    with pytest.raises(tw.BadInput, match="no sweep wrote"):
        tw.sweep(layers(), {"chips": [1]}, folder=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_the_command(threads, tmp_path):
    layers().save(tmp_path / "graph.json")
    np.savez(tmp_path / "in.npz", **X)
    start = ["sweep", tmp_path / "graph.json", "-o", tmp_path / "out"]
    flags = (
        "--vary target.grid=2x2,[3,3] --vary weight-format=Bfp8_b --microbatch 2 --inputs in.npz"
    )
    answer = command_json(*start, *flags.split(), cwd=tmp_path)
    vary = {"target.grid": [(2, 2), (3, 3)], "weight_format": ["Bfp8_b"]}
    table = tw.sweep(layers(), vary, microbatch=2, inputs=X, executor=threads)
    assert answer["rows"] == table.to_list() and answer["pareto"]
    assert "Modelled samples" in (tmp_path / "out" / "pareto.svg").read_text()
    assert "refused" in command(*start, "--vary", "core.l1_bytes=0x35000", expect=1).stdout
    assert (
        command_json(*start, "--vary", "target", expect=2)["problems"][0]["rule"] == "bad-argument"
    )
    assert "tilewright sweep" in command("--help").stdout


def test_the_command_takes_switches_and_fractions(threads, tmp_path):
    layers().save(tmp_path / "graph.json")
    np.savez(tmp_path / "in.npz", **X)

    def rows(flags, expect=0):
        words = ["sweep", "graph.json", "-o", "out", "--microbatch", "2", *flags.split()]
        answer = command_json(*words, cwd=tmp_path, expect=expect)
        return answer.get("rows") or answer["problems"]

    quick, accurate = rows("--vary approximate=true,False")
    assert (quick["approximate"], accurate["approximate"]) == (True, False)
    assert quick["samples_per_second"] > accurate["samples_per_second"]
    (fixed,) = rows("--vary target=n150 --approximate")
    assert fixed["samples_per_second"] == quick["samples_per_second"]
    assert rows("--vary approximate=perhaps", expect=2)[0]["subject"] == "approximate"

    tight, loose = rows("--vary max-error=1e-7,0.2 --calibration in.npz --inputs in.npz")
    assert tight["status"] == "refused" and loose["error"] <= 0.2
    (fixed,) = rows("--vary target=n150 --max-error 0.2 --calibration in.npz --inputs in.npz")
    assert fixed["error"] == loose["error"]
    (inline,) = tw.sweep(
        layers(), {"max_error": [0.2]}, microbatch=2, calibration=X, inputs=X, executor=threads
    )
    assert inline.error == loose["error"]
