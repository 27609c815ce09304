"""The benchmark's command line."""

import argparse
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
SEND_WORKLOADS = ("send", "small", "unpipelined", "single")
REMOTING_WORKLOADS = (*SEND_WORKLOADS, "latency", "drain", "sql", "pop")
GRPC_WORKLOADS = ("grpc-send", "grpc-receive", "grpc-wait", "lite")
SCALE_WORKLOADS = ("wide", "large", "many-lite", "cold", "lock", "isolation")
ARCHIVE_WORKLOADS = ("archive-send", "archive-objects", "archive-size")
NEIGHBOURS = ("pull", "pop", "grpc", "terms", "stuck", "metrics", "heartbeats", "delete", "reset",
              "key", "cold")
WORKLOADS = ("start", "restart", *REMOTING_WORKLOADS, "timers", "replicated-send", "failover-send",
             "threads", *GRPC_WORKLOADS, *SCALE_WORKLOADS, *ARCHIVE_WORKLOADS)


@dataclass(frozen=True)
class Options:
    workloads: list[str]
    flush: str
    keel_only: bool
    rounds: int
    messages: int
    seconds: float
    backlog: int
    grpc_messages: int
    grpc_seconds: int
    waiting: int
    size: int
    connections: int
    in_flight: int
    warm_up: int
    apache_heap: str
    keel: Path
    weed: Path
    dir: Path
    baseline: Path | None
    neighbours: list[str]
    beside_seconds: int
    groups: int
    leases: int
    archived_mib: int
    log_mib: int
    # The build that is started. The load generator is always `keel`.
    keel_name: str = "Keel"

    @property
    def server(self) -> Path:
        return self.baseline if self.baseline and self.keel_name != "Keel" else self.keel

    @property
    def stored_size(self) -> int:
        """About what a message takes in a log."""
        return self.size + 200

    def each_build(self) -> list["Options"]:
        """These options for Keel, and then for the baseline if there is one."""
        return [self, replace(self, keel_name="baseline")] if self.baseline else [self]

    def wants(self, *workloads: str) -> bool:
        """Whether any of them is to be measured."""
        return any(name in self.workloads for name in workloads)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f'"{text}" is not a whole number above zero')
    return int(text)


def _some_of(known: tuple[str, ...], text: str) -> list[str]:
    names = text.split(",")
    for name in names:
        if name not in known:
            raise argparse.ArgumentTypeError(f'"{name}" is none of {", ".join(known)}')
    return names


def _workloads(text: str) -> list[str]:
    names = _some_of((*WORKLOADS, "archive"), text)
    return names + list(ARCHIVE_WORKLOADS if "archive" in names else ())


def parse() -> Options:
    parser = argparse.ArgumentParser(
        description="Measures Keel and Apache RocketMQ in turn and prints them side by side.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--workloads", type=_workloads, default=",".join(WORKLOADS),
        help="what to measure; archive stands for all that start with it")
    add("--flush", choices=("async", "sync"), default="async",
        help="for Apache's broker, and for Keel where it does not run with each")
    add("--keel-only", action="store_true", help="leave Apache and NATS out, as when profiling")
    add("--baseline", type=Path, help="another build's keel, to measure too")
    add("--rounds", type=_positive, default=3, help="turns that each broker takes per workload")
    add("--messages", type=_positive, default=1_000_000, help="a turn of sends ends after these")
    add("--seconds", type=_positive, default=10, help="or after this long")
    add("--backlog", type=_positive, default=500_000, help="messages to drain")
    add("--grpc-messages", type=_positive, default=60_000, help="as --messages, for a gRPC turn")
    add("--grpc-seconds", type=_positive, default=5, help="as --seconds, for a gRPC turn")
    add("--waiting", type=_positive, default=10_000, help="receives that grpc-wait opens")
    add("--neighbours", type=partial(_some_of, NEIGHBOURS), default=",".join(NEIGHBOURS),
        help="those that isolation measures")
    add("--beside-seconds", type=_positive, default=3, help="for which it measures beside each")
    add("--groups", type=_positive, default=10_000, help="its larger number of consumer groups")
    add("--leases", type=_positive, default=1_000_000, help="its larger number of leases")
    add("--archived-mib", type=_positive, default=20_480,
        help="the larger size in archive-size; the smaller is a tenth of it")
    add("--log-mib", type=_positive, default=256, help="the log's limit in the archive's workloads")
    add("--size", type=_positive, default=1024, help="bytes in a body")
    add("--connections", type=_positive, default=4, help="that send")
    add("--in-flight", type=_positive, default=64, help="sends per connection")
    add("--warm-up", type=_positive, default=40, help="seconds of load for Apache's JVM")
    add("--apache-heap", default="8g", help="of each broker; Apache ships with 8g")
    add("--keel", type=Path, default=REPOSITORY / "build/release/bin/keel", help="the executable")
    add("--weed", type=Path, default=REPOSITORY / "build/seaweedfs/bin/weed", help="SeaweedFS")
    add("--dir", type=Path, default=REPOSITORY / "build", help="holds the stores during the run")
    return Options(**vars(parser.parse_args()))
