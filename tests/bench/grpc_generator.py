"""Sets up the runs of the Go load generator in grpc/."""

import go_programs
from brokers import Broker
from options import Options
from remoting import create_group, create_topic

_GROUP = "keel-bench-consumer"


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
        go_programs.built("grpc"), f"-address={broker.addresses['grpc']}", f"-count={count}",
        f"-duration={seconds}s", f"-size={options.size}", f"-connections={options.connections}",
        f"-in-flight={options.in_flight}", f"-group={_GROUP}",
        f"-bare={broker.is_empty_handler}", *overrides, mode, *topics,
    ]
