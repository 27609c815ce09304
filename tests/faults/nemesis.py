"""The faults, and the order that a seed gives them.

A fault only breaks things. Whatever is broken, Cluster.heal undoes it.
"""

import asyncio
import random
import shutil
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from . import disk
from .backups import back_up_and_restore
from .clients import Clients
from .cluster import Cluster, CommandError
from .errors import TrialError
from .history import Acknowledged, History, Inflicted
from .network import CLIENTS, ETCD, HOSTS, NAMESERVERS, NODES

# Around the plugin's lease of 3 s: some faults end before it runs out, and most after.
_HOLD_SECONDS = (0.1, 1.5, 3.0, 4.0, 4.5, 5.0)
_GAP_SECONDS = (0, 0, 0.5, 2.0, 3.2)
_HANDOVER_SECONDS = 0.05


@dataclass(frozen=True)
class Blow:
    kind: str
    rank: int  # Of its target: 0 is the leader, and 1 and 2 are the nodes after it.
    chance: float  # From 0 to 1, for whatever else the kind leaves open.
    seconds: float  # Until the next blow, or the healing.


@dataclass(frozen=True)
class Fault:
    """One blow, or a pair."""

    blows: list[Blow]
    healing_order: list[str]


def _others(node: str, hosts: Sequence[str]) -> list[str]:
    return [host for host in hosts if host != node]


class Nemesis:
    def __init__(self, cluster: Cluster, clients: Clients, history: History) -> None:
        self._cluster = cluster
        self._servers = cluster.servers
        self._clients = clients
        self._history = history
        self._leader = NODES[0]
        self._early_etcd = cluster.folder / "etcd.early"
        self.failover_seconds: list[float] = []

    def keep_early_copy_of_etcd(self) -> None:
        self._servers[ETCD].copy_data(self._early_etcd)

    async def inflict(self, fault: Fault) -> str:
        """Returns what it did, once it is time to heal."""
        done, nodes = [], self._cluster.setup.nodes
        for blow in fault.blows:
            self._leader = self._clients.leader() or self._leader
            node = nodes[(nodes.index(self._leader) + blow.rank) % len(nodes)]
            role = "leader" if node == self._leader else "follower"
            kind = (KINDS | _UPGRADE_KINDS)[blow.kind]
            done.append(f"{blow.kind} {role} {node}" if kind.has_target else blow.kind)
            self._history.record(Inflicted(" + ".join(done)))
            await kind.strike(self, node, blow.chance)
            await asyncio.sleep(blow.seconds)
        return " + ".join(done)

    async def kill(self, node: str, _: float) -> None:
        self._servers[node].kill()

    async def terminate(self, node: str, _: float) -> None:
        self._servers[node].terminate()

    async def freeze(self, node: str, _: float) -> None:
        self._servers[node].freeze()

    async def wipe(self, node: str, _: float) -> None:
        self._servers[node].wipe()

    async def cut_power(self, node: str, chance: float) -> None:
        self._servers[node].kill()
        disk.cut_power(self._servers[node].data, share_kept=max(0, 2 * chance - 1))

    async def isolate(self, node: str, _: float) -> None:
        self._part(node, _others(node, HOSTS))

    async def leave_clients(self, node: str, _: float) -> None:
        self._part(node, _others(CLIENTS, _others(node, HOSTS)))

    async def part_from_peers(self, node: str, _: float) -> None:
        self._part(node, _others(node, NODES))

    async def part_from_one_peer(self, node: str, chance: float) -> None:
        self._part(node, [_others(node, NODES)[chance < 0.5]])

    async def part_from_etcd(self, node: str, _: float) -> None:
        self._part(node, [ETCD])

    async def deafen(self, node: str, _: float) -> None:
        self._cluster.network.drop(_others(node, (*NODES, ETCD)), node)

    async def mute(self, node: str, _: float) -> None:
        for host in _others(node, (*NODES, ETCD)):
            self._cluster.network.drop([node], host)

    async def kill_etcd(self, _: str, __: float) -> None:
        self._servers[ETCD].kill()

    async def freeze_etcd(self, _: str, __: float) -> None:
        self._servers[ETCD].freeze()

    async def wipe_etcd(self, _: str, __: float) -> None:
        self._servers[ETCD].wipe()
        await self._servers[ETCD].revive()

    async def rewind_etcd(self, _: str, __: float) -> None:
        """The replicas keep running, and etcd is as it was before the first fault."""
        self._servers[ETCD].restore_data(self._early_etcd)
        await self._servers[ETCD].revive()

    async def restore_etcd(self, _: str, chance: float) -> None:
        """The restored etcd lists a stale replica as in sync, and that one starts first."""
        copy = self._cluster.folder / "etcd.copy"
        self._servers[ETCD].copy_data(copy)
        dice = random.Random(chance)
        stale, other = dice.sample(_others(self._leader, NODES), 2)
        self._servers[stale].kill()
        await self._cluster.expect_in_sync(len(NODES) - 1)
        await self._await_send(self._leader)
        if dice.random() < 0.4:  # Then etcd's epoch is old too.
            await self._transfer_to(other)

        for node in _others(stale, NODES):
            await dice.choice([self.kill, self.terminate])(node, chance)
        for node in NODES:
            await self._servers[node].await_end()
        self._servers[ETCD].restore_data(copy)
        shutil.rmtree(copy)
        await self._cluster.heal([ETCD, stale])

    async def kill_nameserver(self, _: str, chance: float) -> None:
        self._servers[NAMESERVERS[chance < 0.5]].kill()

    async def depose(self, _: str, chance: float) -> None:
        """The old leader keeps its clients until there is a new one."""
        await self.leave_clients(self._leader, chance)
        await self._await_successor()

    async def fail_over(self, _: str, __: float) -> None:
        began = time.monotonic()
        self._servers[self._leader].kill()
        await self._await_successor()
        self.failover_seconds.append(time.monotonic() - began)

    async def fail_over_twice(self, node: str, chance: float) -> None:
        """The first leader is back, and has had little or no time to catch up."""
        await self.fail_over(node, chance)
        second = self._clients.leader()
        assert second is not None
        await self._servers[self._leader].revive()
        await asyncio.sleep(chance / 10)
        self._servers[second].kill()

    async def transfer(self, node: str, _: float) -> None:
        """When the target is the leader, it chooses its successor."""
        await self._transfer_to(None if node == self._leader else node)

    async def break_transfer(self, node: str, chance: float) -> None:
        """Kills the old or the new leader while the one hands over to the other."""
        successor = _others(self._leader, NODES)[0] if node == self._leader else node
        with self._servers[self._leader].log.open(errors="replace") as log:
            log.read()
            command = asyncio.create_task(self._cluster.transfer(successor))
            while not command.done() and "handing over" not in log.read():
                await asyncio.sleep(0.001)
        await asyncio.sleep(chance * _HANDOVER_SECONDS)
        self._servers[node].kill()
        with suppress(CommandError):
            await command

    async def back_up(self, node: str, chance: float) -> None:
        await back_up_and_restore(self._cluster, node, self._history, shares_archive=chance < 0.5)

    async def upgrade(self, host: str, _: float) -> None:
        if host not in self._cluster.not_upgraded:
            raise TrialError("the leader changed before its turn to be upgraded")
        self._servers[host].terminate()
        await self._servers[host].await_end()
        self._cluster.upgrade(host)

    async def upgrade_nameserver(self, _: str, chance: float) -> None:
        await self.upgrade(min(self._cluster.not_upgraded.intersection(NAMESERVERS)), chance)

    async def _transfer_to(self, node: str | None) -> None:
        await self._cluster.transfer(node)
        await self._await_successor()
        if node not in (None, self._clients.leader()):
            raise TrialError(f"a transfer to {node} made {self._clients.leader()} the leader")

    async def _await_send(self, node: str) -> None:
        events, seen = self._history.events, len(self._history.events)
        await self._cluster.expect(f"{node} to take a send", lambda: any(
            isinstance(event, Acknowledged) and event.node == node for event in events[seen:]))

    async def _await_successor(self) -> None:
        """Until all name servers route to a new leader, and it has taken a send."""
        old, events, seen = self._leader, self._history.events, len(self._history.events)

        def has_successor() -> bool:
            new = self._clients.leader()
            return new not in (old, None) and any(
                isinstance(event, Acknowledged) and event.node == new for event in events[seen:])

        await self._cluster.expect(f"a leader to take a send in place of {old}", has_successor)

    def _part(self, node: str, hosts: list[str]) -> None:
        self._cluster.network.drop(hosts, node)
        for host in hosts:
            self._cluster.network.drop([node], host)


@dataclass(frozen=True)
class Kind:
    strike: Callable[[Nemesis, str, float], Awaitable[None]]
    has_target: bool = True
    # With min_replicas = 2 a group survives the loss of one store, so no pair has two of these.
    destroys: bool = False
    # It waits for an election or a command, which another blow could rule out.
    is_alone: bool = False
    hold_seconds: tuple[float, ...] = _HOLD_SECONDS


KINDS = {
    "kill": Kind(Nemesis.kill),
    "terminate": Kind(Nemesis.terminate),
    "freeze": Kind(Nemesis.freeze),
    "wipe": Kind(Nemesis.wipe, destroys=True),
    "power-cut": Kind(Nemesis.cut_power, destroys=True),
    "isolate": Kind(Nemesis.isolate),
    "leave-only-clients": Kind(Nemesis.leave_clients),
    "part-from-peers": Kind(Nemesis.part_from_peers),
    "part-from-one-peer": Kind(Nemesis.part_from_one_peer),
    "part-from-etcd": Kind(Nemesis.part_from_etcd),
    "deafen": Kind(Nemesis.deafen),
    "mute": Kind(Nemesis.mute),
    "kill-etcd": Kind(Nemesis.kill_etcd, has_target=False),
    "freeze-etcd": Kind(Nemesis.freeze_etcd, has_target=False),
    "wipe-etcd": Kind(Nemesis.wipe_etcd, has_target=False, destroys=True),
    "rewind-etcd": Kind(Nemesis.rewind_etcd, has_target=False, destroys=True),
    "restore-etcd": Kind(Nemesis.restore_etcd, has_target=False, is_alone=True,
                         hold_seconds=(0.5, 6.0, 6.0)),
    "kill-nameserver": Kind(Nemesis.kill_nameserver, has_target=False),
    "depose": Kind(Nemesis.depose, has_target=False, is_alone=True, hold_seconds=(0, 1.0)),
    "failover": Kind(Nemesis.fail_over, has_target=False, is_alone=True, hold_seconds=(0.5,)),
    "two-failovers": Kind(Nemesis.fail_over_twice, has_target=False, is_alone=True),
    "transfer": Kind(Nemesis.transfer, is_alone=True, hold_seconds=(0, 0.5)),
    "broken-transfer": Kind(Nemesis.break_transfer),
    "backup": Kind(Nemesis.back_up, is_alone=True, hold_seconds=(0,)),
}

# No seed draws these.
_UPGRADE_KINDS = {
    "upgrade": Kind(Nemesis.upgrade),
    "upgrade-nameserver": Kind(Nemesis.upgrade_nameserver, has_target=False),
}


def plan(dice: random.Random, kinds: list[str]) -> Iterator[Fault]:
    """Every kind comes first in a fault once, before any does again."""

    def blow(kind: str, seconds: Sequence[float]) -> Blow:
        return Blow(kind, dice.choice((0, 0, 0, 0, 1, 2)), dice.random(), dice.choice(seconds))

    def can_pair(first: Kind, second: Kind) -> bool:
        return not (first.is_alone or second.is_alone or (first.destroys and second.destroys))

    while True:
        for kind in dice.sample(kinds, len(kinds)):
            partners = [other for other in kinds if can_pair(KINDS[kind], KINDS[other])]
            if partners and dice.random() < 0.4:
                blows = [blow(kind, _GAP_SECONDS), blow(dice.choice(partners), _HOLD_SECONDS)]
            else:
                blows = [blow(kind, KINDS[kind].hold_seconds)]
            yield Fault(blows, dice.sample(HOSTS, len(HOSTS)))
