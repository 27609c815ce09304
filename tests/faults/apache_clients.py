"""Apache's clients as load, each a program that tests/interop/build-load has built.

A program takes an address list, a topic, a consumer group and a file. It runs a push consumer, and
a producer that four threads share, until SIGTERM. Then it waits a while for its consumer to get
all that it has sent. It writes these lines to the file:

    sent THREAD TIME_MS VALUE
    failed THREAD TIME_MS VALUE REASON
    received VALUE
"""

from dataclasses import dataclass, field
from pathlib import Path

from .configuration import GRPC_PORT, NAMESERVER_ADDRESSES
from .network import ADDRESSES, CLIENTS, NODES
from .options import BUILD
from .remoting import TOPIC
from .server import Server

_PROGRAMS = BUILD / "interop/load"


@dataclass
class Report:
    client: str
    sent: int = 0
    failures: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)
    unreceived: list[str] = field(default_factory=list)
    # The longest time between two successful sends of one thread, and when it ended.
    gap_ms: int = 0
    gap_end_ms: int = 0


class ApacheClient:
    def __init__(self, name: str, program: list[str], addresses: list[str], folder: Path) -> None:
        self.name = name
        self._record = folder / f"{name}.record"
        self._record.touch()
        self.process = Server(name, [*program, ";".join(addresses), TOPIC, name, str(self._record)],
                              folder, host=CLIENTS)

    def is_running(self) -> bool:
        """Whether it is past its first calls, which load its code and connect."""
        self.process.check()
        return self._record.read_text().count(f"received {self.name}-") >= 200

    def report(self, began_ms: int, stored: dict[str, set[str]]) -> Report:
        """`stored` has the values that each node serves. Gaps count from `began_ms` on."""
        report = Report(self.name)
        last_ms: dict[str, int] = {}
        sent, received = [], set()
        for line in self._record.read_text().splitlines():
            match line.split():
                case ["sent", thread, time_ms, value]:
                    sent.append(value)
                    end_ms = max(int(time_ms), began_ms)
                    if (gap_ms := end_ms - last_ms.get(thread, began_ms)) > report.gap_ms:
                        report.gap_ms, report.gap_end_ms = gap_ms, end_ms
                    last_ms[thread] = end_ms
                case ["received", value]:
                    received.add(value)
                case _:
                    report.failures.append(line)
        report.sent = len(sent)
        report.lost = [f"{value} on {node}" for node, values in stored.items()
                       for value in sent if value not in values]
        report.unreceived = [value for value in sent if value not in received]
        return report


def make_clients(folder: Path) -> list[ApacheClient]:
    """Starts none. The Java clients keep their logs under user.home."""
    java = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", f"-Duser.home={folder}",
            "-cp", (_PROGRAMS / "classpath").read_text().strip()]
    endpoints = [f"{ADDRESSES[node]}:{GRPC_PORT}" for node in NODES]
    package = "keel.interop.grpc.load"
    return [
        ApacheClient("java-remoting", [*java, f"{package}.RemotingLoad"], NAMESERVER_ADDRESSES,
                     folder),
        ApacheClient("go-remoting", [str(_PROGRAMS / "go-load")], NAMESERVER_ADDRESSES, folder),
        ApacheClient("java-grpc", [*java, f"{package}.GrpcLoad"], endpoints, folder),
    ]
