"""`tw.compile`, what it returns, and netlists from Python."""

import gc
import json
import os
import pickle
import signal
import threading
import time

import numpy as np
import pytest
import small_encoder
from helpers import ROOT, command, command_json, noise, onnxruntime_outputs, relative_error

import tilewright as tw

STATES = "last_hidden_state"
SHAPES = {"input_ids": (1, 21)}


def two_layers(name="up"):
    graph = tw.Builder()
    hidden = (graph.input("x", (64, 96)) @ noise(96, 128)).named(name)
    graph.output("y", (tw.ops.gelu(hidden) @ noise(128, 40)).named("down"))
    return graph


@pytest.fixture(scope="module")
def encoder(encoder_path, arch):
    return tw.compile(encoder_path, target=arch, shapes=SHAPES, microbatch=4)


@pytest.fixture(scope="module")
def small():
    return tw.compile(two_layers(), target="n150", grid=(4, 4), microbatch=8)


def test_a_model_is_callable_by_name_in_order_and_on_many_samples(encoder, encoder_path):
    samples = [small_encoder.inputs(21, seed) for seed in range(5)]
    expected = np.stack([onnxruntime_outputs(encoder_path, sample)[STATES] for sample in samples])
    batch = {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}
    assert relative_error(encoder(**batch, exact=True)[STATES], expected) < 1e-4
    rounded = encoder(**samples[0])[STATES]
    assert 1e-4 < relative_error(rounded, expected[0]) < 0.05
    np.testing.assert_array_equal(encoder(*samples[0].values())[STATES], rounded)
    assert encoder.inputs == dict.fromkeys(samples[0], tw.Spec((1, 21), "int64"))
    assert encoder.outputs == {STATES: tw.Spec((1, 21, 96), "float32")}


def test_inputs_of_any_dtype_and_order(small):
    x = np.round(noise(64, 96) * 4)
    expected = small(x)["y"]
    for same in (
        x.astype(">f8"),
        np.asfortranarray(x),
        x.astype(np.int8),
        x.astype("e"),
        x.tolist(),
    ):
        np.testing.assert_array_equal(small(same)["y"], expected)


def test_wrong_inputs_say_what_was_expected(small):
    for call, message in (
        (lambda: small(noise(64, 95)), r"64, 96"),
        (lambda: small(z=noise(64, 96)), r"\bx\b"),
        (lambda: small(noise(64, 96), x=noise(64, 96)), "once"),
        (lambda: small([["a"]]), "expected numbers"),
    ):
        with pytest.raises(tw.BadInput, match=message):
            call()


def test_saving_gives_the_commands_folder_byte_for_byte(small, tmp_path):
    two_layers().save(tmp_path / "graph.json")
    tw.compile(tmp_path / "graph.json", grid=(4, 4), microbatch=8).save(tmp_path / "python")
    options = "--target n150 --grid 4x4 --microbatch 8".split()
    plan = command_json("compile", tmp_path / "graph.json", *options, "-o", tmp_path / "command")
    ours, theirs = (
        {p.name: p.read_bytes() for p in (tmp_path / d).iterdir()} for d in ("python", "command")
    )
    assert ours == theirs
    assert small.plan.to_dict() == plan


def test_a_loaded_or_pickled_model_outlives_its_source(small, tmp_path):
    small.save(tmp_path / "out")
    loaded = tw.load(tmp_path / "out")
    (tmp_path / "out").rename(tmp_path / "gone")
    for copy in (loaded, pickle.loads(pickle.dumps(loaded))):
        np.testing.assert_array_equal(copy(noise(64, 96))["y"], small(noise(64, 96))["y"])
        assert copy.plan == small.plan == pickle.loads(pickle.dumps(copy.plan))
        assert copy.netlist.estimate().cycles_per_sample == pytest.approx(
            small.plan.cycles_per_sample
        )


def test_temporary_files_go_with_the_last_reference():
    netlist = tw.compile(two_layers(), microbatch=1).netlist
    gc.collect()
    assert netlist.check() == []
    path = netlist.path
    del netlist
    gc.collect()
    assert not path.parent.exists()


def test_saving_never_replaces_a_strangers_folder(small, tmp_path):
    (tmp_path / "thesis.tex").write_text("precious")
    with pytest.raises(tw.BadInput):
        small.save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_the_plan_shows_itself_and_keeps_names_as_text(small):
    assert f"{small.plan.samples_per_second:.1f} samples/s" in repr(small)
    plan = small.plan.to_dict()
    plan["epochs"][0]["limiter"] = "<script>"
    assert "<td>&lt;script&gt;</td>" in tw.Plan(plan)._repr_html_()
    assert small._repr_html_().count("<tr>") == len(small.plan.epochs) + 1


def test_a_netlist_answers_as_the_commands_do(encoder, tmp_path):
    netlist = encoder.netlist
    assert netlist.check() == []
    assert netlist.estimate().to_dict() == command_json("estimate", netlist.path)
    assert repr(netlist.estimate()) in command("estimate", netlist.path).stdout
    simulation = netlist.simulate(trace=tmp_path / "trace.json")
    assert simulation.deadlock is None and simulation.cycles_per_sample > 0
    assert json.loads((tmp_path / "trace.json").read_text())


def test_a_model_is_timed_by_the_kernels_that_it_was_compiled_with(tmp_path):
    model, folder = tw.compile(two_layers(), kernels="vendor"), tmp_path / "out"
    model.save(folder)
    vendor, fitted = (tw.Netlist.load(folder, kernels=name) for name in ("vendor", "fitted"))
    assert fitted.estimate() != vendor.estimate()
    assert vendor.estimate().cycles_per_sample == pytest.approx(model.plan.cycles_per_sample)
    for netlist in (model.netlist, tw.load(folder).netlist, tw.Netlist.load(folder, target="n150")):
        assert netlist.estimate() == vendor.estimate()
    assert model.netlist.simulate() == vendor.simulate() != fitted.simulate()
    assert command_json("estimate", folder) == vendor.estimate().to_dict()
    assert command_json("estimate", folder, "--kernels", "fitted") == fitted.estimate().to_dict()
    assert model.netlist.rebalance().plan.target.kernels == "vendor"
    assert fitted.rebalance().plan.target.kernels == "fitted"


def test_a_plan_of_the_first_release_lacks_the_newer_figures():
    plan = tw.load(ROOT / "tests" / "python" / "folders" / "version_1").plan
    assert (plan.simulated_cycles_per_sample, plan.dram_bytes, plan.warnings) == (None, None, [])


def test_a_bare_netlist_rebalances_to_the_same_function(small, tmp_path):
    (tmp_path / "bare.yaml").write_text(small.netlist.text)
    before = tw.Netlist.load(tmp_path / "bare.yaml")
    with pytest.warns(tw.RuleWarning, match="slower-than-original"):
        after = before.rebalance(grid="2x2")
    assert after.plan.target.grid == [2, 2]
    (ours,), (theirs,) = (n.run_random(7, exact=True).values() for n in (after.netlist, before))
    assert relative_error(ours, theirs) < 1e-5
    assert before.diff(after.netlist).changes
    before.report(tmp_path / "both.html", beside=after.netlist)
    assert "down" in (tmp_path / "both.html").read_text()


def test_queues_are_what_a_bare_netlist_runs_on(small, tmp_path):
    (tmp_path / "bare.yaml").write_text(small.netlist.text)
    queues = small.queues({"x": noise(64, 96)})
    netlist = tw.Netlist.load(tmp_path / "bare.yaml")
    (name,) = netlist.run_random(0)
    expected = queues.pop(name)
    np.testing.assert_array_equal(netlist.run(queues)[name], expected)


def test_overrides_as_a_mapping_or_a_file(tmp_path):
    overrides = {"ops": {"u*": {"grid": (2, 1), "format": "Bfp4_b"}}, "epoch_breaks": ["down"]}
    (tmp_path / "pins.yaml").write_text(json.dumps(overrides))
    model = tw.compile(two_layers(), overrides=overrides)
    assert (
        model.netlist.text
        == tw.compile(two_layers(), overrides=tmp_path / "pins.yaml").netlist.text
    )
    assert len(model.plan.epochs) == 2
    assert "2x1" in repr(model.explain("up"))
    assert model.errors({"x": noise(64, 96)})[0].op == "up"


def test_errors_are_typed_and_read_as_the_commands(tmp_path):
    two_layers().save(tmp_path / "graph.json")
    (tmp_path / "pins.yaml").write_text("epoch_breaks: [dawn]")
    with pytest.raises(tw.Refusal, match="down") as refusal:
        tw.compile(tmp_path / "graph.json", overrides=tmp_path / "pins.yaml")
    options = ["--target", "n150", "--overrides", tmp_path / "pins.yaml", "-o", tmp_path / "out"]
    assert (
        str(refusal.value) in command("compile", tmp_path / "graph.json", *options, expect=1).stderr
    )
    assert pickle.loads(pickle.dumps(refusal.value)).problems == refusal.value.problems


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "n15"}, "n150"),
        ({"fidelty": "LoFi"}, "did you mean fidelity"),
        ({"format": "int3"}, "Float16_b"),
        ({"microbatch": 0}, "from 1 to"),
        ({"microbatch": 1.5}, "expected a count"),
        ({"grid": (1, 2, 3)}, "rows and columns"),
        ({"shapes": {"x": (1, 2)}}, "a graph has its shapes"),
        ({"example_inputs": "n150"}, "target="),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(tw.BadInput, match=message):
        tw.compile(two_layers(), **options)


def test_files_that_are_not_there(tmp_path):
    for open_it in (tw.compile, tw.load, tw.Netlist.load):
        with pytest.raises(tw.BadInput, match="nowhere"):
            open_it(tmp_path / "nowhere")


@pytest.fixture
def ctrl_c_raises():
    # A job that a shell starts in the background ignores the signal, and so do its children.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c_raises")
def test_another_thread_runs_during_a_search_and_ctrl_c_stops_it():
    stages = []
    searching = threading.Event()

    def interrupt():
        searching.wait()
        time.sleep(0.05)
        os.kill(os.getpid(), signal.SIGINT)

    def progress(stage):
        stages.append(stage)
        if "lowering" in stage:
            searching.set()

    thread = threading.Thread(target=interrupt, daemon=True)
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        tw.compile(
            small_encoder.model(layers=12), shapes={"input_ids": (1, 384)}, progress=progress
        )
    thread.join()
    whole = []
    tw.compile(two_layers(), progress=whole.append)
    assert any("placing" in stage for stage in whole)
    assert not any("placing" in stage for stage in stages)


def test_every_public_name_loads_and_is_documented():
    for name in tw.__all__:
        assert getattr(tw, name).__doc__, name
    assert "e150" in tw.targets()
    assert command("--version").stdout.split() == ["tilewright", tw.__version__]
