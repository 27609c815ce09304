"""What the machine itself allows: servers that do only what is unavoidable, and the disk's rate."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from brokers import Broker, serving
from options import REPOSITORY, Options
from turn import touch_page_cache

MINIMAL_SERVER = "minimal server"
EMPTY_HANDLER = "empty handler"
_PROGRAMS = REPOSITORY / "build/release/tests/bin"


@contextmanager
def minimal_server(options: Options, folder: Path) -> Iterator[Broker]:
    folder.mkdir(parents=True)
    command = [str(_PROGRAMS / "minimal_server"), str(folder / "data"), options.flush]
    with serving(command, folder / "log") as (pid, ready):
        yield Broker(MINIMAL_SERVER, pid, ready)


@contextmanager
def empty_grpc_handler(options: Options, log: Path) -> Iterator[Broker]:
    with serving([str(_PROGRAMS / "empty_grpc"), str(options.size)], log) as (pid, ready):
        yield Broker(EMPTY_HANDLER, pid, ready, is_empty_handler=True)


def disk_messages_per_second(options: Options) -> float:
    """Of one long write, with one sync at its end."""
    batch = os.urandom(1_000 * options.stored_size)
    batches = max(1, options.messages // 1_000)
    touch_page_cache(options, options.messages)
    with tempfile.TemporaryFile(dir=options.dir, buffering=0) as file:
        began = time.perf_counter()
        for _ in range(batches):
            file.write(batch)
        os.fdatasync(file)
        return batches * 1_000 / (time.perf_counter() - began)
