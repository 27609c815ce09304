"""Starts and stops brokers that keep more than one copy of their log."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from brokers import Broker, apache_command, keel_command, serve_command, serving
from errors import BenchError
from options import Options

FAILOVER_REPLICAS = 3
_FOLLOW_TIMEOUT_SECONDS = 60


def _await_replicas(options: Options, nameserver: str) -> None:
    """A master refuses sends until its replicas follow."""
    deadline = time.monotonic() + _FOLLOW_TIMEOUT_SECONDS
    command = [str(options.keel), "bench", "send", "--count=1", "-n", nameserver]
    while (sent := subprocess.run(command, capture_output=True, text=True)).returncode != 0:
        if time.monotonic() > deadline:
            raise BenchError(f"the replicas do not take sends: {sent.stderr}")
        time.sleep(0.1)


@contextmanager
def keel_with_slave(options: Options, folder: Path) -> Iterator[Broker]:
    table = '[replication.master_slave]\nmode = "sync"\n'
    command = keel_command(options, folder / "master", f'{table}id = 0\nlisten = "127.0.0.1:0"')
    with serving(command, folder / "master/log") as (pid, ready):
        table += f'id = 1\nmaster = "{ready["replication"]}"'
        command = keel_command(options, folder / "slave", table)
        with serving(command, folder / "slave/log") as (slave_pid, _):
            _await_replicas(options, ready["nameserver"])
            yield Broker(options.keel_name, pid, ready, more_pids=(slave_pid,))


@contextmanager
def apache_with_slave(options: Options, folder: Path) -> Iterator[Broker]:
    # With inSyncReplicas at its default of 1, even a SYNC_MASTER answers without its slave.
    command = apache_command(options, folder / "master", "brokerRole=SYNC_MASTER",
                             "totalReplicas=2", "inSyncReplicas=2")
    with serving(command, folder / "master/log") as (_, ready):
        command = apache_command(options, folder / "slave", "brokerRole=SLAVE", "brokerId=1")
        command += ["--nameserver", ready["nameserver"]]
        with serving(command, folder / "slave/log") as (_, slave):
            _await_replicas(options, ready["nameserver"])
            yield Broker(f"Apache {ready['version']}", int(ready["broker_pid"]), ready,
                         more_pids=(int(slave["broker_pid"]),), is_apache=True)


@contextmanager
def _etcd(folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as one, \
            socket.create_server(("127.0.0.1", 0)) as other:
        client, peer = (f"http://127.0.0.1:{each.getsockname()[1]}" for each in (one, other))
    command = ["etcd", f"--data-dir={folder}", f"--listen-client-urls={client}",
               f"--advertise-client-urls={client}", f"--listen-peer-urls={peer}",
               f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            yield client.removeprefix("http://")
        finally:
            server.kill()


@contextmanager
def keel_with_failover(options: Options, folder: Path) -> Iterator[Broker]:
    """Every send waits for all of the replicas."""
    with ExitStack() as stack:
        command = serve_command(
            options, folder / "nameserver",
            '[transport.remoting]\nlisten = "127.0.0.1:0"\nnameserver_listen = "127.0.0.1:0"\n')
        _, ready = stack.enter_context(serving(command, folder / "nameserver/log"))
        etcd = stack.enter_context(_etcd(folder / "etcd"))
        pids = []
        for number in range(1, FAILOVER_REPLICAS + 1):
            table = (f'[replication.failover]\nid = {number}\nlisten = "127.0.0.1:0"\n'
                     f'etcd = ["{etcd}"]\nmin_replicas = {FAILOVER_REPLICAS}')
            command = keel_command(options, folder / str(number), table, ready["nameserver"])
            pids.append(stack.enter_context(serving(command, folder / f"{number}/log"))[0])
        _await_replicas(options, ready["nameserver"])
        yield Broker(options.keel_name, pids[0], ready, more_pids=tuple(pids[1:]))
