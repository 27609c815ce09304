"""Starts and stops Keel and Apache's broker, each on loopback with a new store."""

import os
import re
import select
import subprocess
import time
import urllib.request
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
_DEFAULT_CONFIGURATION = REPOSITORY / "conf/keel.toml"
_STANDALONE = "[replication.standalone]"


@dataclass(frozen=True)
class Broker:
    name: str
    pid: int
    addresses: dict[str, str]  # Its `ready` line, which has nameserver, remoting and perhaps grpc.
    start_seconds: float = 0  # From the start of its process to its first acknowledged send.
    # Once it has served a receive, Apache idles at up to half a core, most of it its timer wheel.
    idles_busily: bool = False
    more_pids: tuple[int, ...] = ()  # Of its other replicas, or of its separate proxy.
    is_empty_handler: bool = False
    is_apache: bool = False

    @property
    def pids(self) -> list[int]:
        """The processes whose CPU time counts."""
        return [self.pid, *self.more_pids]


@contextmanager
def serving(command: list[str], log: Path) -> Iterator[tuple[int, dict[str, str]]]:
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


def serve_command(options: Options, folder: Path, configuration: str) -> list[str]:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "keel.toml").write_text(configuration)
    return [str(options.server), "serve", "-c", str(folder / "keel.toml")]


def keel_command(options: Options, folder: Path, replication: str = _STANDALONE,
                 nameserver: str = "") -> list[str]:
    """The default configuration, on free ports. Given a name server, it runs none of its own."""
    text = re.sub(r'"127\.0\.0\.1:\d+"', '"127.0.0.1:0"', _DEFAULT_CONFIGURATION.read_text())
    text = text.replace("[allocator.sticky]", "")  # A baseline build may lack it.
    settings = [f"storage.commitlog.path={folder / 'data'}",
                f"storage.commitlog.flush={options.flush}"]
    if nameserver:
        text = text.replace("nameserver_listen", "# nameserver_listen")
        settings.append(f'broker.nameservers=["{nameserver}"]')
    command = serve_command(options, folder, text.replace(_STANDALONE, replication))
    return command + [f"--set={setting}" for setting in settings]


def apache_command(options: Options, folder: Path, *settings: str) -> list[str]:
    folder.mkdir(parents=True, exist_ok=True)
    command = [str(REPOSITORY / "tests/apache/serve"), "--dir", str(folder)]
    flush = f"flushDiskType={options.flush.upper()}_FLUSH"
    for setting in (flush, "enablePropertyFilter=true", *settings):
        command += ["--set", setting]
    return [*command, "--heap", options.apache_heap]


@contextmanager
def keel(options: Options, folder: Path, *settings: str) -> Iterator[Broker]:
    command = keel_command(options, folder) + [f"--set={setting}" for setting in settings]
    began = time.perf_counter()
    with serving(command, folder / "log") as (pid, ready):
        send_one(ready["remoting"])
        yield Broker(options.keel_name, pid, ready, time.perf_counter() - began)


@contextmanager
def apache(
    options: Options, folder: Path, grpc: bool = False, max_heap: str = ""
) -> Iterator[Broker]:
    command = apache_command(options, folder) + (["--proxy"] if grpc else [])
    command += ["--max-heap", max_heap] if max_heap else []
    with serving(command, folder / "log") as (_, ready):
        send_one(ready["remoting"])
        # Timed by the broker's own process, which leaves out the launcher and the name server.
        pid = int(ready["broker_pid"])
        name = f"Apache {ready['version']}" + (" proxy" if grpc else "")
        yield Broker(name, pid, ready, procfs.age_seconds(pid), idles_busily=grpc, is_apache=True)


@contextmanager
def apache_for_lite_topics(options: Options, folder: Path) -> Iterator[Broker]:
    command = apache_command(options, folder, "enableLmq=true", "enableMultiDispatch=true")
    with serving([*command, "--separate-proxy"], folder / "log") as (_, ready):
        pid = int(ready["broker_pid"])
        yield Broker(f"Apache {ready['version']} and its proxy", pid, ready,
                     idles_busily=True, more_pids=(int(ready["proxy_pid"]),), is_apache=True)


def evict_store(folder: Path) -> None:
    """Drops a stopped Keel's log and index from the page cache."""
    os.sync()
    for file in (*folder.glob("data/log/*"), *folder.glob("data/index/*")):
        with file.open("rb") as opened:
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def fetch(broker: Broker, path: str) -> bytes:
    """A page of Keel's HTTP transport."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://{broker.addresses['http']}{path}") as page:
        return bytes(page.read())


def find_metric(broker: Broker, start: str) -> float | None:
    """The first of Keel's metrics whose name and labels start with that text."""
    page = fetch(broker, "/metrics").decode()
    found = re.search(rf"^{re.escape(start)}\S* (\S+)$", page, re.MULTILINE)
    return None if found is None else float(found[1])


def metric(broker: Broker, start: str) -> float:
    value = find_metric(broker, start)
    if value is None:
        raise BenchError(f"the metrics of {broker.name} have no {start}")
    return value
