"""Runs a folder of programs through ttnn: python runner.py DEVICE SECONDS

It reads programs.json, the kernels and constants.bin from the current folder, and then a request
from each line of its standard input. That is a socket, on which it answers with one byte.

    {"program": NAME, "passes": [POINTERS, ...], "load_stores": BOOL, "time": BOOL}
        Runs that program's epochs, or all if NAME is empty, from each inputs_N.bin to
        outputs_N.bin. With load_stores, the stores are first filled from stores.bin.
    {"fetch": ARENA}
        Writes ARENA.bin.

A request may take SECONDS. When the input ends or something fails, it writes result.json. It needs
ttnn and numpy, and nothing of tilewright.
"""

from __future__ import annotations

import contextlib
import ctypes
import importlib.util
import json
import os
import signal
import sys
import time
from pathlib import Path
from typing import Any

SET_CHILD_SUBREAPER = 36
WATCH_SECONDS = 0.2
ARENAS = ("constants", "inputs", "outputs", "scratch", "stores", "on_demand")
LARGEST_PAGE = 1 << 16
CHIPS = {
    "wormhole_b0": ("wormhole", "wormhole_b0_80_arch.yaml"),
    "blackhole": ("blackhole", "blackhole_140_arch.yaml"),
}
FORMATS = {
    "Float16_b": "BFLOAT16",
    "Bfp8_b": "BFLOAT8_B",
    "Bfp4_b": "BFLOAT4_B",
    "Float32": "FLOAT32",
    "RawUInt32": "UINT32",
}
SET_UP = (
    'with a card, `pip install ".[metalium]"`; without one, `make device-tools`, and give '
    "--device-python .venv-device/bin/python"
)


class DeviceError(Exception):
    """Its arguments are a rule, a message and a remedy."""


def report(**result: Any) -> None:
    Path("result.json").write_text(json.dumps(result))


def now_doing(stage: str) -> None:
    Path("stage").write_text(stage, encoding="utf-8")


def package_folder(module: str, name: str) -> Path:
    spec = importlib.util.find_spec(module)
    if spec is None or not spec.submodule_search_locations:
        raise DeviceError("device-missing", f"{sys.executable} has no {name}", SET_UP)
    return Path(spec.submodule_search_locations[0])


def settings_for(device: str, arch: str) -> dict[str, str]:
    """ttnn takes its choice of device from the environment."""
    ttnn = package_folder("ttnn", "ttnn")
    quiet = {"TT_LOGGER_LEVEL": "Error", "LOGURU_LEVEL": "ERROR"}
    # What ttnn leaves in a temporary folder then goes with this one.
    quiet |= {"TMPDIR": os.getcwd()}
    quiet |= {"TT_METAL_INSPECTOR": "0", "TT_METAL_INSPECTOR_RPC": "0"}
    if device == "card":
        if not any(Path("/dev/tenstorrent").glob("*")):
            message = "this machine shows no card under /dev/tenstorrent"
            raise DeviceError("device-missing", message, "load its driver, or name a simulator")
        os.environ.pop("TT_METAL_SIMULATOR", None)
        return quiet
    chip, descriptor = CHIPS[arch]
    simulated = quiet | {"TT_METAL_SLOW_DISPATCH_MODE": "1", "TT_METAL_DISABLE_SFPLOADMACRO": "1"}
    if device == "wolfpine":
        folder = package_folder("framework", "wolfpine") / "sim" / chip
        return simulated | {
            "TT_METAL_SIMULATOR": str(folder),
            "TT_METAL_MOCK_CLUSTER_DESC_PATH": str(folder / "cluster_descriptor.yaml"),
            "WOLFPINE_PYTHON": sys.executable,
            "TT_SIMULATOR_LOCALHOST": "1",
            # Transfers then take time, so that a missing barrier shows.
            "TT_SIM_COST_MODEL": "1",
        }
    # ttsim wants the chip's description beside it, and its own folder may be read-only.
    library = Path("libttsim.so").absolute()
    library.write_bytes(Path(device).read_bytes())
    description = ttnn / "tt_metal" / "soc_descriptors" / descriptor
    Path("soc_descriptor.yaml").write_bytes(description.read_bytes())
    return simulated | {"TT_METAL_SIMULATOR": str(library)}


def refuse_block_floats(programs: dict[str, Any]) -> None:
    for op in (op for epoch in programs["epochs"] for op in epoch["ops"]):
        for buffer in op["buffers"]:
            if buffer["format"].startswith("Bfp"):
                message = f"it has no block floats, and {op['name']} uses {buffer['format']}"
                raise DeviceError("device-mismatch", message, "use ttsim")


class Session:
    """An open device, with the programs' memory on it."""

    def __init__(self, programs: dict[str, Any]) -> None:
        import numpy
        import ttnn

        self.np, self.ttnn, self.programs = numpy, ttnn, programs
        self.device = ttnn.open_device(device_id=0)
        self.banks = self.device.dram_grid_size().x
        self.check_device()
        # Its cache corrupts the heap when a kernel comes again with longer arguments.
        self.device.disable_and_clear_program_cache()
        rows, cols = programs["grid"]
        words = programs["counter_bytes"] // 4
        zeros = ttnn.Tensor(numpy.zeros((rows * cols, words), "uint32"), ttnn.uint32)
        self.counters = zeros.to(self.device, self.on_every_core(words))
        words = programs["l1_bytes"] // 4
        self.l1 = self.allocate([rows * cols, words], self.on_every_core(words))
        self.arenas = {
            name: self.allocate(self.shape_of(name), ttnn.DRAM_MEMORY_CONFIG) for name in ARENAS
        }

    def check_device(self) -> None:
        arch, (rows, cols) = self.programs["arch"], self.programs["grid"]
        found = str(self.device.arch()).rpartition(".")[2].lower()
        grid = self.device.compute_with_storage_grid_size()
        if found != arch or grid.y < rows or grid.x < cols or self.banks < self.programs["banks"]:
            message = (
                f"the programs need a {arch} with {rows}x{cols} cores and "
                f"{self.programs['banks']} DRAM banks; this is a {found} with {grid.y}x{grid.x} "
                f"and {self.banks}"
            )
            raise DeviceError("device-mismatch", message, "compile for this card, or with --grid")

    def cores(self, row: int, col: int, rows: int, cols: int) -> Any:
        corner = self.ttnn.CoreCoord
        cores = self.ttnn.CoreRange(corner(col, row), corner(col + cols - 1, row + rows - 1))
        return self.ttnn.CoreRangeSet([cores])

    def on_every_core(self, words: int) -> Any:
        ttnn = self.ttnn
        cores = self.cores(0, 0, *self.programs["grid"])
        shards = ttnn.ShardSpec(cores, [1, words], ttnn.ShardOrientation.ROW_MAJOR)
        return ttnn.MemoryConfig(ttnn.TensorMemoryLayout.HEIGHT_SHARDED, ttnn.BufferType.L1, shards)

    def allocate(self, shape: list[int], memory: Any) -> Any:
        ttnn = self.ttnn
        return ttnn.allocate_tensor_on_device(
            ttnn.Shape(shape), ttnn.uint32, ttnn.ROW_MAJOR_LAYOUT, self.device, memory
        )

    def shape_of(self, arena: str) -> list[int]:
        """Pages go round the banks, so each bank's pages lie together."""
        size = self.programs["arenas"][arena]
        page = min(size, LARGEST_PAGE)
        return [-(-size // page) * self.banks, page // 4]

    def upload(self, arena: str, file: str) -> None:
        pages, words = self.shape_of(arena)
        image = self.np.fromfile(file, "uint32").reshape(self.programs["banks"], -1)
        banks = self.np.zeros((self.banks, pages // self.banks * words), "uint32")
        banks[: len(image), : image.shape[1]] = image
        paged = banks.reshape(self.banks, -1, words).swapaxes(0, 1).reshape(pages, words)
        tensor = self.ttnn.Tensor(self.np.ascontiguousarray(paged), self.ttnn.uint32)
        self.ttnn.copy_host_to_device_tensor(tensor, self.arenas[arena])

    def download(self, arena: str, file: str) -> None:
        words = self.shape_of(arena)[1]
        paged = self.np.asarray(self.arenas[arena].cpu().to_numpy())
        banks = paged.reshape(-1, self.banks, words).swapaxes(0, 1).reshape(self.banks, -1)
        banks[: self.programs["banks"], : self.programs["arenas"][arena] // 4].tofile(file)

    def device_table(self) -> list[int]:
        """`Device` of tables.h, up to its pointers."""
        rows, cols = self.programs["grid"]
        side, corner = self.programs["max_side"], self.ttnn.CoreCoord
        locate = self.device.worker_core_from_logical_core
        xs = [locate(corner(col % cols, 0)).x for col in range(side)]
        ys = [locate(corner(0, row % rows)).y for row in range(side)]
        memory = [self.l1, self.counters, *self.arenas.values()]
        return [tensor.buffer_address() for tensor in memory] + xs + ys

    def buffer(self, buffer: dict[str, Any], cores: Any) -> Any:
        ttnn, index = self.ttnn, buffer["index"]
        size = buffer["tiles"] * buffer["tile_bytes"]
        descriptor = ttnn.cb_descriptor_from_sharded_tensor(
            index, self.l1, address_offset=buffer["start"], total_size=size, core_ranges=cores
        )
        number = getattr(ttnn.DataType, FORMATS[buffer["format"]])
        descriptor.format_descriptors = [
            ttnn.CBFormatDescriptor(index, number, buffer["tile_bytes"])
        ]
        return descriptor

    def kernel(self, name: str, cores: Any, config: Any, **arguments: Any) -> Any:
        descriptor = self.ttnn.KernelDescriptor
        return descriptor(
            kernel_source=Path(f"{name}.cpp").read_text(),
            source_type=descriptor.SourceType.SOURCE_CODE,
            core_ranges=cores,
            config=config,
            **arguments,
        )

    def program(self, epoch: dict[str, Any], pointers: list[int]) -> Any:
        ttnn, table = self.ttnn, self.device_table() + pointers
        movers = {"reader": ttnn.ReaderConfigDescriptor, "writer": ttnn.WriterConfigDescriptor}
        buffers, kernels = [], []
        for op in epoch["ops"]:
            cores = self.cores(*op["location"], *op["footprint"])
            buffers += [self.buffer(buffer, cores) for buffer in op["buffers"]]
            for name, config in movers.items():
                own = ttnn.RuntimeArgs()
                for core in op["cores"]:
                    own[core["at"][1]][core["at"][0]] = core[name]
                kernels.append(
                    self.kernel(name, cores, config(), runtime_args=own, common_runtime_args=table)
                )
            compute = ttnn.ComputeConfigDescriptor()
            compute.math_fidelity = getattr(ttnn.MathFidelity, op["fidelity"])
            compute.fp32_dest_acc_en = op["wide_dest"]
            compute.bfp8_pack_precise = True
            kernels.append(
                self.kernel(op["kernel"], cores, compute, common_runtime_args=op["arguments"])
            )
        return ttnn.ProgramDescriptor(kernels=kernels, semaphores=[], cbs=buffers)

    def launch(self, epochs: list[tuple[str, Any]], wait: bool) -> None:
        for name, program in epochs:
            if wait:
                now_doing(f"running epoch {name}")
            self.ttnn.generic_op([self.l1, *self.arenas.values()], program)
            if wait:
                self.ttnn.synchronize_device(self.device)

    def serve(self, request: dict[str, Any], timed: bool) -> float | None:
        """Runs the passes of a request. Returns the seconds of the last, if it is `timed`."""
        own = [e for e in self.programs["epochs"] if request["program"] in ("", e["program"])]
        if request["load_stores"]:
            self.upload("stores", "stores.bin")
        built: list[tuple[bool, str, Any]] = []
        for number, pointers in enumerate(request["passes"]):
            self.upload("inputs", f"inputs_{number}.bin")
            if number == 0 or pointers != request["passes"][number - 1]:
                built = [(e["once"], e["name"], self.program(e, pointers)) for e in own]
            self.launch([each[1:] for each in built if number == 0 or not each[0]], wait=True)
            now_doing("reading the outputs")
            self.download("outputs", f"outputs_{number}.bin")
        if not timed:
            return None
        # Once more, now that the kernels are compiled, and with no pause between the epochs.
        now_doing("timing the epochs")
        started = time.perf_counter()
        self.launch([each[1:] for each in built if not each[0]], wait=False)
        self.ttnn.synchronize_device(self.device)
        return time.perf_counter() - started


def start_clock() -> None:
    """The watching process takes this file's time for the start of a request."""
    Path("busy").touch()


def run(device: str) -> None:
    programs = json.loads(Path("programs.json").read_bytes())
    os.environ.update(settings_for(device, programs["arch"]))
    if device == "wolfpine":
        refuse_block_floats(programs)
    now_doing("opening the device")
    session = Session(programs)
    now_doing("loading the constants")
    session.upload("constants", "constants.bin")
    seconds = None
    for line in sys.stdin.buffer:
        if not Path("busy").exists():
            start_clock()
        request = json.loads(line)
        if "fetch" in request:
            session.download(request["fetch"], f"{request['fetch']}.bin")
        else:
            seconds = session.serve(request, request["time"] and device == "card")
        Path("busy").unlink()
        os.write(sys.stdin.fileno(), b"\n")
    start_clock()
    now_doing("closing the device")
    session.ttnn.close_device(session.device)
    report(seconds=seconds)


def work(device: str) -> None:
    try:
        run(device)
    except DeviceError as error:
        report(error=error.args)
    except Exception as error:
        lines = str(error).split("info:")[-1].split("backtrace")[0].strip().splitlines()
        text = "\n".join([line for line in lines if "error" in line][:8] or lines[:8])
        report(error=["device-failed", f"ttnn failed while {stage()}: {text}", ""])


def stage() -> str:
    return Path("stage").read_text(encoding="utf-8") if Path("stage").exists() else "starting"


def end_descendants() -> None:
    """As their subreaper, this process inherits those that detach, as wolfpine does."""
    while True:
        for status in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                if int(status.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                    os.kill(int(status.parent.name), signal.SIGKILL)
        try:
            os.wait()
        except ChildProcessError:
            return


def busy_seconds() -> float:
    try:
        return time.time() - Path("busy").stat().st_mtime
    except FileNotFoundError:
        return 0


def main() -> None:
    device, seconds, parent = sys.argv[1], float(sys.argv[2]), os.getppid()
    ends = {signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP}
    # Ctrl-C is for the parent, which may want the device to stay open.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, ends)
    ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1)
    start_clock()
    worker = os.fork()
    if worker == 0:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, ends)
        work(device)
        sys.stdout.flush()
        os._exit(0)

    ended, status = 0, 0
    while not ended and os.getppid() == parent and busy_seconds() < seconds:
        event = signal.sigtimedwait(ends, WATCH_SECONDS)
        if event is not None and event.si_signo != signal.SIGCHLD:
            break
        ended, status = os.waitpid(worker, os.WNOHANG)
    end_descendants()
    if not ended:
        remedy = "`tilewright simulate` finds a deadlock; if there is none, raise --timeout"
        report(error=["device-timeout", f"after {seconds:g} s it was still {stage()}", remedy])
    elif not Path("result.json").exists():
        code = os.waitstatus_to_exitcode(status)
        how = signal.Signals(-code).name if code < 0 else f"exit code {code}"
        report(error=["device-crashed", f"its process ended with {how} while {stage()}", ""])


if __name__ == "__main__":
    main()
