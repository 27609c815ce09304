"""Keeps sending while a test takes a master away, and checks what was acknowledged."""

import itertools
import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from .clients import Clients
from .support import CommandError, eventually

# A send may be under way when the master goes, so one more would not show that sends resume.
_SENDS = 10


def master_host(status: str, broker_group: str) -> str:
    """Finds the master in the output of `keel cluster status --json`."""
    [address] = [replica["address"] for replica in json.loads(status)
                 if replica["broker"] == broker_group and replica["role"] == "master"]
    return str(address.rpartition(":")[0])


@contextmanager
def sending_throughout(clients: Clients, topic: str) -> Iterator[None]:
    """Sends must succeed before and after the block, and none that succeeded may be lost."""
    acknowledged: set[str] = set()
    prefix, done = uuid.uuid4().hex, Event()

    def send() -> None:
        for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            with suppress(CommandError):
                clients.send(topic, f"{prefix}-{number}")
                acknowledged.add(f"{prefix}-{number}")

    def wait_for_more() -> None:
        wanted = len(acknowledged) + _SENDS

        def count() -> None:
            assert len(acknowledged) >= wanted, f"sends stopped after {len(acknowledged)}"
        eventually(count)

    sender = Thread(target=send)
    sender.start()
    try:
        wait_for_more()
        yield
        wait_for_more()
    finally:
        done.set()
        sender.join()
    clients.expect_stored(topic, acknowledged)
