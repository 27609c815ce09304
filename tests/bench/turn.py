"""One broker's turn under load, whichever protocol carries it."""

import json
import os
import subprocess
from dataclasses import dataclass

import procfs
from brokers import Broker
from errors import BenchError


@dataclass(frozen=True)
class Run:
    """What one run of a load generator reported."""

    messages: int
    seconds: float
    latency_us: dict[str, float]
    refused: int


@dataclass(frozen=True)
class Turn:
    runs: list[Run]
    cpu_seconds: float
    late_seconds: float | None = None  # Of the last timer.

    @property
    def messages(self) -> int:
        return sum(run.messages for run in self.runs)


def run_generator(command: list[str], broker: Broker) -> Run:
    """Both generators print the same JSON."""
    finished = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if finished.returncode != 0:
        raise BenchError(f"the load on {broker.name} failed: {finished.stderr.strip()}")
    report = json.loads(finished.stdout)
    refused = sum(refusal["count"] for refusal in report["refused"])
    return Run(report["messages"], report["seconds"], report["latency_us"], refused)


def settle(broker: Broker) -> float:
    """The broker's CPU time once it has flushed. Leaves no writes for the next turn."""
    cpu_seconds = sum(procfs.await_quiet(pid, broker.idles_busily) for pid in broker.pids)
    os.sync()
    return cpu_seconds
