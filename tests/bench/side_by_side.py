"""Keel beside other brokers. They take turns, so that a noisy machine disturbs all alike."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import TypeVar

import brokers
import floors
import nats_peer
import replicas
import targets
from brokers import Broker
from grpc_load import GrpcLoad
from load import Load
from nats_peer import NatsLoad
from options import SEND_WORKLOADS, Options
from report import RATE, Medians, print_turns, progress
from turn import Turn

_Load = TypeVar("_Load", bound=Load | GrpcLoad | NatsLoad)
_Launch = Callable[[Options, Path], AbstractContextManager[Broker]]
_BOTH_FLUSHES = ("sync", "async")


class _Contenders(ExitStack):
    """Starts brokers, and stops them all at its end."""

    def __init__(self, options: Options, scratch: Path) -> None:
        super().__init__()
        self._options = options
        self._scratch = scratch
        self._started = 0

    def start(self, launch: _Launch, flushes: Sequence[str] = (),
              options: Options | None = None) -> list[Broker]:
        started = []
        for flush in flushes or [self._options.flush]:
            self._started += 1
            broker = self.enter_context(launch(replace(options or self._options, flush=flush),
                                               self._scratch / str(self._started)))
            started.append(replace(broker, name=f"{broker.name}, {flush}"))
            progress(f"started {started[-1].name}")
        return started

    def builds(self, launch: _Launch, flushes: Sequence[str] = ()) -> list[Broker]:
        return [broker for build in self._options.each_build()
                for broker in self.start(launch, flushes, build)]

    def peer(self, launch: _Launch, flushes: Sequence[str] = ()) -> list[Broker]:
        return [] if self._options.keel_only else self.start(launch, flushes)


def _compare(options: Options, title: str, loads: Sequence[_Load], take: Callable[[_Load], Turn],
             warms_up: bool = False) -> Medians:
    for load in (each for each in loads if warms_up and each.broker.is_apache):
        progress(f"a round that does not count: {load.broker.name}")
        take(load)
    turns: dict[str, list[Turn]] = {load.broker.name: [] for load in loads}
    for number in range(1, options.rounds + 1):
        for load in loads:
            name = load.broker.name
            progress(f"round {number} of {options.rounds}: {name} (pid {load.broker.pid})")
            turns[name].append(take(load))
    return print_turns(title, turns)


def _warm_up(options: Options, loads: Sequence[Load | GrpcLoad]) -> None:
    # Keel has no JIT compiler to warm, and would fill the disk in the time that Apache's needs.
    for load in loads:
        seconds = options.warm_up if load.broker.is_apache else 1
        progress(f"warming {load.broker.name} for {seconds} s")
        load.warm_up(seconds)


def _warm_loads(options: Options, running: list[Broker]) -> list[Load]:
    loads = [Load(options, broker) for broker in running]
    _warm_up(options, loads)
    return loads


def _pipelined(options: Options) -> str:
    return f"{options.size} B, {options.connections} x {options.in_flight} in flight"


def _compare_sends(options: Options, scratch: Path, loads: list[Load]) -> None:
    with _Contenders(options, scratch / "sends") as more:
        senders: list[Load | NatsLoad] = [
            *loads,
            *(NatsLoad(options, one) for one in more.peer(nats_peer.server, _BOTH_FLUSHES)),
            *(Load(options, one) for one in more.start(floors.minimal_server, _BOTH_FLUSHES))]
        shapes: dict[str, tuple[str, list[str]]] = {
            "send": (_pipelined(options), []),
            "small": ("128 B", ["--size=128"]),
            "unpipelined": ("32 x 1 in flight", ["--connections=32", "--in-flight=1"]),
            "single": ("one at a time", ["--connections=1", "--in-flight=1"]),
        }
        for workload, (shape, arguments) in shapes.items():
            if options.wants(workload):
                targets.judge(workload, _compare(options, f"Send {shape}", senders,
                                                 lambda load: load.send_turn(*arguments)))


def compare_remoting(options: Options, scratch: Path) -> None:
    with _Contenders(options, scratch) as running:
        loads = _warm_loads(
            options, running.builds(brokers.keel, _BOTH_FLUSHES) + running.peer(brokers.apache))
        if options.wants(*SEND_WORKLOADS):
            _compare_sends(options, scratch, loads)
        if options.wants("latency"):
            title = "5,000 messages a second, from when each is due until a pull has it"
            targets.judge("latency", _compare(options, title, loads, Load.latency_turn, True))

        loads = [load for load in loads if load.broker.name.endswith(f", {options.flush}")]
        # Filled last, because Apache serves smaller pulls once data is far behind its log's end.
        for load in loads if options.wants("drain", "sql", "pop") else []:
            progress(f"filling the backlog of {load.broker.name}")
            load.fill_backlog()
        for workload, title, take in (
            ("drain", f"Drain {options.backlog:,} messages, 32 per pull (latency is per pull)",
             Load.drain_turn),
            ("sql", "Drain them with SQL92 that selects 1 % (per selected message)", Load.sql_turn),
            ("pop", "Pop them, 32 at a time, and ack each", Load.pop_turn),
        ):
            if options.wants(workload):
                targets.judge(workload, _compare(options, title, loads, take, workload == "pop"))


def compare_timers(options: Options, scratch: Path) -> None:
    # Brokers of their own, since pops leave Apache's busy.
    with _Contenders(options, scratch) as running:
        loads = _warm_loads(options, running.builds(brokers.keel) + running.peer(brokers.apache))
        _compare(options, "Send with a delay of 3 s (CPU includes the delivery)", loads,
                 Load.timer_turn, warms_up=True)


def compare_replicated(options: Options, scratch: Path) -> None:
    with _Contenders(options, scratch) as running:
        apache = _warm_loads(options, running.peer(replicas.apache_with_slave))
        title = f"Send {_pipelined(options)}, with one sync slave (CPU is of all replicas)"
        if options.wants("replicated-send"):
            with _Contenders(options, scratch / "slave") as keels:
                loads = _warm_loads(options, keels.builds(replicas.keel_with_slave))
                _compare(options, title, loads + apache, Load.send_turn)
        if options.wants("failover-send"):
            loads = _warm_loads(options, running.builds(replicas.keel_with_failover, ["sync"]))
            copies = replicas.FAILOVER_REPLICAS
            medians = _compare(options, f"{title}. Keel has {copies} failover replicas instead",
                               loads + apache, Load.send_turn)
            disk = median(floors.disk_messages_per_second(options) for _ in range(options.rounds))
            print(f"  The disk takes {disk:,.0f} messages/s, for all {copies} copies together.")
            targets.judge("failover-send", {**medians, targets.DISK: {RATE: disk / copies}})


def compare_threads(options: Options, scratch: Path) -> None:
    with (
        brokers.keel(options, scratch / "1", "transport.remoting.threads=1") as one,
        brokers.keel(options, scratch / "2", "transport.remoting.threads=2") as two,
    ):
        both = [replace(one, name="1 thread"), replace(two, name="2 threads")]
        _compare(options, f"Send {_pipelined(options)}", _warm_loads(options, both), Load.send_turn)


def compare_grpc(options: Options, scratch: Path) -> None:
    with _Contenders(options, scratch) as running:
        proxy = running.peer(partial(brokers.apache, grpc=True))
        loads = [GrpcLoad(options, broker) for broker in running.builds(brokers.keel) + proxy]
        _warm_up(options, loads)
        floor = running.enter_context(floors.empty_grpc_handler(options, scratch / "empty.log"))
        loads.append(GrpcLoad(options, floor))
        if options.wants("grpc-send"):
            title = f"gRPC send {_pipelined(options)}"
            targets.judge("grpc-send", _compare(options, title, loads, GrpcLoad.send_turn))
        if options.wants("grpc-receive"):
            title = "gRPC receive, 32 per call, and ack each (latency is per receive)"
            targets.judge("grpc-receive", _compare(options, title, loads, GrpcLoad.receive_turn))


def compare_lite(options: Options, scratch: Path) -> None:
    lite_topics = 1_000
    with _Contenders(options, scratch) as running:
        loads = [GrpcLoad(options, broker, lite_topics) for broker in
                 running.start(brokers.keel) + running.peer(brokers.apache_for_lite_topics)]
        _warm_up(options, loads)
        _compare(options, f"gRPC send {options.size} B to {lite_topics:,} lite topics", loads,
                 GrpcLoad.send_turn)
        _compare(options, "Receive from them, 32 per call, and ack each", loads,
                 GrpcLoad.receive_turn)
