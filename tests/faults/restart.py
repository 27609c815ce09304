"""Restarts the replicas of a failover group in turn, under load from Apache's clients.

`./dev restart` runs it, as the first process of a private namespace.
"""

import argparse
import asyncio
import os
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from . import network
from .apache_clients import Report, make_clients
from .clients import AUDITOR, read_log
from .cluster import Cluster
from .configuration import Setup
from .errors import TrialError
from .network import HOSTS, NAMESERVERS, NODES
from .options import BUILD
from .remoting import CallError, Link

_DRAIN_SECONDS = 35  # As in conf/failover.toml.
_ROUTE_SECONDS = 31  # Apache's clients ask for their routes every 30 s.
_LONGEST_GAP_MS = 500
_EXAMPLES = 3


class _Restarts:
    def __init__(self, folder: Path, keel: Path) -> None:
        self._clients = make_clients(folder)
        setup = Setup(keel, storage=None, drain_seconds=_DRAIN_SECONDS, has_grpc=True)
        self._cluster = Cluster(folder, setup, [*(each.name for each in self._clients), AUDITOR])

    async def run(self, rounds: int) -> list[str]:
        """Returns what went wrong."""
        await self._cluster.heal(list(reversed(HOSTS)))
        await self._cluster.expect_in_sync(len(NODES))
        await self._cluster.expect_healthy()
        for client in self._clients:
            await client.process.revive()
        for client in self._clients:
            await self._cluster.expect(f"{client.name} to send and receive", client.is_running)
        began_ms = time.time_ns() // 10**6

        leader = await self._leader()
        for node in sorted(NODES, key=leader.__eq__):
            await self._restart(node)
        for _ in range(rounds):
            await self._restart_each_as_leader()

        for client in self._clients:
            client.process.terminate()
        for client in self._clients:
            await client.process.await_end()
        stored = {node: set((await read_log(node)).values()) for node in NODES}
        reports = [client.report(began_ms, stored) for client in self._clients]
        _print_figures(reports)
        return [problem for report in reports for problem in _problems(report)]

    async def _leader(self) -> str:
        leader = (await Link(NAMESERVERS[0], timeout_seconds=3).route()).get(0)
        if leader is None:
            raise TrialError("the name server lists no master")
        return leader

    async def _restart_each_as_leader(self) -> None:
        left = list(NODES)
        while left:
            if await self._leader() not in left:
                await self._cluster.transfer(left[0])
                # A restart is hardest when every client's route leads to that replica.
                await asyncio.sleep(_ROUTE_SECONDS)
            leader = await self._leader()
            if leader not in left:
                raise TrialError(f"{leader} has become the leader unasked")
            await self._restart(leader)
            left.remove(leader)

    async def _restart(self, node: str) -> None:
        role = "leader" if node == await self._leader() else "follower"
        print(f"{time.strftime('%T')} SIGTERM to {role} {node}", end="; ", flush=True)
        server, began = self._cluster.servers[node], time.monotonic()
        server.terminate()
        await server.await_end()
        stopped = time.monotonic()
        await server.revive()
        await self._cluster.expect_ready(node)
        print(f"it stopped in {stopped - began:.1f} s, "
              f"and was ready {time.monotonic() - stopped:.1f} s later", flush=True)


def _print_figures(reports: list[Report]) -> None:
    print(f"\n{'client':<14}{'sent':>9}{'failed':>8}{'lost':>6}{'unreceived':>12}  longest gap")
    for each in reports:
        at = time.strftime("%T", time.localtime(each.gap_end_ms / 1000))
        print(f"{each.client:<14}{each.sent:>9,}{len(each.failures):>8}{len(each.lost):>6}"
              f"{len(each.unreceived):>12}  {each.gap_ms} ms, until {at}")


def _problems(report: Report) -> list[str]:
    problems = [f"{report.client}: {what}: {example}"
                for what, examples in (("a send failed", report.failures), ("lost", report.lost),
                                       ("its consumer never got", report.unreceived))
                for example in examples[:_EXAMPLES]]
    if report.gap_ms > _LONGEST_GAP_MS:
        problems.append(f"{report.client}: a gap of more than {_LONGEST_GAP_MS} ms")
    return problems


def _main() -> bool:
    parser = argparse.ArgumentParser(
        prog="./dev restart",
        description="Restarts three replicas in turn, followers first, under load from Apache's "
                    "clients. Then it restarts each while it is the leader. It takes about 8 "
                    "minutes, and needs a quiet machine.")
    parser.add_argument("--rounds", type=int, default=2, choices=range(10), metavar="0..9",
                        help="how often each is stopped as the leader (default: %(default)s)")
    parser.add_argument("--build", type=Path, default=BUILD / "release",
                        help="the build to test (default: build/release)")
    options = parser.parse_args()
    if os.getpid() != 1:
        os.environ["PATH"] += ":/usr/sbin"
        os.execvp(network.PRIVATE[0], [*network.PRIVATE, *sys.orig_argv])

    (BUILD / "faults").mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="restart-", dir=BUILD / "faults"))
    try:
        restarts = _Restarts(folder, options.build.resolve() / "bin/keel")
        problems = asyncio.run(restarts.run(options.rounds))
    except (TrialError, CallError) as error:
        problems = [str(error)]
    if problems:
        print("", *problems, f"FAILED. The logs and stores are in {folder}", sep="\n")
        return False
    shutil.rmtree(folder, ignore_errors=True)  # Its servers still run.
    print(f"No send failed, none was lost, and no gap was over {_LONGEST_GAP_MS} ms.")
    return True


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        sys.exit(0 if _main() else 1)
    sys.exit(130)
