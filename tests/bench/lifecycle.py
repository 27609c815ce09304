"""Starting, idling, and restarting after a kill."""

import os
import signal
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import brokers
import procfs
from brokers import Broker
from load import Load
from options import Options
from report import Row, print_table, progress

Launch = Callable[[Path], AbstractContextManager[Broker]]
IDLE_SECONDS = 5


def _launchers(options: Options) -> list[Launch]:
    """Apache gets a small heap here, with which it starts soonest and takes least."""
    keels: list[Launch] = [partial(brokers.keel, build) for build in options.each_build()]
    return keels if options.keel_only else [*keels, partial(brokers.apache, options, max_heap="1g")]


def compare_starts(options: Options, scratch: Path) -> None:
    names, times, sizes, loads = [], [], [], []
    for side, launch in enumerate(_launchers(options)):
        starts, rss, idle = [], [], []
        for number in range(options.rounds):
            with launch(scratch / f"start-{side}-{number}") as broker:
                progress(f"start {number + 1} of {options.rounds}: {broker.name}")
                procfs.await_quiet(broker.pid)
                starts.append(broker.start_seconds * 1000)
                rss.append(procfs.rss_mib(broker.pid))
                idle.append(procfs.idle_percent(broker.pid, IDLE_SECONDS))
        names.append(broker.name)
        loads.append(idle)
        times.append(starts)
        sizes.append(rss)
    print_table("Start on an empty store (Apache: -Xmx1g, without its name server)", names, [
        Row("to first send, ms", times),
        Row("idle RSS, MiB", sizes),
        Row("idle CPU, % of a core", loads),
    ])


@dataclass
class Restarts:
    name: str = ""
    times_ms: list[float] = field(default_factory=list)
    heaps_mib: list[float] = field(default_factory=list)


def restarts(
    options: Options, launch: Launch, folder: Path, fill: Callable[[Load], None]
) -> Restarts:
    """Each follows a kill just after sends."""
    measured = Restarts()
    for number in range(options.rounds + 1):
        with launch(folder) as broker:
            load = Load(options, broker)
            if number == 0:
                measured.name = broker.name
                progress(f"filling {broker.name}")
                fill(load)
            else:
                measured.times_ms.append(broker.start_seconds * 1000)
                measured.heaps_mib.append(procfs.heap_mib(broker.pid))
            load.store("keel-bench-last", 20_000)
            os.kill(broker.pid, signal.SIGKILL)
        os.sync()
    return measured


def with_gibibytes(options: Options, gibibytes: int) -> Callable[[Load], None]:
    return lambda load: load.store("keel-bench-stored", (gibibytes << 30) // options.size)


def compare_restarts(options: Options, scratch: Path) -> None:
    sides = [
        restarts(options, launch, scratch / f"restart-{side}", with_gibibytes(options, 2))
        for side, launch in enumerate(_launchers(options))
    ]
    print_table("Restart after kill -9, with 2 GiB of bodies stored (Apache: -Xmx1g)",
                [side.name for side in sides],
                [Row("to first send, ms", [side.times_ms for side in sides])])
