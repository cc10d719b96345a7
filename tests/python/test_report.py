"""`report` and `simulate` as a user runs them; the report is opened in headless Chromium."""

import html
import json
import re
import shutil
import subprocess
from urllib.parse import quote

import numpy as np
import onnx
import pytest
from helpers import ROOT, command, command_json, make_model, noise
from onnx.helper import make_node

HOSTILE = "</script><img src=x onerror=alert(1)><!-- /* data */ \"&amp;' é漢"


def fork_join(folder, arch, buffer_tiles, fork="fork"):
    """The example in which `join` cannot start before `largest` has all 64 tiles of `fork`."""
    text = (ROOT / "examples/fork_join.yaml").read_text().replace("wormhole_b0", arch)
    text = text.replace("size_tiles: [0, 0]", f"size_tiles: [{buffer_tiles}, 0]")
    path = folder / f"buffer_{buffer_tiles}.yaml"
    path.write_text(text.replace("fork", json.dumps(fork, ensure_ascii=False)), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def browse(tmp_path_factory):
    """Opens a report, runs the body of a function in it, and gives what that returns."""
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("Debian's chromium package is not installed")
    profile = tmp_path_factory.mktemp("chromium")

    def run(report, script, op=""):
        watch = "<script>const errors = []; onerror = (message) => errors.push(message);</script>"
        probe = f"""<script>
          const all = (selector) => [...document.querySelectorAll(selector)];
          const texts = (selector) => all(selector).map((element) => element.textContent);
          const click = (element) => element.dispatchEvent(new MouseEvent("click"));
          const value = (() => {{ {script} }})();
          document.body.textContent = JSON.stringify({{errors, value}});
        </script>"""
        page = report.read_text(encoding="utf-8").replace("<title>", watch + "<title>", 1)
        probed = report.with_suffix(".probed.html")
        probed.write_text(page.replace("</body>", probe + "</body>"), encoding="utf-8")
        flags = ["--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={profile}"]
        dom = subprocess.run(
            [chromium, *flags, "--dump-dom", f"{probed.as_uri()}#op={quote(op)}"],
            capture_output=True, encoding="utf-8", timeout=120, check=True,
        ).stdout  # fmt: skip
        result = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.S)[1]))
        assert result["errors"] == []
        return result["value"]

    return run


def report_of(folder, *netlists):
    command("report", *netlists, "-o", folder / "report.html")
    return folder / "report.html"


def test_simulate_exits_with_1_on_a_deadlock_and_its_cure_works(tmp_path, arch):
    trace = tmp_path / "trace.json"
    stuck = command_json("simulate", fork_join(tmp_path, arch, 0), "--trace", trace, expect=1)
    assert [wait["op"] for wait in stuck["deadlock"]] == ["join", "largest", "fork"]
    events = json.loads(trace.read_text())["traceEvents"]
    assert {"busy", "starved", "blocked"} <= {event["name"] for event in events}

    tiles = stuck["cures"][0]["input_buf_min_size_tiles"]
    cured = command_json("simulate", fork_join(tmp_path, arch, tiles))
    assert cured["deadlock"] is None
    assert cured["cycles_per_sample"] > 0


def test_report_opens_on_the_answer_and_draws_every_op(tmp_path, arch, browse):
    netlist = fork_join(tmp_path, arch, 192)
    estimate = command_json("estimate", netlist)
    report = report_of(tmp_path, netlist)
    assert not re.search(r"\b(src|href)=|url\(|@import", report.read_text())
    seen = browse(
        report,
        """const before = texts(".cores .node title");
           click(all("button").find((button) => button.textContent === "L1"));
           click(all("tr.node")[2]);
           return {figures: texts(".figures b"), before, after: texts(".cores .node title"),
                   nodes: all(".dataflow .node").length, queues: all(".dataflow .queue").length,
                   edges: all(".dataflow .edge").length, limit: texts(".epoch p")[0],
                   detail: texts(".detail")[0], meters: texts(".meters > span")};""",
    )
    figures = [float(text.split()[0].replace(",", "")) for text in seen["figures"]]
    assert figures[0] == pytest.approx(estimate["samples_per_second"], rel=0.01)
    assert estimate["epochs"][0]["limiter"] in seen["limit"]
    assert [title.split()[0] for title in seen["before"]] == ["fork", "largest", "join"]
    assert "utilisation" in seen["before"][0] and "L1" in seen["after"][0]
    assert (seen["nodes"], seen["queues"], seen["edges"]) == (3, 2, 5)
    assert seen["detail"].startswith("join") and "[broadcast: {z: 64}]" in seen["detail"]
    loads = dict(zip(seen["meters"][::2], seen["meters"][1::2], strict=True))
    idle, read, written = (loads.get(f"DRAM {n}") or loads[f"DRAM {n}.0"] for n in range(3))
    assert idle == "0%" and read == written != "0%"


def test_names_stay_text_whatever_they_contain(tmp_path, browse):
    report = report_of(tmp_path, fork_join(tmp_path, "wormhole_b0", 0, fork=HOSTILE))
    seen = browse(
        report,
        """return {images: all("img").length, chosen: texts(".detail h2"),
                   alarm: texts(".alarm pre")[0]};""",
        op=HOSTILE,
    )
    assert seen["images"] == 0
    assert seen["chosen"] == [HOSTILE]
    assert f"{HOSTILE} waits for join" in seen["alarm"]


def test_two_netlists_stand_side_by_side_and_are_searched_together(tmp_path, browse):
    netlists = [
        fork_join(tmp_path, arch, tiles)
        for arch, tiles in [("grayskull", 64), ("wormhole_b0", 192)]
    ]
    left, right = (command_json("estimate", path)["samples_per_second"] for path in netlists)
    seen = browse(
        report_of(tmp_path, *netlists),
        """const box = document.getElementById("search");
           box.value = "LARG";
           box.dispatchEvent(new Event("input"));
           return {boxes: all(".pane").map((pane) => pane.getBoundingClientRect().toJSON()),
                   chosen: texts(".detail h2"), verdict: texts("#verdict")[0]};""",
    )
    assert seen["boxes"][0]["right"] <= seen["boxes"][1]["left"]
    assert seen["chosen"] == ["largest", "largest"]
    assert f"{right / left:.2f} times" in seen["verdict"]
    command("report", *netlists, netlists[0], "-o", tmp_path / "three.html", expect=2)
    assert not (tmp_path / "three.html").exists()


def test_a_compiled_folder_shows_its_bounds_and_cuts_until_it_is_edited(tmp_path, browse):
    nodes = [
        make_node("MatMul", ["x", "w"], ["h"], "first"),
        make_node("Exp", ["h"], ["y"], "second"),
    ]
    model = make_model(nodes, {"x": (64, 64)}, {"w": noise(64, 64) / np.float32(8)})
    onnx.save(model, tmp_path / "model.onnx")
    (tmp_path / "cut.yaml").write_text("epoch_breaks: [second]\n")
    folder = tmp_path / "out"
    plan = command_json(
        "compile", tmp_path / "model.onnx", "--target", "n150", "-o", folder,
        "--overrides", tmp_path / "cut.yaml",
    )  # fmt: skip
    script = """return {figures: texts(".figures")[0], epoch: texts(".epoch")[0],
                        title: texts("h1")[0], findings: texts(".findings li")};"""
    shutil.copy(folder / "report.html", tmp_path / "own.html")
    for report in [tmp_path / "own.html", report_of(tmp_path, folder)]:
        seen = browse(report, script, op="first")
        assert f"timesthe lower bound, {plan['lower_bound_cycles']:,.0f}" in seen["figures"]
        assert seen["title"].startswith("model.onnx on n150")
        assert seen["findings"] == plan["profile"]["findings"]
        assert plan["epochs"][0]["cut"] in seen["epoch"]
    netlist = folder / "netlist.yaml"
    netlist.write_text(netlist.read_text().replace("type: exp", "type: nop"))
    assert "lower bound" not in browse(report_of(tmp_path, folder), script)["figures"]


def test_the_first_screen_has_the_causes_and_the_advice_as_text(tmp_path, browse):
    model = make_model([make_node("Exp", ["x"], ["y"], HOSTILE)], {"x": (128, 128)})
    onnx.save(model, tmp_path / "<img src=x>.onnx")
    folder = tmp_path / "out"
    command(
        "compile", tmp_path / "<img src=x>.onnx", "--target", "n150", "--grid=2x2", "-o", folder
    )
    advice = command_json("advise", folder, "--target", "n150")
    seen = browse(
        folder / "report.html",
        """return {images: all("img").length, title: texts("h1")[0], cells: texts(".causes td"),
                   finding: texts(".findings li")[0], flags: texts(".advice td code"),
                   ops: texts("tr.node td:first-child")};""",
    )
    assert seen["images"] == 0 and seen["title"].startswith("<img src=x>.onnx on n150")
    assert HOSTILE in seen["finding"] and f"result of {HOSTILE}" in seen["cells"]
    assert seen["ops"][0].startswith(HOSTILE)
    assert seen["flags"] == [change["flags"] for change in advice["changes"]] != []


def test_bert_large_draws_only_the_epoch_in_view(tmp_path, vendor_dir, browse):
    models = vendor_dir / "netlists/perf_lib/graph_tests/wormhole_b0/inference"
    report = report_of(tmp_path, models / "bert_large_hifi3_fp16b.yaml")
    assert report.stat().st_size < 2_000_000
    sizes = browse(
        report,
        """return all(".epochs button").map((_, epoch) => {
             click(all(".epochs button")[epoch]);
             return [all("*").length, all(".cores .node").length, all("tr.node").length];
           });""",
    )
    assert len(sizes) > 40
    assert all(elements < 3000 and drawn == listed > 0 for elements, drawn, listed in sizes)
