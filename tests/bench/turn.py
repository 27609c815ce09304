"""One broker's turn under load, whichever protocol carries it."""

import json
import os
import resource
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass

import procfs
from brokers import Broker
from errors import BenchError
from options import Options


@dataclass(frozen=True)
class Run:
    """What one run of a load generator reported."""

    messages: int
    seconds: float
    latency_us: dict[str, float]
    refused: int
    own_cpu_seconds: float


@dataclass(frozen=True)
class Turn:
    runs: list[Run]
    cpu_seconds: float
    late_seconds: float | None = None  # Of the last timer.

    @property
    def messages(self) -> int:
        return sum(run.messages for run in self.runs)


def _children_cpu_seconds() -> float:
    """Only those that have ended count, so no broker does."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_generator(command: list[str], broker: Broker) -> Run:
    """Every generator prints the same JSON."""
    before = _children_cpu_seconds()
    finished = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if finished.returncode != 0:
        raise BenchError(f"the load on {broker.name} failed: {finished.stderr.strip()}")
    report = json.loads(finished.stdout)
    refused = sum(refusal["count"] for refusal in report["refused"])
    return Run(report["messages"], report["seconds"], report["latency_us"], refused,
               _children_cpu_seconds() - before)


def settle(broker: Broker) -> float:
    """The broker's CPU time once it has flushed. Leaves no writes for the next turn."""
    cpu_seconds = sum(procfs.await_quiet(pid, broker.idles_busily) for pid in broker.pids)
    os.sync()
    return cpu_seconds


def take_turn(broker: Broker, work: Callable[[], Run]) -> Turn:
    before = sum(map(procfs.cpu_seconds, broker.pids))
    run = work()
    return Turn([run], settle(broker) - before)


def touch_page_cache(options: Options, messages: int) -> None:
    """Writes and deletes a file of the size of so many messages.

    On a virtual machine the first use of a page of memory can cost more than a whole send. Without
    this, the broker that happens to get new pages pays for them.
    """
    block = bytes(1 << 20)
    with tempfile.TemporaryFile(dir=options.dir, buffering=0) as file:
        for _ in range(0, messages * options.stored_size, len(block)):
            file.write(block)
