"""What a cluster is made of, and the files that tell its servers so."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

from . import etcd
from .certificates import AUTHORITY, CERTIFICATE, PRIVATE_KEY
from .network import ADDRESSES, CLIENTS, NAMESERVERS, NODES
from .remoting import BROKER, BROKER_PORT, NAMESERVER_PORT, QUEUES, TOPIC

GRPC_PORT = 8081
HTTP_PORT = 8080
ARCHIVE = "archive"  # The folder that the replicas share.
NAMESERVER_ADDRESSES = [f"{ADDRESSES[host]}:{NAMESERVER_PORT}" for host in NAMESERVERS]

# A few seconds of the load, so that most faults strike during an upload or just after one.
_LOG_SIZE_WITH_ARCHIVE = "512KiB"


@dataclass(frozen=True)
class Storage:
    """Settings of [storage.commitlog]. Files are small, so that truncation crosses them."""

    flush: str
    flush_interval: str
    segment_size: str
    checkpoint_size: str

    @staticmethod
    def draw(dice: random.Random) -> "Storage":
        return Storage(
            flush=dice.choice(["async", "async", "sync"]),
            flush_interval=dice.choice(["500ms", "5s"]),
            segment_size=dice.choice(["64KiB", "128KiB", "1MiB"]),
            checkpoint_size=dice.choice(["16KiB", "64KiB", "1MiB"]),
        )


@dataclass(frozen=True)
class Setup:
    keel: Path
    storage: Storage | None  # None leaves the defaults.
    drain_seconds: int = 1
    has_tls: bool = False  # Between nodes, and to etcd.
    has_grpc: bool = False
    has_archive: bool = False  # Then the log is small, and the topic is kept forever.
    has_failover: bool = True  # Or else there is a sync master with one slave.
    library: str | None = None  # In place of the failover plugin.
    old_keel: Path | None = None  # Release 0.1.0, which each server runs until it is upgraded.

    @property
    def nodes(self) -> tuple[str, ...]:
        return NODES if self.has_failover else NODES[:2]

    def __str__(self) -> str:
        parts = ["failover" if self.has_failover else "master and slave",
                 "TLS" if self.has_tls else "no TLS",
                 "an archive" if self.has_archive else "no archive"]
        if self.storage:
            parts += (f"{name} {value}" for name, value in vars(self.storage).items())
        return ", ".join(parts)


def _tls(setup: Setup) -> list[str]:
    if not setup.has_tls:
        return []
    return ["[tls]", f'certificate = "{CERTIFICATE}"', f'private_key = "{PRIVATE_KEY}"',
            f'ca = "{AUTHORITY}"']


def _replication(setup: Setup, node: str) -> list[str]:
    listen = f'listen = "{ADDRESSES[node]}:{BROKER_PORT + 1}"'
    if not setup.has_failover:
        master = f'master = "{ADDRESSES[NODES[0]]}:{BROKER_PORT + 1}"'
        return ["[replication.master_slave]", 'mode = "sync"', f"id = {NODES.index(node)}",
                listen if node == NODES[0] else master]
    return ["[replication.failover]", f"id = {replica_id(node)}", listen,
            f'etcd = ["{"https://" if setup.has_tls else ""}{etcd.ADDRESS}"]',
            f"library = {json.dumps(setup.library, ensure_ascii=False)}" if setup.library else ""]


def _broker(setup: Setup, host: str, store: str, archive: str) -> list[str]:
    settings = vars(setup.storage) if setup.storage else {}
    archiving = [f'retention_size = "{_LOG_SIZE_WITH_ARCHIVE}"',
                 "[archive.folder]", f'path = "{archive}"']
    return ["[transport.remoting]", f'listen = "{ADDRESSES[host]}:{BROKER_PORT}"',
            "[storage.commitlog]", f'path = "{store}"',
            *(f'{name} = "{value}"' for name, value in settings.items()),
            *(archiving if setup.has_archive else []), "[filter.tag]"]


def replica_id(node: str) -> int:
    return NODES.index(node) + 1


def node_file(setup: Setup, node: str, groups: list[str], is_old: bool) -> list[str]:
    """Release 0.1.0 has no drain_time, and the test's build of it has no HTTP."""
    lines = ["[broker]", f'name = "{BROKER}"', f"nameservers = {json.dumps(NAMESERVER_ADDRESSES)}"]
    if not is_old:
        lines += [f'drain_time = "{setup.drain_seconds}s"',
                  "[transport.http]", f'listen = "{ADDRESSES[node]}:{HTTP_PORT}"']
    if setup.has_grpc:
        lines += ["[transport.grpc]", f'listen = "{ADDRESSES[node]}:{GRPC_PORT}"',
                  "[allocator.average]"]
    return [*lines, *_broker(setup, node, node, ARCHIVE), *_replication(setup, node), *_tls(setup),
            f"[topics.{TOPIC}]", f"queues = {len(QUEUES)}",
            'retention = "forever"' if setup.has_archive else "",
            *(f"[groups.{group}]" for group in groups)]


def nameserver_file(setup: Setup, host: str) -> list[str]:
    return ["[transport.remoting]", f'nameserver_listen = "{ADDRESSES[host]}:{NAMESERVER_PORT}"',
            *_tls(setup)]


def restored_file(setup: Setup, store: str, archive: str) -> list[str]:
    """A broker beside the clients that knows only what its store and its archive hold."""
    return [*_broker(setup, CLIENTS, store, archive), "[replication.standalone]"]
