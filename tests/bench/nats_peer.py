"""NATS JetStream as a second peer for sends, driven by its own client."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import go_programs
from brokers import Broker, serving
from options import Options
from turn import Turn, run_generator, take_turn, touch_page_cache


@contextmanager
def server(options: Options, folder: Path) -> Iterator[Broker]:
    folder.mkdir(parents=True)
    command = [go_programs.built("nats"), f"--serve={folder}", f"--sync={options.flush == 'sync'}"]
    with serving(command, folder / "log") as (pid, ready):
        yield Broker(f"NATS {ready['version']}", pid, ready)


class NatsLoad:
    def __init__(self, options: Options, broker: Broker) -> None:
        self._options = options
        self.broker = broker

    def send_turn(self, *arguments: str) -> Turn:
        options = self._options
        command = [go_programs.built("nats"), f"--send={self.broker.addresses['nats']}",
                   f"--count={options.messages}", f"--seconds={options.seconds}",
                   f"--size={options.size}", f"--connections={options.connections}",
                   f"--in-flight={options.in_flight}", *arguments]
        touch_page_cache(options, options.messages)
        return take_turn(self.broker, lambda: run_generator(command, self.broker))
