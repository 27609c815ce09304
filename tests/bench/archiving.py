"""What the archive costs and how it scales, against a real S3 server."""

import os
import shutil
import signal
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

import brokers
import procfs
import remoting
import s3_server
from errors import BenchError
from load import Load
from options import Options
from report import Row, print_table, print_target, progress
from s3_server import S3Server
from turn import Run

# The names are equally long, so that the topics' records are too.
_LARGE = "bench-large"
_SMALL = "bench-small"
_FILLER = "bench-other"
_QUEUES = 8
_MIB = 1 << 20
_PATIENCE_SECONDS = 300
_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class _Node:
    """A broker's store and its part of the bucket, which outlive its process."""

    options: Options
    scratch: Path
    s3: S3Server
    name: str
    archived_topics: tuple[str, ...]
    queues: int = _QUEUES

    @contextmanager
    def running(self) -> Iterator[Load]:
        settings = [f"storage.commitlog.retention_size={self.options.log_mib}MiB",
                    f"topics.{_LARGE}.queues={self.queues}", f"topics.{_SMALL}.queues={_QUEUES}",
                    *(f"topics.{topic}.retention=forever" for topic in self.archived_topics),
                    *(self.s3.settings(self.name) if self.archived_topics else ())]
        with brokers.keel(self.options, self.scratch / self.name, *settings) as broker:
            yield Load(self.options, broker)

    def log_messages(self) -> int:
        """Enough to fill the log, since a record is larger than its body."""
        return self.options.log_mib * _MIB // self.options.size

    def excess_bytes(self, load: Load) -> int:
        start, end = _log_bounds(load)
        return max(0, end - start - self.options.log_mib * _MIB)

    def catch_up(self, load: Load) -> None:
        """The log gets back within its limit only when the excess is archived."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while excess := self.excess_bytes(load):
            if time.monotonic() > deadline:
                log = (self.scratch / self.name / "log").read_text()
                raise BenchError(f"the log stays {excess} bytes over its limit:\n{log[-2000:]}")
            time.sleep(_POLL_SECONDS)

    def push_out_of_log(self, load: Load) -> None:
        end = _log_bounds(load)[1]
        load.store(_FILLER, self.log_messages())
        self.catch_up(load)
        if _log_bounds(load)[0] < end:
            raise BenchError("the log still holds a part of the backlog")

    def drain(self, topic: str, messages: int) -> tuple[Run, float]:
        """In a new process, whose cache is empty. Also gives the bytes that it fetched."""
        with self.running() as load:
            run = load.drain(topic, _PATIENCE_SECONDS)
            if run.messages != messages:
                raise BenchError(f"the archive gave {run.messages} of {messages} messages")
            return run, brokers.metric(load.broker, "keel_archive_read_bytes_total")


def _log_bounds(load: Load) -> tuple[int, int]:
    return remoting.log_bounds(load.broker.addresses["remoting"])


def _record_bytes(load: Load) -> int:
    """What one message takes in the log. The least of several tries has nothing else in it."""
    sizes = []
    for _ in range(3):
        before = _log_bounds(load)[1]
        load.store(_FILLER, 1)
        sizes.append(_log_bounds(load)[1] - before)
    return min(sizes)


def _send_mixed(load: Load, messages: int, body: bytes) -> Run:
    """Beside the load generator, it sends one message to the small topic for each 99 of those."""
    address = load.broker.addresses["remoting"]
    before, small = remoting.count_messages(address, _LARGE), 0
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(load.send, _LARGE, messages * 99 // 100)
        is_last = False
        while not is_last:
            time.sleep(_POLL_SECONDS)
            is_last = sending.done()
            due = (remoting.count_messages(address, _LARGE) - before) // 99
            remoting.call_all(address, "a send to the small topic", (
                remoting.keyed_send_frame(_SMALL, number % _QUEUES, body)
                for number in range(small, due)))
            small = due
    run = sending.result()
    return replace(run, messages=run.messages + small)


@dataclass(frozen=True)
class _SendTurn:
    rate: float
    refused: int
    excess_mib: float
    catch_up_seconds: float
    sustained_rate: float
    broker_us: float
    server_us: float


def _send_turn(node: _Node, load: Load, messages: int) -> _SendTurn:
    pids = load.broker.pid, node.s3.pid
    before = [procfs.cpu_seconds(pid) for pid in pids]
    run = _send_mixed(load, messages, os.urandom(node.options.size))
    sent, excess = time.monotonic(), node.excess_bytes(load)
    node.catch_up(load)
    late = time.monotonic() - sent
    broker_us, server_us = ((procfs.cpu_seconds(pid) - used) / run.messages * 1e6
                            for pid, used in zip(pids, before))
    os.sync()
    return _SendTurn(run.messages / run.seconds, run.refused, excess / _MIB, late,
                     run.messages / (run.seconds + late), broker_us, server_us)


def _print_sends(turns: list[list[_SendTurn]]) -> None:
    labels = {"rate": "messages/s", "refused": "requests refused",
              "excess_mib": "log over its limit at the end, MiB",
              "catch_up_seconds": "back within it after, s",
              "sustained_rate": "messages/s, counting that time",
              "broker_us": "broker's CPU per message, us",
              "server_us": "S3 server's CPU per message, us"}
    names = ["no archive", "all archived", "1 % archived"]
    print_table("Send to two topics, 99 to 1, with a full log", names, [
        Row(label, [[getattr(turn, name) for turn in side] for side in turns])
        for name, label in labels.items()
    ], compares=False)
    plain, *archiving = (median(turn.rate for turn in side) for side in turns)
    for name, rate in zip(names[1:], archiving):
        print_target(f"the rate with {name}, divided by that with no archive,", rate / plain,
                     at_least=0.9)


def _measure_sends(options: Options, scratch: Path, s3: S3Server) -> None:
    nodes = [_Node(options, scratch, s3, name, topics) for name, topics in
             (("send-none", ()), ("send-all", (_LARGE, _SMALL)), ("send-small", (_SMALL,)))]
    turns: list[list[_SendTurn]] = [[] for _ in nodes]
    with ExitStack() as stack:
        loads = [stack.enter_context(node.running()) for node in nodes]
        progress("filling the logs")
        for node, load in zip(nodes, loads):
            _send_turn(node, load, node.log_messages())
        for number in range(1, options.rounds + 1):
            progress(f"round {number} of {options.rounds}")
            for node, load, taken in zip(nodes, loads, turns):
                taken.append(_send_turn(node, load, options.messages))
        _print_sends(turns)
        record_bytes = _record_bytes(loads[1])
        nodes[1].push_out_of_log(loads[1])
        messages = remoting.count_messages(loads[1].broker.addresses["remoting"], _SMALL)

    run, fetched = nodes[1].drain(_SMALL, messages)
    print_table("Drain the small topic from objects that hold both", ["Keel"], [
        Row("the objects, MiB", [[sum(s3.objects(nodes[1].name).values()) / _MIB]]),
        Row("the topic's bodies, MiB", [[messages * options.size / _MIB]]),
        Row("its records in the log, MiB", [[messages * record_bytes / _MIB]]),
        Row("fetched, MiB", [[fetched / _MIB]]),
        Row("messages/s", [[messages / run.seconds]]),
    ], compares=False)
    print_target("what was fetched, divided by the topic's records,",
                 fetched / (messages * record_bytes), at_most=1.2)


def _measure_objects(options: Options, scratch: Path, s3: S3Server) -> None:
    widths, objects = (_QUEUES, 10_000), []
    for queues in widths:
        progress(f"archiving {queues:,} queues")
        node = _Node(options, scratch, s3, f"queues-{queues}", (_LARGE,), queues)
        with node.running() as load:
            load.store(_LARGE, options.messages, f"--queues={queues}")
            node.push_out_of_log(load)
        objects.append(s3.objects(node.name))
    print_table(f"Archive {options.messages:,} messages", [f"{each:,} queues" for each in widths], [
        Row("objects", [[len(each)] for each in objects]),
        Row("their size, MiB", [[sum(each.values()) / _MIB] for each in objects]),
    ], compares=False)
    print_target("the number of objects with 10,000 queues, divided by that with 8,",
                 len(objects[1]) / len(objects[0]), at_most=1.1)


def _compare_with_download(node: _Node, messages: int, record_bytes: int) -> None:
    objects = node.s3.objects(node.name)
    node.s3.download_seconds(objects)  # Both sides then find the server's files in memory.
    drains, downloads, shares = [], [], []
    for _ in range(node.options.rounds):
        downloads.append(sum(objects.values()) / _MIB / node.s3.download_seconds(objects))
        run, fetched = node.drain(_LARGE, messages)
        drains.append(messages * record_bytes / _MIB / run.seconds)
        shares.append(fetched / (messages * record_bytes))
    print_table(f"Read {messages:,} archived messages, in {len(objects)} objects",
                ["one consumer", "plain download"],
                [Row("MiB/s", [drains, downloads]), Row("fetched per byte read", [shares, []])],
                compares=False)
    print_target("the consumer's rate, divided by the download's,",
                 median(drains) / median(downloads), at_least=0.5)


@dataclass
class _Footprint:
    objects: dict[str, int]
    archiving_heap_mib: float
    restarts_ms: list[float] = field(default_factory=list)
    heaps_mib: list[float] = field(default_factory=list)


def _grow(node: _Node, messages: int) -> _Footprint:
    """It lets the archive catch up after each step, so that the disk never holds it all twice."""
    step = node.log_messages() * 8
    with node.running() as load:
        for first in range(0, messages, step):
            load.store(_LARGE, min(step, messages - first))
            node.catch_up(load)
        node.push_out_of_log(load)
        footprint = _Footprint(node.s3.objects(node.name), procfs.heap_mib(load.broker.pid))
    for number in range(node.options.rounds + 1):
        os.sync()
        with node.running() as load:
            if number > 0:
                footprint.restarts_ms.append(load.broker.start_seconds * 1000)
                footprint.heaps_mib.append(procfs.heap_mib(load.broker.pid))
            load.store(_FILLER, node.log_messages() // 16)
            node.catch_up(load)
            os.kill(load.broker.pid, signal.SIGKILL)
    return footprint


def _measure_sizes(options: Options, scratch: Path, s3: S3Server) -> None:
    node = _Node(options, scratch, s3, "sizes", (_LARGE,))
    with node.running() as load:
        record_bytes = _record_bytes(load)
    messages = options.archived_mib * _MIB // record_bytes
    progress(f"archiving {options.archived_mib // 10:,} MiB")
    small = _grow(node, messages // 10)
    _compare_with_download(node, messages // 10, record_bytes)
    progress(f"archiving up to {options.archived_mib:,} MiB")
    large = _grow(node, messages - messages // 10)

    sides = small, large
    rows = [Row("heap after archiving, MiB", [[side.archiving_heap_mib] for side in sides]),
            Row("heap after a restart, MiB", [side.heaps_mib for side in sides]),
            Row("restart after kill -9, ms", [side.restarts_ms for side in sides])]
    print_table("With so much archived", [
        f"{sum(side.objects.values()) / _MIB:,.0f} MiB in {len(side.objects)} objects"
        for side in sides
    ], rows, compares=False)
    for row in rows:
        print_target(f"the {row.label.partition(',')[0]}, larger size divided by smaller,",
                     median(row.samples[1]) / median(row.samples[0]), at_most=1.5)


def measure(options: Options, scratch: Path) -> None:
    progress("starting SeaweedFS")
    with s3_server.running(options.weed, scratch / "s3") as s3:
        for name, workload in (("archive-send", _measure_sends),
                               ("archive-objects", _measure_objects),
                               ("archive-size", _measure_sizes)):
            if options.wants(name):
                workload(options, scratch / name, s3)
                shutil.rmtree(scratch / name)
