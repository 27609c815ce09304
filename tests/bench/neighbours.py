"""Clients and chores that could stall a broker. Each prepares the broker, and returns its work."""

import json
import time
import zlib
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from statistics import median

import brokers
import grpc_generator
import procfs
import remoting
from brokers import Broker
from errors import BenchError
from load import Load
from options import Options
from turn import run_generator

# It returns the seconds that the chore took, or None if it is not a chore.
Work = Callable[[], float | None]

_TOPIC = "keel-bench-neighbour"
_GROUP = "keel-bench-neighbour"
_BACKLOG_MESSAGES = 20_000
_SLOW = "slow: 5 ms"
_GROUPS_PER_CONNECTION = 1_000  # A broker limits the groups of one connection.


@dataclass(frozen=True)
class Setup:
    options: Options
    broker: Broker
    stack: ExitStack  # Closed once the measurement is over.

    def connect(self) -> remoting.Connection:
        return self.stack.enter_context(
            closing(remoting.Connection(self.broker.addresses["remoting"])))

    def store(self, count: int, *arguments: str) -> None:
        Load(self.options, self.broker).store(_TOPIC, count, *arguments)

    def repeat(self, step: Callable[[], object]) -> float:
        """Runs it for the length of a measurement, and returns its median time."""
        times, end = [], time.monotonic() + self.options.beside_seconds
        while time.monotonic() < end:
            times.append(_timed(step))
        return median(times)

    def once(self, step: Callable[[], object]) -> float:
        """Returns its time, and lets the measurement go on over any work that it leaves behind."""
        seconds = _timed(step)
        time.sleep(max(0, self.options.beside_seconds - seconds))
        return seconds


def _timed(step: Callable[[], object]) -> float:
    began = time.perf_counter()
    step()
    return time.perf_counter() - began


def slow_filter_pull(setup: Setup) -> Work:
    setup.store(_BACKLOG_MESSAGES, "--queues=1")
    connection, offset = setup.connect(), 0

    def pull() -> None:
        nonlocal offset
        reply = connection.call("a pull", remoting.pull_frame(_GROUP, _TOPIC, offset, _SLOW))
        offset = int(reply.fields["nextBeginOffset"])

    return lambda: setup.repeat(pull)


def slow_filter_pop(setup: Setup) -> Work:
    setup.store(_BACKLOG_MESSAGES)
    connection = setup.connect()
    frame = remoting.pop_frame(_GROUP, _TOPIC, _SLOW, poll_ms=20_000)
    return lambda: setup.repeat(lambda: connection.call("a pop", frame))


def slow_filter_grpc(setup: Setup) -> Work:
    grpc_generator.prepare(setup.broker, [_TOPIC])
    setup.store(_BACKLOG_MESSAGES)
    command = grpc_generator.command(
        setup.options, setup.broker, "receive", [_TOPIC], _BACKLOG_MESSAGES,
        setup.options.beside_seconds, f"-sql={_SLOW}", "-connections=1", "-in-flight=32")

    def receive() -> float:
        run = run_generator(command, setup.broker)
        if run.messages == 0:
            raise BenchError(f"{setup.broker.name} gave no message through the slow filter")
        return run.latency_us["p50"] / 1e6

    return receive


def many_terms_pop(setup: Setup) -> Work:
    setup.store(_BACKLOG_MESSAGES)
    connection = setup.connect()
    terms = " OR ".join(f"UNIQ_KEY CONTAINS 'x{number}'" for number in range(2_000))
    frame = remoting.pop_frame(_GROUP, _TOPIC, terms, round(setup.options.beside_seconds * 1000))
    return lambda: _timed(lambda: connection.call("a pop", frame, remoting.POLL_TIMEOUT))


def stuck_filter_pop(setup: Setup) -> Work:
    setup.store(100)
    connection = setup.connect()

    def pop() -> None:
        connection.start(remoting.pop_frame(_GROUP, _TOPIC, "slow: forever", poll_ms=20_000))
        time.sleep(setup.options.beside_seconds)

    return pop


def _create_topics(setup: Setup, groups: int) -> list[str]:
    """Returns the names, each of which serves for a topic and for its consumer group."""
    names = [f"keel-bench-{number}" for number in range(groups)]
    setup.connect().call_all("a topic", [remoting.create_topic_frame(name) for name in names])
    return names


def _joining(setup: Setup, names: list[str]) -> Callable[[], object]:
    parts = [
        (setup.connect(), [remoting.heartbeat_frame(name, name)
                           for name in names[first:first + _GROUPS_PER_CONNECTION]])
        for first in range(0, len(names), _GROUPS_PER_CONNECTION)
    ]
    return lambda: [connection.call_all("a heartbeat", frames) for connection, frames in parts]


def _create_groups(setup: Setup, groups: int) -> list[str]:
    """Each has a member, a topic on whose queues it has offsets, and a retry topic."""
    names = _create_topics(setup, groups)
    _joining(setup, names)()
    setup.connect().call_all("a commit", [
        remoting.commit_frame(name, name, queue, 0) for name in names for queue in range(8)])
    return names


def first_heartbeats(groups: int, setup: Setup) -> Work:
    join = _joining(setup, _create_topics(setup, groups))
    return lambda: setup.once(join)


def metrics(groups: int, setup: Setup) -> Work:
    _create_groups(setup, groups)
    return lambda: setup.repeat(lambda: brokers.fetch(setup.broker, "/metrics"))


def group_deletion(groups: int, setup: Setup) -> Work:
    names = _create_groups(setup, groups)[:100]
    connection = setup.connect()

    def delete_each() -> None:
        for name in names:
            connection.call("a deletion", remoting.delete_group_frame(name))

    return lambda: setup.once(delete_each) / len(names)


def group_reset(leases: int, setup: Setup) -> Work:
    setup.store(leases, "--size=16")
    connection, missing = setup.connect(), leases
    while missing > 0:
        frames = [remoting.pop_frame(_GROUP, _TOPIC)] * max(1, missing // 32)
        missing -= sum(map(remoting.count_popped, connection.call_all("a pop", frames)))
    frame = remoting.reset_frame(_GROUP, _TOPIC)
    return lambda: setup.once(lambda: connection.call("a reset", frame))


def search_by_key(mebibytes: int, setup: Setup) -> Work:
    body = zlib.compress(b"x" * (mebibytes << 20))
    frame = remoting.send_frame(_TOPIC, body, "wanted", remoting.ZLIB_FLAG)
    setup.connect().call_all("a send", [frame] * 32)

    def search() -> None:
        found = json.loads(brokers.fetch(setup.broker, f"/api/messages?topic={_TOPIC}&key=wanted"))
        if not found:
            raise BenchError(f"{setup.broker.name} found no message by its key")

    return lambda: setup.repeat(search)


def store_backlog(setup: Setup) -> None:
    setup.store(setup.options.backlog)


def cold_reader(setup: Setup) -> Work:
    """The broker has just started on a backlog that is not in memory."""
    def read() -> float:
        before = procfs.bytes_read(setup.broker.pid)
        run = Load(setup.options, setup.broker).drain(_TOPIC, setup.options.beside_seconds)
        if procfs.bytes_read(setup.broker.pid) - before < run.messages * 100:
            raise BenchError("the backlog was not read from a disk; raise --backlog")
        return run.latency_us["p50"] / 1e6

    return read
