"""Clients that recall, decide, lock and change topics, and record what is acknowledged.

Each change comes a while after the step that it depends on, and goes to whichever node takes it.
So a leader that is cut off is asked to change what its successor holds too.
"""

import asyncio
import itertools
import random
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from .clients import body_of, links_to_nodes
from .history import Decided, History, Locked, Recalled, Sent, TopicChanged, TopicChanging
from .remoting import PRODUCER_GROUP, QUEUES, CallError, Link, Receipt

RECALLABLE_SECONDS = 3

_PAUSE_SECONDS = 0.2
_STEP_GAP_SECONDS = 1
_TIMEOUT_SECONDS = 10
# A rival asks after a failover would have ended, and never near the end of the lock's 60 s.
_RIVAL_GAP_SECONDS = 8
_RIVAL_DEADLINE_SECONDS = 40

# One request, given a node and a link to it. If it raises CallError, it is tried again.
_Step = Callable[[str, Link], Awaitable[None]]


class _Planned(NamedTuple):
    due: float
    step: _Step


class Changes:
    def __init__(self, history: History, tasks: asyncio.TaskGroup, nodes: Sequence[str],
                 leader: Callable[[], str | None]) -> None:
        self._history = history
        self._tasks = tasks
        self._running: set[asyncio.Task[None]] = set()
        self._numbers = itertools.count()
        self._second_steps: deque[_Planned] = deque()
        # These try to undo what was acknowledged, and must be refused.
        self._challenges: deque[_Planned] = deque()

        for begin in (self._send_delayed, self._send_half, self._lock, self._create_topic):
            self._spawn(self._keep_beginning(begin, leader))
        for node in nodes:
            for planned in (self._second_steps, self._challenges):
                self._spawn(self._keep_taking(node, planned))

    def has_made_each_kind(self) -> bool:
        kinds = {type(event) for event in self._history.events}
        return {Recalled, Decided, Locked, TopicChanged} <= kinds

    def stop(self) -> None:
        for task in self._running:
            task.cancel()

    async def finish(self, leader: str) -> None:
        """Stops, and makes the challenges that are left."""
        self.stop()
        await asyncio.gather(*self._running, return_exceptions=True)
        link = Link(leader, _TIMEOUT_SECONDS)
        for _, step in self._challenges:
            with suppress(CallError):
                await step(leader, link)

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = self._tasks.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    async def _keep_beginning(self, begin: _Step, leader: Callable[[], str | None]) -> None:
        links = links_to_nodes(_TIMEOUT_SECONDS)
        while True:
            if node := leader():
                with suppress(CallError):
                    await begin(node, links[node])
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _keep_taking(self, node: str, planned: deque[_Planned]) -> None:
        link = Link(node, _TIMEOUT_SECONDS)
        while True:
            if planned and planned[0].due <= time.monotonic():
                taken = planned.popleft()
                try:
                    await taken.step(node, link)
                    continue
                except CallError:
                    planned.appendleft(taken)
            await asyncio.sleep(_PAUSE_SECONDS)

    def _then(self, step: _Step) -> None:
        self._second_steps.append(_Planned(time.monotonic() + _STEP_GAP_SECONDS, step))

    def _challenge(self, step: _Step) -> None:
        self._challenges.append(_Planned(time.monotonic() + _RIVAL_GAP_SECONDS, step))

    async def _send(self, node: str, link: Link, value: str, properties: dict[str, str]) -> Receipt:
        self._history.record(Sent(node, value, is_delayed="TIMER_DELAY_SEC" in properties))
        return await link.send(QUEUES[0], body_of(value), properties)

    async def _send_delayed(self, node: str, link: Link) -> None:
        value = f"recallable-{next(self._numbers)}"
        sent = await self._send(node, link, value, {"TIMER_DELAY_SEC": str(RECALLABLE_SECONDS)})
        self._then(partial(self._recall, value, sent))

    async def _recall(self, value: str, sent: Receipt, node: str, link: Link) -> None:
        if await link.recall(sent):
            self._history.record(Recalled(node, value))

    async def _send_half(self, node: str, link: Link) -> None:
        value = f"half-{next(self._numbers)}"
        half = await self._send(node, link, value, {"TRAN_MSG": "true", "PGROUP": PRODUCER_GROUP})
        self._then(partial(self._decide, value, half, random.random() < 0.5))

    async def _decide(self, value: str, half: Receipt, commits: bool, node: str,
                      link: Link) -> None:
        if not await link.decide(half, commits):
            return
        self._history.record(Decided(node, value, commits))
        if not commits:
            self._challenge(partial(self._decide, value, half, True))

    async def _lock(self, node: str, link: Link) -> None:
        group = f"orderly-{next(self._numbers)}"
        deadline = time.monotonic() + _RIVAL_DEADLINE_SECONDS
        if await link.lock(group, "holder"):
            self._history.record(Locked(node, group, "holder"))
            self._challenge(partial(self._lock_as_rival, group, deadline))

    async def _lock_as_rival(self, group: str, deadline: float, node: str, link: Link) -> None:
        if time.monotonic() < deadline and await link.lock(group, "rival"):
            self._history.record(Locked(node, group, "rival"))

    async def _create_topic(self, node: str, link: Link) -> None:
        topic = f"changed-{next(self._numbers)}"
        await self._set_queues(topic, 1, node, link)
        self._then(partial(self._set_queues, topic, random.choice([0, 2])))

    async def _set_queues(self, topic: str, queues: int, node: str, link: Link) -> None:
        self._history.record(TopicChanging(topic, queues))
        await link.set_queues(topic, queues)
        self._history.record(TopicChanged(node, topic, queues))


async def read_topics(node: str) -> dict[str, int]:
    """Raises CallError."""
    return await Link(node, _TIMEOUT_SECONDS).topics()
