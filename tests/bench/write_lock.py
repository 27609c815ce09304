"""How long writers hold the write lock. They take turns, so that bounds any number of cores."""

import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import brokers
from brokers import Broker
from load import Load
from options import Options
from report import Row, print_table
from turn import Turn

_WORK: dict[str, Callable[[Load], Turn]] = {
    "send": Load.send_turn,
    "send 128 B": lambda load: load.send_turn("--size=128"),
    "send, 32 x 1": lambda load: load.send_turn("--connections=32", "--in-flight=1"),
    "pop and ack": Load.pop_turn,
}
_FIGURES = ("held per message, us", "% of its CPU time", "bytes per append",
            "bare pwrite per message, us", "held / bare pwrite")


def _read_counts(broker: Broker) -> list[float]:
    """While only sends run, every call of the storage is an append."""
    return [brokers.metric(broker, name) for name in (
        "keel_write_lock_seconds_total", 'keel_plugin_calls_total{plugin="storage.commitlog"',
        "rocketmq_storage_size")]


def _time_bare_writes(path: Path, count: int, size: int) -> float:
    """The seconds that so many appends of that size take, to a new file."""
    batch = os.urandom(size)
    with path.open("xb", buffering=0) as file:
        descriptor = file.fileno()
        began = time.perf_counter()
        for offset in range(0, count * size, size):
            os.pwrite(descriptor, batch, offset)
        seconds = time.perf_counter() - began
    os.sync()
    return seconds


def _take_turn(load: Load, name: str, bare_file: Path) -> list[float]:
    """The figures, in their order. A pop has only the first two."""
    before = _read_counts(load.broker)
    turn = _WORK[name](load)
    held, appends, written = (now - then for now, then in zip(_read_counts(load.broker), before))
    figures = [held / turn.messages * 1e6, held / turn.cpu_seconds * 100]
    if not name.startswith("send"):
        return figures
    size = round(written / appends)
    bare = _time_bare_writes(bare_file, int(appends), size)
    return [*figures, size, bare / turn.messages * 1e6, held / bare]


def measure(options: Options, scratch: Path) -> None:
    folder = scratch / "lock"
    for build in options.each_build():
        rows = [Row(figure, [[] for _ in _WORK]) for figure in _FIGURES]
        with brokers.keel(build, folder) as broker:
            load = Load(options, broker)
            load.fill_backlog()
            for number in range(options.rounds):
                for column, name in enumerate(_WORK):
                    # Each file stays to the end, so that neither writer gets the other's pages.
                    figures = _take_turn(load, name, folder / f"bare-{number}-{column}")
                    for row, figure in zip(rows, figures):
                        row.samples[column].append(figure)
        shutil.rmtree(folder)
        print_table(f"{build.keel_name}: the write lock", list(_WORK), rows, compares=False)
