"""The order of a run. The brokers take turns, so that a noisy machine disturbs both alike."""

import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import archiving
import brokers
import grpc_generator
import grpc_wait
import isolation
import lifecycle
import many_lite_topics
import procfs
import scale
import write_lock
from brokers import Broker
from errors import BenchError
from grpc_load import GrpcLoad
from load import Load
from options import ARCHIVE_WORKLOADS, GRPC_WORKLOADS, REMOTING_WORKLOADS, Options, parse
from report import Row, print_table, progress, turn_rows
from turn import Turn


_Load = TypeVar("_Load", Load, GrpcLoad)


def _compare(title: str, loads: list[_Load], rounds: int, take: Callable[[_Load], Turn],
             warms_up: bool = False) -> None:
    for load in (each for each in loads if warms_up and each.broker.is_apache):
        progress(f"a round that does not count: {load.broker.name}")
        take(load)
    turns: list[list[Turn]] = [[] for _ in loads]
    for number in range(1, rounds + 1):
        for load, taken in zip(loads, turns):
            progress(f"round {number} of {rounds}: {load.broker.name} (pid {load.broker.pid})")
            taken.append(take(load))
    print_table(title, [load.broker.name for load in loads], turn_rows(turns))


def _warm_up(options: Options, loads: list[_Load]) -> None:
    # Keel has no JIT compiler to warm, and would fill the disk in the time that Apache's needs.
    for load in loads:
        seconds = options.warm_up if load.broker.is_apache else 1
        progress(f"warming {load.broker.name} for {seconds} s")
        load.warm_up(seconds)


def _compare_remoting(options: Options, running: list[Broker]) -> None:
    loads = [Load(options, broker) for broker in running]
    _warm_up(options, loads)
    if options.wants("send"):
        title = f"Send {options.size} B, {options.connections} x {options.in_flight} in flight"
        _compare(title, loads, options.rounds, Load.send_turn)
    if options.wants("small"):
        _compare("Send 128 B", loads, options.rounds, lambda load: load.send_turn("--size=128"))
    if options.wants("unpipelined"):
        _compare(f"Send {options.size} B, 32 x 1 in flight", loads, options.rounds,
                 lambda load: load.send_turn("--connections=32", "--in-flight=1"))
    if options.wants("latency"):
        _compare("5,000 messages a second, from when each is due until a pull has it", loads,
                 options.rounds, Load.latency_turn, warms_up=True)
    if options.wants("drain", "sql", "pop"):
        # Filled last, because Apache serves smaller pulls once data is far behind its log's end.
        for load in loads:
            progress(f"filling the backlog of {load.broker.name}")
            load.fill_backlog()
    if options.wants("drain"):
        title = f"Drain {options.backlog:,} x {options.size} B, 32 per pull (latency is per pull)"
        _compare(title, loads, options.rounds, Load.drain_turn)
    if options.wants("sql"):
        _compare("Drain the same with SQL92 that selects 1 % (per selected message)", loads,
                 options.rounds, Load.sql_turn)
    if options.wants("pop"):
        _compare("Pop the same, 32 at a time, and ack each", loads, options.rounds, Load.pop_turn,
                 warms_up=True)


def _compare_timers(options: Options, scratch: Path) -> None:
    # Brokers of their own, since pops leave Apache's busy.
    with _both_brokers(options, scratch, grpc=False) as running:
        loads = [Load(options, broker) for broker in running]
        _warm_up(options, loads)
        _compare("Send with a delay of 3 s (CPU includes the delivery)", loads, options.rounds,
                 Load.timer_turn, warms_up=True)


def _compare_synced(options: Options, scratch: Path) -> None:
    with _both_brokers(options, scratch, grpc=False) as running:
        loads = [Load(options, broker) for broker in running]
        _warm_up(options, loads)
        _compare(f"Send {options.size} B under sync flush", loads, options.rounds, Load.send_turn)


def _compare_replicated(options: Options, scratch: Path) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=scratch)))
        running = [stack.enter_context(brokers.keel_with_slave(options, folder / "keel"))]
        if not options.keel_only:
            progress("starting the other broker with a slave")
            running.append(stack.enter_context(brokers.other_with_slave(options, folder / "other")))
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


def _compare_lite(options: Options, scratch: Path) -> None:
    lite_topics = 1_000
    with ExitStack() as stack:
        running = [stack.enter_context(brokers.keel(options, scratch / "keel-lite"))]
        if not options.keel_only and not options.baseline:
            progress("starting the other broker and its proxy")
            running.append(
                stack.enter_context(brokers.apache_for_lite_topics(options, scratch / "lite")))
        loads = [GrpcLoad(options, broker, lite_topics) for broker in running]
        _warm_up(options, loads)
        _compare(f"gRPC send {options.size} B to {lite_topics:,} lite topics", loads,
                 options.rounds, GrpcLoad.send_turn)
        _compare("Receive from them, 32 per call, and ack each", loads, options.rounds,
                 GrpcLoad.receive_turn)


def _compare_with_empty_handler(options: Options, scratch: Path) -> None:
    with (
        brokers.keel(options, scratch / "keel-floor") as broker,
        brokers.empty_grpc_handler(scratch / "empty.log") as empty,
    ):
        _compare(f"gRPC send {options.size} B, beside grpc++ alone",
                 [GrpcLoad(options, broker), GrpcLoad(options, empty)], options.rounds,
                 GrpcLoad.send_turn)


def _measure_waiting(options: Options, scratch: Path) -> None:
    progress(f"opening {options.waiting:,} receives on Keel")
    # A broker of its own, whose memory no earlier load has grown.
    with brokers.keel(options, scratch / "keel-wait") as broker:
        idle, waiting = grpc_wait.measure(options, broker)
    title = f"gRPC, {options.waiting:,} waiting receives (each then got its message)"
    print_table(title, [broker.name], [
        Row("threads, idle", [[idle.threads]]),
        Row("threads, waiting", [[waiting.threads]]),
        Row("RSS idle, MiB", [[idle.rss_mib]]),
        Row("RSS waiting, MiB", [[waiting.rss_mib]]),
    ])


@contextmanager
def _both_brokers(options: Options, scratch: Path, grpc: bool) -> Iterator[list[Broker]]:
    """Keel, then the other broker. Only for gRPC does Apache run inside its proxy."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=scratch)))
        running = [stack.enter_context(brokers.keel(options, folder / "keel"))]
        if not options.keel_only:
            progress("starting the other broker")
            running.append(stack.enter_context(brokers.other(options, folder / "other", grpc)))
        yield running


def _run(options: Options) -> None:
    if not options.keel.is_file():
        raise BenchError(f"{options.keel} does not exist; build it with ./dev build")
    if options.baseline and not options.baseline.is_file():
        raise BenchError(f"{options.baseline} does not exist; give --baseline a build's bin/keel")
    if options.wants(*GRPC_WORKLOADS):
        progress("building the gRPC load generator")
        grpc_generator.build()
    options.dir.mkdir(parents=True, exist_ok=True)
    print(f"Machine: {procfs.describe_machine(options.dir)}")
    print(f"Flush: {options.flush}. The load generator shares the machine.", flush=True)

    with tempfile.TemporaryDirectory(prefix="bench-", dir=options.dir) as temporary:
        scratch = Path(temporary)
        if options.wants("start"):
            lifecycle.compare_starts(options, scratch)
        if options.wants("restart"):
            lifecycle.compare_restarts(options, scratch)
        if options.wants(*REMOTING_WORKLOADS):
            with _both_brokers(options, scratch, grpc=False) as running:
                _compare_remoting(options, running)
        if options.wants("timers"):
            _compare_timers(options, scratch)
        if options.wants("sync-send"):
            _compare_synced(replace(options, flush="sync"), scratch)
        if options.wants("replicated-send"):
            _compare_replicated(options, scratch)
        if options.wants("grpc-send", "grpc-receive"):
            with _both_brokers(options, scratch, grpc=True) as running:
                _compare_grpc(options, running)
        for name, measure in (("lite", _compare_lite), ("grpc-floor", _compare_with_empty_handler),
                              ("grpc-wait", _measure_waiting),
                              ("wide", scale.compare_widths), ("large", scale.compare_sizes),
                              ("many-lite", many_lite_topics.measure),
                              ("cold", scale.measure_cold_reads),
                              ("lock", write_lock.measure), ("isolation", isolation.measure)):
            if options.wants(name):
                measure(options, scratch)
        if options.wants(*ARCHIVE_WORKLOADS):
            archiving.measure(options, scratch)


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
