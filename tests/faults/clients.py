"""Producers and consumers, which record all that they are told."""

import asyncio
import itertools
import random
import time
import zlib
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from functools import partial

from .history import Acknowledged, Delivered, Failed, History, Log, Sent, Slot
from .network import NAMESERVERS, NODES
from .remoting import PULL_SIZE, QUEUES, CallError, Link

AUDITOR = "auditor"
DELAY_SECONDS = 1

_SEND_PAUSE_SECONDS = 0.03
_PAUSE_SECONDS = 0.1  # Between pulls, between route queries, and between delayed sends.
# Outlasts a fault, so that what a leader says on waking is heard.
_SEND_TIMEOUT_SECONDS = 10
_READ_TIMEOUT_SECONDS = 1.5
_HOLD_MS = 500

_Choice = Callable[[], str | None]


def consumers_of(nodes: Sequence[str]) -> list[str]:
    """Those named after a node never leave it, so deposed leaders and followers get pulls too."""
    return [*(f"via-{host}" for host in NAMESERVERS), *(f"at-{node}" for node in nodes), "roaming"]


def body_of(value: str) -> bytes:
    """Up to about 2 KiB, all of which follows from the value."""
    return f"{value} ".encode() * (1 + zlib.crc32(value.encode()) % 128)


def _value(body: bytes) -> str:
    value = body.partition(b" ")[0].decode(errors="replace")
    return value if body == body_of(value) else f"a damaged {value!r}"


def links_to_nodes(timeout_seconds: float) -> dict[str, Link]:
    return {node: Link(node, timeout_seconds) for node in NODES}


class Clients:
    def __init__(self, history: History, tasks: asyncio.TaskGroup, nodes: Sequence[str]) -> None:
        self._history = history
        self._tasks = tasks
        self._running: set[asyncio.Task[None]] = set()
        self._numbers = itertools.count()
        self._leaders: dict[str, str | None] = dict.fromkeys(NAMESERVERS)

        routed = [partial(self._leaders.get, host) for host in NAMESERVERS]
        choices: list[_Choice] = [*routed, *(partial(str, node) for node in nodes)]
        for host in NAMESERVERS:
            self._spawn(self._watch_route(host))
        for choose in choices:
            self._spawn(self._produce(choose, _SEND_PAUSE_SECONDS, is_delayed=False))
        self._spawn(self._produce(routed[0], _PAUSE_SECONDS, is_delayed=True))
        choices.append(lambda: nodes[int(time.monotonic() * 2) % len(nodes)])
        for consumer, choose in zip(consumers_of(nodes), choices, strict=True):
            for queue in QUEUES:
                self._spawn(self._consume(consumer, choose, queue))

    def leader(self) -> str | None:
        """The node that all name servers route sends to."""
        leaders = set(self._leaders.values())
        return leaders.pop() if len(leaders) == 1 else None

    def stop(self) -> None:
        for task in self._running:
            task.cancel()

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = self._tasks.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    async def _watch_route(self, nameserver: str) -> None:
        link = Link(nameserver, _READ_TIMEOUT_SECONDS)
        while True:
            try:
                self._leaders[nameserver] = (await link.route()).get(0)
            except CallError:
                self._leaders[nameserver] = None
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _produce(self, choose: _Choice, pause_seconds: float, is_delayed: bool) -> None:
        """Does not wait for answers, so a leader that is cut off grows a tail of its own."""
        links = links_to_nodes(_SEND_TIMEOUT_SECONDS)
        while True:
            if node := choose():
                self._spawn(self._send(node, links[node], random.choice(QUEUES), is_delayed))
            await asyncio.sleep(pause_seconds)

    async def _send(self, node: str, link: Link, queue: int, is_delayed: bool) -> None:
        value = f"message-{next(self._numbers)}"
        properties = {"KEYS": value}
        if is_delayed:
            properties["TIMER_DELAY_SEC"] = str(DELAY_SECONDS)
        self._history.record(Sent(node, value, is_delayed))
        try:
            receipt = await link.send(queue, body_of(value), properties)
            slot = None if is_delayed else Slot(queue, receipt.offset)
            self._history.record(Acknowledged(receipt.node, value, slot))
        except CallError as error:
            self._history.record(Failed(node, value, str(error)))

    async def _consume(self, consumer: str, choose: _Choice, queue: int) -> None:
        links = links_to_nodes(_READ_TIMEOUT_SECONDS)
        offset = 0
        while True:
            is_behind = False
            if node := choose():
                with suppress(CallError):
                    pulled = await links[node].pull(consumer, queue, offset, _HOLD_MS)
                    for at, body in pulled.bodies.items():
                        slot = Slot(queue, at)
                        self._history.record(Delivered(node, _value(body), slot, consumer))
                    offset, is_behind = pulled.next_offset, len(pulled.bodies) == PULL_SIZE
            await asyncio.sleep(0 if is_behind else _PAUSE_SECONDS)


async def read_log(node: str) -> Log:
    """All that the node serves. Raises CallError."""
    link = Link(node, _SEND_TIMEOUT_SECONDS)
    log: Log = {}
    for queue in QUEUES:
        offset = 0
        while (pulled := await link.pull(AUDITOR, queue, offset, hold_ms=0)).next_offset > offset:
            log |= {Slot(queue, at): _value(body) for at, body in pulled.bodies.items()}
            offset = pulled.next_offset
    return log
