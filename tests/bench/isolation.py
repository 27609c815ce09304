"""A lone producer's latency, alone and beside each neighbour."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import brokers
import go_programs
import lone_producer
import neighbours
import procfs
from errors import BenchError
from neighbours import Setup, Work
from options import REPOSITORY, Options
from report import Row, print_table, progress

_COLUMNS = ["p50 alone", "p99 alone", "p50", "p99", "max", "its own time", "long holds",
            "peak RSS, MiB"]
_LONG_HOLDS = "keel_write_lock_long_holds_total"


@dataclass(frozen=True)
class _Case:
    name: str  # As --neighbours gives it.
    label: str
    prepare: Callable[[Setup], Work]


def _cases(options: Options) -> list[_Case]:
    def at_both_sizes(name: str, label: str, size: int,
                      prepare: Callable[[int, Setup], Work]) -> list[_Case]:
        return [_Case(name, label.format(each), partial(prepare, each))
                for each in (max(1, size // 10), size)]

    cases = [
        _Case("pull", "a 5 ms filter, under pull", neighbours.slow_filter_pull),
        _Case("pop", "a 5 ms filter, under POP", neighbours.slow_filter_pop),
        _Case("grpc", "a 5 ms filter, under gRPC", neighbours.slow_filter_grpc),
        _Case("terms", "a POP with 2,000 CONTAINS terms", neighbours.many_terms_pop),
        _Case("stuck", "a match that never returns", neighbours.stuck_filter_pop),
        *at_both_sizes("metrics", "/metrics, {:,} groups", options.groups, neighbours.metrics),
        *at_both_sizes("heartbeats", "first heartbeats, {:,} groups", options.groups,
                       neighbours.first_heartbeats),
        *at_both_sizes("delete", "deleting a group, of {:,}", options.groups,
                       neighbours.group_deletion),
        *at_both_sizes("reset", "a reset, {:,} leases", options.leases, neighbours.group_reset),
        *at_both_sizes("key", "a search by key, 32 x {} MiB", 60, neighbours.search_by_key),
        _Case("cold", "a cold backlog's reader", neighbours.cold_reader),
    ]
    return [case for case in cases if case.name in options.neighbours]


def _build_slow_filter(scratch: Path) -> Path:
    """With the headers of SDK 1.0, so that a baseline of any release loads it."""
    library = scratch / "filter_slow.so"
    finished = subprocess.run(
        ["cc", "-O2", "-shared", "-fPIC", f"-I{REPOSITORY / 'tests/abi/v1'}", "-o", str(library),
         str(REPOSITORY / "tests/bench/slow_filter.c")], capture_output=True, text=True)
    if finished.returncode != 0:
        raise BenchError(f"cannot build the slow filter:\n{finished.stderr}")
    return library


def _measure(options: Options, case: _Case, folder: Path, library: Path) -> list[float | None]:
    """One figure for each column, or None where there is none."""
    if case.name == "cold":
        with brokers.keel(options, folder) as broker, ExitStack() as stack:
            neighbours.store_backlog(Setup(options, broker, stack))
        brokers.evict_store(folder)

    with brokers.keel(options, folder, f"filter.slow.library={library}") as broker:
        with ExitStack() as stack:
            work = case.prepare(Setup(options, broker, stack))
            os.sync()
            holds_before = brokers.find_metric(broker, _LONG_HOLDS)
            produce = partial(lone_producer.measure, broker.addresses["remoting"], options.size)
            alone = produce(lambda: time.sleep(options.beside_seconds))
            own_seconds: list[float | None] = []
            beside = produce(lambda: own_seconds.append(work()))
            peak_mib = procfs.peak_rss_mib(broker.pid)
            holds = None
            if beside.timed_out:
                progress("the broker stopped answering, so the latencies are lower bounds")
            elif holds_before is not None:
                holds = brokers.metric(broker, _LONG_HOLDS) - holds_before
        os.kill(broker.pid, signal.SIGKILL)  # A stuck baseline would not stop.
    shutil.rmtree(folder)
    return [alone.percentile(50), alone.percentile(99), *map(beside.percentile, (50, 99, 100)),
            None if own_seconds[0] is None else own_seconds[0] * 1000, holds, peak_mib]


def measure(options: Options, scratch: Path) -> None:
    if "grpc" in options.neighbours:
        go_programs.built("grpc")
    library = _build_slow_filter(scratch)
    failures = []  # Reported last, so that one does not cost the other rows.
    for build in options.each_build():
        rows = []
        for case in _cases(options):
            progress(f"{build.keel_name} beside {case.label}")
            try:
                rounds = [_measure(build, case, Path(tempfile.mkdtemp(dir=scratch)), library)
                          for _ in range(options.rounds)]
            except (BenchError, OSError) as error:
                failures.append(f"{build.keel_name} beside {case.label}: {error}")
                continue
            rows.append(Row(case.label, [[figure for figure in column if figure is not None]
                                         for column in zip(*rounds)]))
        print_table(f"{build.keel_name}: a lone producer beside each neighbour (times in ms)",
                    _COLUMNS, rows, compares=False)
    if failures:
        raise BenchError("\n".join(failures))
