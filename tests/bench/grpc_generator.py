"""Builds the Go load generator in grpc/, and sets up its runs."""

import shutil
import subprocess

from brokers import Broker
from errors import BenchError
from options import REPOSITORY, Options
from remoting import create_group, create_topic

_GROUP = "keel-bench-consumer"
_EXECUTABLE = REPOSITORY / "build/bench/grpc-load"
_WITH_GO = REPOSITORY / "tests/interop/grpc-go/with-go"


def build() -> None:
    if shutil.which("go") is None:
        raise BenchError("the gRPC workloads need Go on PATH; see --workloads")
    finished = subprocess.run(
        [str(_WITH_GO), "go", "build", "-o", str(_EXECUTABLE), "."],
        cwd=REPOSITORY / "tests/bench/grpc", capture_output=True, text=True, errors="replace",
    )
    if finished.returncode != 0:
        raise BenchError(
            f"cannot build the gRPC load generator:\n{finished.stderr}"
        )


def prepare(broker: Broker, topics: list[str], is_lite: bool = False) -> None:
    """Creates what the generator cannot create for itself."""
    create_group(broker.addresses["remoting"], _GROUP, topics[0] if is_lite else "")
    for topic in topics:
        create_topic(broker.addresses["remoting"], topic, is_lite)


def command(
    options: Options, broker: Broker, mode: str, topics: list[str], count: int, seconds: float,
    *overrides: str
) -> list[str]:
    return [
        str(_EXECUTABLE), f"-address={broker.addresses['grpc']}", f"-count={count}",
        f"-duration={seconds}s", f"-size={options.size}", f"-connections={options.connections}",
        f"-in-flight={options.in_flight}", f"-group={_GROUP}",
        f"-bare={broker.is_empty_handler}", *overrides, mode, *topics,
    ]
