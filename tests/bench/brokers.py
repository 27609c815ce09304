"""Starts and stops the two brokers, each on loopback with a new store."""

import json
import select
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import procfs
from errors import BenchError
from options import REPOSITORY, Options
from remoting import send_one

_START_TIMEOUT_SECONDS = 600  # Apache's first start downloads it.
_STOP_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Broker:
    name: str
    pid: int
    addresses: dict[str, str]  # Its `ready` line, which has nameserver, remoting and perhaps grpc.
    start_seconds: float  # From the start of its process to its first acknowledged send.
    # Once it has served a receive, Apache idles at up to half a core, most of it its timer wheel.
    restless: bool = False


@contextmanager
def _serving(command: list[str], log: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Gives the server's process id and the KEY=VALUE pairs of its `ready` line."""
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as server,
    ):
        try:
            assert server.stdout is not None
            has_output = select.select([server.stdout], [], [], _START_TIMEOUT_SECONDS)[0]
            words = server.stdout.readline().split() if has_output else []
            if words[:1] != ["ready"]:
                raise BenchError(f"{' '.join(command)} did not start:\n{log.read_text()}")
            yield server.pid, dict(word.partition("=")[::2] for word in words[1:])
        finally:
            server.terminate()
            try:
                server.wait(_STOP_TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                server.kill()


@contextmanager
def keel(options: Options, folder: Path, grpc: bool = False) -> Iterator[Broker]:
    folder.mkdir()
    configuration = folder / "keel.toml"
    grpc_table = '[transport.grpc]\nlisten = "127.0.0.1:0"' if grpc else ""
    configuration.write_text(f"""
{grpc_table}

[transport.remoting]
listen = "127.0.0.1:0"
nameserver_listen = "127.0.0.1:0"

[storage.commitlog]
path = {json.dumps(str(folder / "data"), ensure_ascii=False)}
flush = "{options.flush}"

[replication.standalone]
[filter.tag]
""")
    command = [str(options.keel), "serve", "-c", str(configuration)]
    began = time.perf_counter()
    with _serving(command, folder / "log") as (pid, ready):
        send_one(ready["remoting"])
        yield Broker("Keel", pid, ready, time.perf_counter() - began)


@contextmanager
def apache(options: Options, folder: Path, grpc: bool = False) -> Iterator[Broker]:
    folder.mkdir()
    command = [
        str(REPOSITORY / "tests/apache/serve"), "--dir", str(folder),
        "--heap", options.apache_heap, "--set", f"flushDiskType={options.flush.upper()}_FLUSH",
        *(["--proxy"] if grpc else []),
    ]
    with _serving(command, folder / "log") as (_, ready):
        send_one(ready["remoting"])
        # Timed by the broker's own process, which leaves out the launcher and the name server.
        pid = int(ready["broker_pid"])
        name = f"Apache {ready['version']}" + (" proxy" if grpc else "")
        yield Broker(name, pid, ready, procfs.age_seconds(pid), restless=grpc)
