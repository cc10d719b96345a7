"""Every command that reads a netlist refuses a bad one, within a cap on memory and time."""

import random
import resource
from pathlib import Path

import pytest
from helpers import command, command_json

SMALL = (Path(__file__).parents[1] / "fuzz/seeds/netlist/small.yaml").read_text()


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def edited(old, new):
    assert old in SMALL
    return SMALL.replace(old, new, 1)


def alias_bomb():
    levels = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 30)]
    return "\n".join(["k0: &k0 [x]", *levels, SMALL])


# The text, the exit code and the rule.
BAD = {
    "empty": (lambda: "", 2, "not-a-netlist"),
    "truncated": (lambda: SMALL[: SMALL.index("math_fidelity")], 2, "bad-yaml"),
    "binary": (lambda: random.Random(0).randbytes(4096), 2, "unreadable"),
    "oversized": (lambda: "#" * (2**25 + 1), 2, "too-large"),
    "deep": (lambda: "[" * 5_000_000, 2, "too-large"),
    "wide": (lambda: "[" + "1," * 10_000_000, 2, "too-large"),
    "alias bomb": (alias_bomb, 2, "too-large"),
    "overflow": (lambda: edited("entries: 2", f"entries: {2**64}"), 2, "bad-value"),
    "huge block": (lambda: edited("mblock: [1, 1]", "mblock: [99999, 99999]"), 2, "too-large"),
    "huge broadcast": (
        lambda: edited("type: nop,", "type: nop, input_0_tms: [broadcast: {r: 9999999, c: 9999}],"),
        1,
        "tm-shape",
    ),
    "zero": (lambda: edited("ublock: [2, 2]", "ublock: [0, 2]"), 1, "size-not-positive"),
    "negative": (lambda: edited("input_count: 2", "input_count: -2"), 1, "size-not-positive"),
    "cycle": (lambda: edited("[product, b]", "[gate, b]"), 1, "op-cycle"),
    "endless": (lambda: edited("loop: $p_loops", "loop: 2147483647"), 1, "program-length"),
}


def write_bad(folder, case):
    content = BAD[case][0]()
    path = folder / "bad.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("case", BAD)
def test_check_names_the_cause(case, tmp_path):
    _, code, rule = BAD[case]
    path = write_bad(tmp_path, case)
    problem = command_json("check", path, expect=code, preexec_fn=capped)["problems"][0]
    assert (problem["rule"], problem["file"]) == (rule, str(path))


@pytest.mark.parametrize("case", ["truncated", "zero", "endless"])
@pytest.mark.parametrize("name", ["estimate", "simulate", "run", "report", "rebalance"])
def test_the_other_commands_refuse_too(name, case, tmp_path):
    _, code, rule = BAD[case]
    output = ["-o", tmp_path / "output"]
    options = {"run": ["--random", 0, *output], "report": output, "rebalance": output}
    result = command(
        name, write_bad(tmp_path, case), *options.get(name, []), expect=code, preexec_fn=capped
    )
    assert f"[{rule}]" in result.stderr
    assert not (tmp_path / "output").exists()


def test_check_goes_on_to_the_next_file(tmp_path):
    legal, illegal = tmp_path / "légal net.yaml", tmp_path / "illegal.yaml"
    legal.write_bytes(b"\xef\xbb\xbf" + SMALL.replace("\n", " \r\n").encode())
    illegal.write_text(edited("0x10000000", "0x100"))
    assert command("check", legal).stdout == f"{legal}: legal on grayskull\n"
    assert "illegal.yaml:4: error[dram-reserved]: a" in command("check", illegal, expect=1).stderr
    answer = command_json("check", tmp_path / "missing", illegal, legal, expect=2)
    assert [file["legal"] for file in answer["files"]] == [False, False, True]
    assert [problem["rule"] for problem in answer["problems"]] == ["unreadable", "dram-reserved"]


def test_diff_answers_in_json(tmp_path):
    (tmp_path / "a.yaml").write_text(SMALL)
    (tmp_path / "b.yaml").write_text(edited("type: nop", "type: gelu"))
    assert command_json("diff", tmp_path / "a.yaml", tmp_path / "a.yaml")["identical"]
    answer = command_json("diff", tmp_path / "a.yaml", tmp_path / "b.yaml")
    assert answer["changes"][0]["fields"] == [{"key": "type", "before": "nop", "after": "gelu"}]
    pace = answer["time"]["op_paces"][0]
    assert pace["name"] == "copy" and pace["after"] > pace["before"]
