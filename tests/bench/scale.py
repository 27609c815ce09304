"""Keel alone, at a usual size and at ten times it."""

import resource
import shutil
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import brokers
import lifecycle
import procfs
import remoting
from errors import BenchError
from load import Load
from options import Options
from report import Row, print_table, progress, turn_rows
from turn import Run, Turn, settle

_TOPIC = "keel-bench-send"
_STORED = "keel-bench-stored"
_LONGEST_READ_SECONDS = 1.5


def compare_widths(options: Options, scratch: Path) -> None:
    sizes = ((8, 1), (1_000, 100), (10_000, 1_000))
    turns: list[list[Turn]] = [[] for _ in sizes]
    with ExitStack() as stack:
        loads = []
        for queues, groups in sizes:
            broker = stack.enter_context(brokers.keel(options, scratch / f"wide-{queues}"))
            resource.prlimit(broker.pid, resource.RLIMIT_NOFILE, (1024, 1024))
            loads.append(Load(options, broker))
            loads[-1].store(_TOPIC, 100_000, f"--queues={queues}")
            remoting.commit_all(broker.addresses["remoting"], _TOPIC, [
                (f"group-{group}", (group * 10 + step) % queues, 1)
                for group in range(groups) for step in range(100)
            ])
            settle(broker)
        rounds = options.rounds * 3  # The difference is smaller than that between two rounds.
        for number in range(rounds):
            progress(f"round {number + 1} of {rounds}")
            for load, taken, (queues, _) in zip(loads, turns, sizes):
                taken.append(load.send_turn(f"--queues={queues}"))
        idle = _idle_row([load.broker.pid for load in loads], options.rounds)
    print_table("Send under a limit of 1,024 open files; each group has offsets on 100 queues",
                [f"{queues:,} queues, {groups:,} groups" for queues, groups in sizes],
                [*turn_rows(turns), idle], compares=False)
    for queues, _ in sizes:
        shutil.rmtree(scratch / f"wide-{queues}")


def _set_timers(count: int, load: Load) -> None:
    load.store("keel-bench-timers", count, "--delay=48h")


def _idle_row(pids: list[int], rounds: int) -> Row:
    with ThreadPoolExecutor() as pool:
        idle = partial(procfs.idle_percent, seconds=lifecycle.IDLE_SECONDS)
        samples = [list(pool.map(idle, pids)) for _ in range(rounds)]
    return Row("idle CPU, % of a core", [list(of_one) for of_one in zip(*samples)])


def _slowest_send_ms(load: Load) -> float:
    """Of sends that go one at a time, while commits bring on a snapshot and until it has ended."""
    broker, slowest = load.broker, 0.0
    before = brokers.metric(broker, "keel_snapshots_total")
    commits = [("snapshots", 0, step % 2) for step in range(2_000)]
    with ThreadPoolExecutor() as pool:
        while brokers.metric(broker, "keel_snapshots_total") == before:
            probe, end = pool.submit(load.probe, 4), time.monotonic() + 3
            # They stop early, so that a snapshot which they start ends while the sends go on.
            while time.monotonic() < end:
                remoting.commit_all(broker.addresses["remoting"], "keel-bench-last", commits)
            slowest = max(slowest, probe.result().latency_us["max"] / 1000)
    return slowest


def compare_sizes(options: Options, scratch: Path) -> None:
    fills: dict[str, Callable[[Load], None]] = {
        **{f"{size} GiB": lifecycle.with_gibibytes(options, size) for size in (2, 20)},
        **{f"{count:,} timers": partial(_set_timers, count) for count in (10**5, 10**6)},
    }
    restarts, idle, quiet, stalls = [], [], [], []
    for fill in fills.values():
        folder = scratch / "large"
        restarts.append(lifecycle.restarts(options, partial(brokers.keel, options), folder, fill))
        with brokers.keel(options, folder) as broker:
            load = Load(options, broker)
            settle(broker)
            idle += _idle_row([broker.pid], options.rounds).samples
            quiet.append([load.probe(4).latency_us["max"] / 1000 for _ in range(options.rounds)])
            stalls.append([_slowest_send_ms(load) for _ in range(options.rounds)])
        shutil.rmtree(folder)
    print_table("With so much stored or pending", list(fills), [
        Row("restart, ms", [side.times_ms for side in restarts]),
        Row("heap after it, MiB", [side.heaps_mib for side in restarts]),
        Row("idle CPU, % of a core", idle),
        Row("slowest send, ms", quiet),
        Row("beside a snapshot, ms", stalls),
    ], compares=False)


def _latency_rows(sides: list[list[Run]]) -> list[Row]:
    return [
        Row(f"latency {name}, ms", [[run.latency_us[name] / 1000 for run in of] for of in sides])
        for name in ("p50", "p99", "max")
    ]


def _read_seconds(load: Load) -> float:
    """How long a reader can go on, on this machine, and be sure not to reach the end of 2 GiB."""
    load.drain(_STORED, 300, "--count=2000000")
    return min(_LONGEST_READ_SECONDS, load.drain(_STORED, 300, "--count=2000000").seconds / 2)


def _beside_reader(load: Load, produce: Callable[[float], Run], seconds: float,
                   is_cold: bool) -> tuple[Run, Run]:
    before = procfs.bytes_read(load.broker.pid)
    with ThreadPoolExecutor() as pool:
        sends = pool.submit(produce, seconds)
        drain = load.drain(_STORED, seconds)
    if drain.seconds < seconds:
        raise BenchError("the backlog did not last as long as the sends")
    if (procfs.bytes_read(load.broker.pid) - before > drain.messages * 100) != is_cold:
        raise BenchError(f"the backlog was {'not ' if is_cold else ''}read from a disk")
    return sends.result(), drain


def _compare_readers(options: Options, folder: Path, title: str,
                     producer: Callable[[Load, float], Run], seconds: float) -> None:
    """The reader takes all that it can get. A cached backlog shows what that alone costs."""
    sends: list[list[Run]] = [[], [], []]
    read_rates: list[list[float]] = [[0], [], []]
    for _ in range(options.rounds):
        brokers.evict_store(folder)
        with brokers.keel(options, folder) as broker:
            load = Load(options, broker)
            sends[0].append(producer(load, seconds))
            for side, is_cold in ((1, True), (2, False)):
                if not is_cold:
                    load.drain(_STORED, 300, "--count=2000000")
                settle(broker)
                run, drain = _beside_reader(load, partial(producer, load), seconds, is_cold)
                sends[side].append(run)
                read_rates[side].append(drain.messages / drain.seconds)
    print_table(title, ["alone", "beside a cold backlog's reader", "beside a cached one's"],
                [*_latency_rows(sends), Row("read per second", read_rates)], compares=False)


def measure_cold_reads(options: Options, scratch: Path) -> None:
    folder = scratch / "cold"
    for size in (2, 20):
        with brokers.keel(options, folder) as broker:
            lifecycle.with_gibibytes(options, size)(Load(options, broker))
            seconds = _read_seconds(Load(options, broker))
        for sends, producer in ("One send at a time", Load.probe), ("Pipelined sends", Load.flood):
            _compare_readers(options, folder, f"{sends}, with {size} GiB stored", producer, seconds)
        shutil.rmtree(folder)
