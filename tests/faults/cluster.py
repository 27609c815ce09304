"""The nodes of one broker group, two name servers and etcd, each in its own namespace."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from datetime import datetime
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from . import etcd
from .certificates import make_certificates
from .configuration import (ARCHIVE, HTTP_PORT, NAMESERVER_ADDRESSES, Setup, nameserver_file,
                            node_file, replica_id)
from .errors import TrialError
from .network import ADDRESSES, ETCD, NAMESERVERS, Network
from .remoting import BROKER
from .server import Server

# Far longer than anything should take, so that a busy machine fails nothing.
PATIENCE_SECONDS = 40

_POLL_SECONDS = 0.1


class CommandError(TrialError):
    """A `keel` command has failed."""


def _ask_if_ready(node: str) -> None:
    try:
        with closing(HTTPConnection(ADDRESSES[node], HTTP_PORT, timeout=1)) as connection:
            connection.request("GET", "/readyz")
            response = connection.getresponse()
            if response.status != 200:
                raise TrialError(f"{response.status} {response.read().decode().strip()}")
    except (OSError, HTTPException) as error:
        raise TrialError(str(error)) from error


class Cluster:
    def __init__(self, folder: Path, setup: Setup, groups: list[str]) -> None:
        """Starts no server."""
        self.folder = folder
        self.setup = setup
        self.network = Network()
        self._groups = groups
        if setup.has_tls:
            make_certificates(folder)
        self._etcd_tls = etcd.tls_context(folder) if setup.has_tls else None

        keel_hosts = (*NAMESERVERS, *setup.nodes)
        self.not_upgraded = set(keel_hosts if setup.old_keel else ())
        self.servers = {host: Server(host, self._install(host), folder) for host in keel_hosts}
        if setup.has_failover:
            self.servers[ETCD] = Server(ETCD, etcd.command(setup.has_tls), folder)

    def upgrade(self, host: str) -> None:
        """Takes effect when the server next starts."""
        self.not_upgraded.remove(host)
        self.servers[host].command = self._install(host)

    async def heal(self, hosts: list[str]) -> None:
        """Undoes all that was done to these, in this order."""
        for host in hosts:
            self.network.heal(host)
            if host in self.servers:
                await self.servers[host].revive()

    def check(self) -> None:
        """Raises if a server has crashed."""
        for server in self.servers.values():
            server.check()

    def count_archived_objects(self) -> int:
        """An object's name starts with a position in the log, which leaves out the markers."""
        return len(list((self.folder / ARCHIVE).glob("*/*/[0-9]*")))

    async def keel(self, *arguments: str) -> None:
        """Runs a command as an operator would, and adds its output to commands.log."""
        line = f"keel {' '.join(arguments)}"
        began = datetime.now()
        process = await asyncio.create_subprocess_exec(
            self.setup.keel, *arguments, cwd=self.folder,
            env={"PATH": os.environ["PATH"], "NAMESRV_ADDR": ";".join(NAMESERVER_ADDRESSES)},
            stdin=asyncio.subprocess.DEVNULL, stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT)
        output = (await process.communicate())[0].decode(errors="replace")
        with (self.folder / "commands.log").open("a") as log:
            log.write(f"{began.isoformat()} {line}\n{output}exit {process.returncode}\n")
        if process.returncode != 0:
            failure = CommandError if process.returncode == 1 else TrialError
            raise failure(f"`{line}` exited with {process.returncode}: {output.strip()}")

    async def transfer(self, to: str | None) -> None:
        await self.keel("cluster", "transfer", BROKER,
                        *(["--to", str(replica_id(to))] if to else []))

    async def reaches(self, condition: Callable[[], object]) -> bool:
        """Whether it comes true in time."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            self.check()
            if condition():
                return True
            if time.monotonic() > deadline:
                return False
            await asyncio.sleep(0.02)

    async def expect(self, what: str, condition: Callable[[], object]) -> None:
        if not await self.reaches(condition):
            raise TrialError(f"waited {PATIENCE_SECONDS} s in vain for {what}")

    async def expect_success(self, what: str, attempt: Callable[[], Awaitable[object]]) -> None:
        """Repeats the attempt for as long as it raises TrialError."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            self.check()
            try:
                await attempt()
                return
            except TrialError as error:
                if time.monotonic() > deadline:
                    raise TrialError(
                        f"waited {PATIENCE_SECONDS} s in vain for {what}: {error}") from error
            await asyncio.sleep(_POLL_SECONDS)

    async def expect_in_sync(self, count: int) -> None:
        """A master that is not elected keeps no such list in etcd, so then it does nothing."""

        def ask() -> None:
            if (listed := etcd.count_in_sync(self._etcd_tls)) != count:
                raise TrialError(f"it lists {listed}")

        if self.setup.has_failover:
            await self.expect_success(f"etcd to list {count} replicas as in sync",
                                      lambda: asyncio.to_thread(ask))

    async def expect_ready(self, node: str) -> None:
        await self.expect_success(f"/readyz of {node}",
                                  lambda: asyncio.to_thread(_ask_if_ready, node))

    async def expect_healthy(self) -> None:
        """What the runbook waits for before it stops the next replica."""
        for node in self.setup.nodes:
            if node not in self.not_upgraded:
                await self.expect_ready(node)
        await self.expect_success("a healthy cluster", lambda: self.keel("cluster", "status"))

    def _install(self, host: str) -> list[str]:
        """Writes its configuration, and returns its command."""
        is_old = host in self.not_upgraded
        lines = (nameserver_file(self.setup, host) if host in NAMESERVERS
                 else node_file(self.setup, host, self._groups, is_old))
        (self.folder / f"{host}.toml").write_text("\n".join([*lines, ""]))
        keel = self.setup.old_keel if is_old else self.setup.keel
        return [str(keel), "serve", "-c", f"{host}.toml"]
