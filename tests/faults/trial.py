"""One seed's run, as the first process of a private namespace.

It reads an Order from standard input and writes an Outcome to standard output, both pickled.
"""

import asyncio
import pickle
import sys
import time
from contextlib import suppress

from .changes import RECALLABLE_SECONDS, Changes, read_topics
from .checker import Recovery, Violation, check
from .clients import AUDITOR, DELAY_SECONDS, Clients, consumers_of, read_log
from .cluster import PATIENCE_SECONDS, Cluster
from .errors import TrialError
from .history import (Acknowledged, Decided, Delivered, Healed, History, Locked, Recalled,
                      TopicChanged)
from .nemesis import Nemesis
from .network import HOSTS, NODES
from .order import Order, Outcome
from .remoting import CallError


class _Trial:
    def __init__(self, order: Order, history: History, tasks: asyncio.TaskGroup) -> None:
        self._order = order
        self._history = history
        self._nodes = order.setup.nodes
        self._cluster = Cluster(order.folder, order.setup, [*history.consumers, AUDITOR])
        self._clients = Clients(history, tasks, self._nodes)
        self._changes = Changes(history, tasks, self._nodes, self._clients.leader)
        self._nemesis = Nemesis(self._cluster, self._clients, history)

    async def run(self, outcome: Outcome) -> None:
        try:
            await self._suffer(outcome)
            await self._read_final_logs()
        except TrialError as error:
            outcome.violations.append(Violation("failed", str(error)))
        self._clients.stop()
        self._changes.stop()
        outcome.archived_objects = self._cluster.count_archived_objects()
        outcome.failover_seconds = self._nemesis.failover_seconds

    async def _suffer(self, outcome: Outcome) -> None:
        """Ends early if the cluster does not recover, which the checker then reports."""
        if not await self._recovers(list(reversed(HOSTS))):
            return
        await self._cluster.expect("each kind of change to succeed",
                                   self._changes.has_made_each_kind)
        if not self._order.setup.old_keel:
            await self._cluster.expect("a follower to forward a send",
                                       self._history.count_forwarded)
        if self._order.setup.has_archive:
            await self._cluster.expect("an object to be archived",
                                       self._cluster.count_archived_objects)
        if self._order.setup.has_failover:
            self._nemesis.keep_early_copy_of_etcd()
        for number, fault in enumerate(self._order.faults, start=1):
            done = await self._nemesis.inflict(fault)
            outcome.faults += 1
            began = time.monotonic()
            if not await self._recovers(fault.healing_order):
                return
            print(f"seed {self._order.seed}, fault {number}: {done}; "
                  f"whole {time.monotonic() - began:.1f} s after healing", file=sys.stderr)

    async def _recovers(self, healing_order: list[str]) -> bool:
        """Each replica has a consumer, so when all have moved on, it is safe to lose a store."""
        await self._cluster.heal(healing_order)
        # A leader carries on for a while after etcd has lost its data, which is no recovery.
        await self._cluster.expect_in_sync(len(self._nodes))
        self._history.record(Healed())
        events, seen = self._history.events, len(self._history.events)
        recovery = Recovery(self._history.consumers)

        def has_recovered() -> bool:
            nonlocal seen
            for event in events[seen:]:
                recovery.see(event)
            seen = len(events)
            return not recovery.missing()

        if not await self._cluster.reaches(has_recovered):
            return False
        await self._cluster.expect_in_sync(len(self._nodes))  # The first may predate an election.
        await self._cluster.expect_healthy()
        await self._cluster.expect("the name servers to agree on a leader", self._clients.leader)
        return True

    async def _read_final_logs(self) -> None:
        """Followers lag and timers are pending, so it reads until the logs agree and stay so."""
        await self._changes.finish(self._clients.leader() or NODES[0])
        self._clients.stop()
        await asyncio.sleep(RECALLABLE_SECONDS - DELAY_SECONDS)
        logs = self._history.final_logs
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            before = dict(logs)
            await asyncio.sleep(DELAY_SECONDS + 1)
            self._cluster.check()
            for node in self._nodes:
                with suppress(CallError):
                    self._history.final_topics[node] = await read_topics(node)
                    logs[node] = await read_log(node)
            unread = [node for node in self._nodes if node not in logs]
            if not unread and all(log == before.get(NODES[0]) for log in logs.values()):
                return
            if time.monotonic() > deadline:
                raise TrialError(f"{', '.join(unread)} served no log" if unread
                                 else "the replicas did not settle on one log")


async def _run(order: Order) -> Outcome:
    history, outcome = History(consumers_of(order.setup.nodes)), Outcome()
    async with asyncio.TaskGroup() as tasks:
        await _Trial(order, history, tasks).run(outcome)
    outcome.violations += check(history)
    outcome.acknowledged = sum(isinstance(event, Acknowledged) for event in history.events)
    outcome.forwarded = history.count_forwarded()
    outcome.backups = len(history.backups)
    outcome.changes = sum(isinstance(event, Recalled | Decided | Locked | TopicChanged)
                          for event in history.events)
    outcome.delivered = sum(isinstance(event, Delivered) for event in history.events)
    if outcome.violations:
        history.save(order.folder)
    return outcome


if __name__ == "__main__":
    pickle.dump(asyncio.run(_run(pickle.load(sys.stdin.buffer))), sys.stdout.buffer)
