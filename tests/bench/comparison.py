"""The order of a run. The brokers take turns, so that a noisy machine disturbs both alike."""

import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

import brokers
import grpc_generator
import grpc_wait
import procfs
from brokers import Broker
from errors import BenchError
from grpc_load import GrpcLoad
from load import Load
from options import GRPC_WORKLOADS, REMOTING_WORKLOADS, Options, parse
from report import Row, print_table, turn_rows
from turn import Turn

_KEEL_STARTS = 5

_Load = TypeVar("_Load", Load, GrpcLoad)


def _progress(text: str) -> None:
    print(f"... {text}", file=sys.stderr, flush=True)


def _idle(broker: Broker) -> tuple[float, float]:
    """The start time in ms and the idle RSS in MiB of a broker that has only just started."""
    procfs.await_quiet(broker.pid)
    return broker.start_seconds * 1000, procfs.rss_mib(broker.pid)


def _compare_starts(options: Options, scratch: Path, running: list[Broker]) -> None:
    # Apache takes too long to start twice. It goes first, to be idle while Keel is timed.
    of_apache = [[_idle(broker)] for broker in running[1:]]
    os.sync()
    of_keel = []
    for attempt in range(_KEEL_STARTS):
        with brokers.keel(options, scratch / f"keel-start-{attempt}") as broker:
            of_keel.append(_idle(broker))
    starts = [of_keel, *of_apache]
    title = "Start on an empty store"
    if of_apache:
        title += f" (Apache: one start, heap {options.apache_heap}, without its name server)"
    print_table(title, [broker.name for broker in running], [
        Row("to first send, ms", [[start_ms for start_ms, _ in each] for each in starts]),
        Row("idle RSS, MiB", [[rss_mib for _, rss_mib in each] for each in starts]),
    ])


def _compare(title: str, loads: list[_Load], rounds: int, take: Callable[[_Load], Turn]) -> None:
    turns: list[list[Turn]] = [[] for _ in loads]
    for number in range(1, rounds + 1):
        for load, taken in zip(loads, turns):
            _progress(f"round {number} of {rounds}: {load.broker.name} (pid {load.broker.pid})")
            taken.append(take(load))
    print_table(title, [load.broker.name for load in loads], turn_rows(turns))


def _warm_up(options: Options, loads: list[_Load]) -> None:
    # Keel has no JIT compiler to warm, and would fill the disk in the time that Apache's needs.
    for load, seconds in zip(loads, (1, options.warm_up)):
        _progress(f"warming {load.broker.name} for {seconds} s")
        load.warm_up(seconds)


def _compare_remoting(options: Options, running: list[Broker]) -> None:
    loads = [Load(options, broker) for broker in running]
    _warm_up(options, loads)
    if options.wants("send"):
        title = f"Send {options.size} B, {options.connections} x {options.in_flight} in flight"
        _compare(title, loads, options.rounds, Load.send_turn)
    if options.wants("drain"):
        # Filled last, because Apache serves smaller pulls once data is far behind its log's end.
        for load in loads:
            _progress(f"filling the backlog of {load.broker.name}")
            load.fill_backlog()
        title = f"Drain {options.backlog:,} x {options.size} B, 32 per pull (latency is per pull)"
        _compare(title, loads, options.rounds, Load.drain_turn)


def _compare_replicated(options: Options, scratch: Path) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=scratch)))
        running = [stack.enter_context(brokers.keel_with_slave(options, folder / "keel"))]
        if not options.keel_only:
            _progress("starting Apache RocketMQ with a slave")
            apache = brokers.apache_with_slave(options, folder / "apache")
            running.append(stack.enter_context(apache))
        loads = [Load(options, broker) for broker in running]
        _warm_up(options, loads)
        title = (f"Send {options.size} B, {options.connections} x {options.in_flight} in flight, "
                 "with one sync slave (CPU is of both)")
        _compare(title, loads, options.rounds, Load.send_turn)


def _compare_grpc(options: Options, running: list[Broker]) -> None:
    loads = [GrpcLoad(options, broker) for broker in running]
    _warm_up(options, loads)
    if options.wants("grpc-send"):
        title = f"gRPC send {options.size} B, {options.connections} x {options.in_flight} in flight"
        _compare(title, loads, options.rounds, GrpcLoad.send_turn)
    if options.wants("grpc-receive"):
        title = f"gRPC receive {options.size} B, 32 per call, and ack each (latency is per receive)"
        _compare(title, loads, options.rounds, GrpcLoad.receive_turn)


def _measure_waiting(options: Options, scratch: Path) -> None:
    _progress(f"opening {options.waiting:,} receives on Keel")
    # A broker of its own, whose memory no earlier load has grown.
    with brokers.keel(options, scratch / "keel-wait", grpc=True) as broker:
        idle, waiting = grpc_wait.measure(options, broker)
    title = f"gRPC, {options.waiting:,} waiting receives (each then got its message)"
    print_table(title, [broker.name], [
        Row("threads, idle", [[idle.threads]]),
        Row("threads, waiting", [[waiting.threads]]),
        Row("RSS idle, MiB", [[idle.rss_mib]]),
        Row("RSS waiting, MiB", [[waiting.rss_mib]]),
    ])


@contextmanager
def _contestants(options: Options, scratch: Path, grpc: bool) -> Iterator[list[Broker]]:
    """Keel, then Apache. Each protocol gets new ones, so that Remoting pays nothing for gRPC."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=scratch)))
        running = [stack.enter_context(brokers.keel(options, folder / "keel", grpc))]
        if not options.keel_only:
            _progress("starting Apache RocketMQ" + (" with its proxy" if grpc else ""))
            running.append(stack.enter_context(brokers.apache(options, folder / "apache", grpc)))
        yield running


def _run(options: Options) -> None:
    if not options.keel.is_file():
        raise BenchError(f"{options.keel} does not exist; build it with ./dev build")
    if options.wants(*GRPC_WORKLOADS):
        _progress("building the gRPC load generator")
        grpc_generator.build()
    options.dir.mkdir(parents=True, exist_ok=True)
    print(f"Machine: {procfs.describe_machine(options.dir)}")
    print(f"Flush: {options.flush}. The load generator shares the machine.", flush=True)

    with tempfile.TemporaryDirectory(prefix="bench-", dir=options.dir) as temporary:
        scratch = Path(temporary)
        if options.wants(*REMOTING_WORKLOADS):
            with _contestants(options, scratch, grpc=False) as running:
                if options.wants("start"):
                    _compare_starts(options, scratch, running)
                if options.wants("send", "drain"):
                    _compare_remoting(options, running)
        if options.wants("replicated-send"):
            _compare_replicated(options, scratch)
        if options.wants("grpc-send", "grpc-receive"):
            with _contestants(options, scratch, grpc=True) as running:
                _compare_grpc(options, running)
        if options.wants("grpc-wait"):
            _measure_waiting(options, scratch)


def main() -> int:
    # As an exception, a signal stops the brokers and removes their stores on its way out.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        _run(parse())
    except (BenchError, OSError) as error:
        print(f"tests/bench/run: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
