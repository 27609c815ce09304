"""Starting, idling, and restarting after a kill."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import brokers
import procfs
from brokers import Broker
from load import Load
from options import Options
from report import Row, print_table, progress

Launch = Callable[[Path], AbstractContextManager[Broker]]
_IDLE_SECONDS = 10


def _launchers(options: Options) -> list[Launch]:
    """Apache gets a small heap here, with which it starts soonest and takes least."""
    both: list[Launch] = [
        lambda folder: brokers.keel(options, folder),
        lambda folder: brokers.apache(options, folder, max_heap="1g"),
    ]
    return both[:1] if options.keel_only else both


def compare_starts(options: Options, scratch: Path) -> None:
    names, times, sizes, loads = [], [], [], []
    for side, launch in enumerate(_launchers(options)):
        starts, rss = [], []
        for number in range(options.rounds):
            with launch(scratch / f"start-{side}-{number}") as broker:
                progress(f"start {number + 1} of {options.rounds}: {broker.name}")
                procfs.await_quiet(broker.pid)
                starts.append(broker.start_seconds * 1000)
                rss.append(procfs.rss_mib(broker.pid))
                if number == 0:
                    before = procfs.thread_cpu_seconds(broker.pid)
                    time.sleep(_IDLE_SECONDS)
                    used = procfs.thread_cpu_seconds(broker.pid) - before
                    loads.append([used / _IDLE_SECONDS * 100])
                    names.append(broker.name)
        times.append(starts)
        sizes.append(rss)
    print_table("Start on an empty store (Apache: -Xmx1g, without its name server)", names, [
        Row("to first send, ms", times),
        Row("idle RSS, MiB", sizes),
        Row("idle CPU, % of a core", loads),
    ])


def restarts(
    options: Options, launch: Launch, folder: Path, fill: Callable[[Load], None]
) -> tuple[str, list[float], list[float]]:
    """The broker's name, and its start in ms and heap in MiB after each kill amid sends."""
    times, heaps = [], []
    for number in range(options.rounds + 1):
        with launch(folder) as broker:
            load = Load(options, broker)
            if number == 0:
                progress(f"filling {broker.name}")
                fill(load)
            else:
                times.append(broker.start_seconds * 1000)
                heaps.append(procfs.heap_mib(broker.pid))
            load.store("keel-bench-last", 20_000)
            os.kill(broker.pid, signal.SIGKILL)
        os.sync()
    return broker.name, times, heaps


def with_gibibytes(options: Options, gibibytes: int) -> Callable[[Load], None]:
    return lambda load: load.store("keel-bench-stored", (gibibytes << 30) // options.size)


def compare_restarts(options: Options, scratch: Path) -> None:
    sides = [
        restarts(options, launch, scratch / f"restart-{side}", with_gibibytes(options, 2))
        for side, launch in enumerate(_launchers(options))
    ]
    print_table("Restart after kill -9, with 2 GiB of bodies stored (Apache: -Xmx1g)",
                [name for name, _, _ in sides],
                [Row("to first send, ms", [times for _, times, _ in sides])])
