"""Sweeps on a Dask cluster of two worker processes, on loopback."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
import small_encoder
from helpers import command_json

import tilewright as tw

distributed = pytest.importorskip("distributed")

VARY = {"target": ["n150", "e150"], "microbatch": [1, 2, 4, 8, 16]}


@pytest.fixture(scope="module")
def graph():
    return tw.export(small_encoder.model(layers=1), shapes={"input_ids": (1, 21)})


@pytest.fixture(scope="module")
def expected(graph):
    with ThreadPoolExecutor(1) as executor:
        return tw.sweep(graph, VARY, executor=executor).to_list()


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=str(tmp_path_factory.mktemp("dask")),
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_the_command_takes_a_scheduler(graph, expected, client, tmp_path):
    graph.save(tmp_path / "graph.json")
    flags = "sweep graph.json --vary target=n150 --vary microbatch=1,2 -o out --scheduler".split()
    with distributed.get_task_stream(client) as stream:
        answer = command_json(*flags, client.scheduler.address, cwd=tmp_path)
    assert answer["rows"] == expected[:2]
    assert sum(str(task["key"]).startswith("measure") for task in stream.data) == 2


def test_a_worker_killed_halfway_loses_no_point(graph, expected, client):
    processes, finished, killed = client.run(os.getpid), [], []

    def kill_halfway(text):
        finished.extend([text] if text.endswith(": ok") else [])
        if len(finished) == len(expected) // 2:
            busy = [address for address, tasks in client.processing().items() if tasks]
            killed.append(processes[busy[0]])
            os.kill(killed[0], signal.SIGKILL)

    assert tw.sweep(graph, VARY, executor=client, progress=kill_halfway).to_list() == expected
    assert len(killed) == 1 and killed[0] not in client.run(os.getpid).values()
