"""One producer that sends at a steady rate, to show how much others delay it."""

import math
import multiprocessing
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from multiprocessing.connection import Connection as Pipe

import remoting
from errors import BenchError

_INTERVAL_SECONDS = 0.001
_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Latencies:
    sorted_ms: list[float]
    timed_out: bool  # If so, the sends that got no answer count with the time that they waited.

    def percentile(self, percent: float) -> float:
        return self.sorted_ms[round((len(self.sorted_ms) - 1) * percent / 100)]


def _send(connection: remoting.Connection, frame: bytes, count: int) -> bool:
    """False if the broker does not answer in time."""
    try:
        connection.start(frame * count)
        for _ in range(count):
            connection.await_reply("a send of the lone producer")
    except TimeoutError:
        return False
    return True


def _produce(address: str, size: int, parent: Pipe) -> None:
    """The sends that fall due during a wait go out together, each timed from when it was due.

    So a stall counts once for every send that it delays, as it would for an application.
    """
    frame = remoting.send_frame("keel-bench-lone", b"x" * size)
    seconds, timed_out = [], False
    with closing(remoting.Connection(address, _TIMEOUT_SECONDS)) as connection:
        connection.call("the lone producer's first send", frame)
        parent.send(None)
        due, end = time.monotonic(), math.inf
        while due < end:
            if due > time.monotonic():
                time.sleep(max(0, due - time.monotonic()))
                began = [time.monotonic()]
            else:
                late = int((min(time.monotonic(), end) - due) / _INTERVAL_SECONDS)
                began = [due + number * _INTERVAL_SECONDS for number in range(late + 1)]
            due += len(began) * _INTERVAL_SECONDS
            timed_out = timed_out or not _send(connection, frame, len(began))
            answered = time.monotonic()
            seconds += [answered - each for each in began]
            if end == math.inf and parent.poll(None if timed_out else 0):
                end = parent.recv()
    parent.send(Latencies(sorted(each * 1000 for each in seconds), timed_out))


def measure(address: str, size: int, meanwhile: Callable[[], object]) -> Latencies:
    """The producer has a process of its own, so that it never waits for this interpreter."""
    ours, theirs = multiprocessing.Pipe()
    producer = multiprocessing.Process(target=_produce, args=(address, size, theirs))
    producer.start()
    theirs.close()
    try:
        ours.recv()
        meanwhile()
        ours.send(time.monotonic())
        latencies: Latencies = ours.recv()
        return latencies
    except (EOFError, BrokenPipeError):
        raise BenchError("the lone producer failed; its error is above") from None
    finally:
        producer.kill()
        producer.join()
