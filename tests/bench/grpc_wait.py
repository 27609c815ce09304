"""Measures what a broker holds for gRPC receives that are waiting for a message."""

import math
import subprocess
from dataclasses import dataclass

import grpc_generator
import procfs
from brokers import Broker
from errors import BenchError
from options import Options

_RECEIVES_PER_TOPIC = 1000  # RocketMQ lets 1,024 wait per topic and group.
_LONGEST_RUN_SECONDS = 60


@dataclass(frozen=True)
class Footprint:
    threads: int
    rss_mib: float


def _footprint(broker: Broker) -> Footprint:
    procfs.await_quiet(broker.pid)
    return Footprint(procfs.thread_count(broker.pid), procfs.rss_mib(broker.pid))


def measure(options: Options, broker: Broker) -> tuple[Footprint, Footprint]:
    """Idle, then with the receives waiting. Fails unless each of them then gets a message."""
    topic_count = math.ceil(options.waiting / _RECEIVES_PER_TOPIC)
    topics = [f"keel-bench-wait-{number}" for number in range(topic_count)]
    grpc_generator.prepare(broker, topics)
    idle = _footprint(broker)

    command = grpc_generator.command(
        options, broker, "wait", topics, options.waiting, _LONGEST_RUN_SECONDS
    )
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as generator:
        try:
            assert generator.stdout is not None
            waiting = _footprint(broker) if generator.stdout.readline() == "waiting\n" else None
            _, errors = generator.communicate()  # The end of its input tells it to send.
        finally:
            generator.kill()
    if waiting is None or generator.returncode != 0:
        raise BenchError(f"the waiting receives on {broker.name} failed: {errors.strip()}")
    return idle, waiting
