"""Puts one broker under gRPC load, and measures what that costs the broker."""

import time
from collections.abc import Callable

import grpc_generator
from brokers import Broker
from errors import BenchError
from options import Options
from turn import Run, Turn, run_generator, settle, take_turn, touch_page_cache

_TOPIC = "keel-bench-grpc"
_LONGEST_FILL_SECONDS = 60
_WARM_UP_MESSAGES = 20_000


class GrpcLoad:
    """All on one topic, so that the turns of sends leave the backlog for the turns of receives."""

    def __init__(self, options: Options, broker: Broker, lite_topics: int = 0) -> None:
        self._options = options
        self._lite_topics = lite_topics
        self.broker = broker
        self._unread = 0
        # Left unread, so that no receive runs dry and adds a long poll to the time taken.
        self._reserve = 4 * options.connections * max(options.in_flight, 32)
        if not broker.is_empty_handler:
            grpc_generator.prepare(broker, [_TOPIC], is_lite=lite_topics > 0)

    def warm_up(self, seconds: int) -> None:
        """Alternates sends and receives, so that a JIT compiler sees both before it settles."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self._send(_WARM_UP_MESSAGES, seconds=2)
            if self._unread > self._reserve:
                self._receive(self._unread - self._reserve, seconds=2)
        settle(self.broker)

    def send_turn(self) -> Turn:
        touch_page_cache(self._options, self._options.grpc_messages)
        return self._turn(self._send)

    def receive_turn(self) -> Turn:
        self._fill_backlog(self._options.grpc_messages + self._reserve)
        return self._turn(self._receive)

    def _turn(self, load: Callable[[int, float], Run]) -> Turn:
        options = self._options
        return take_turn(self.broker, lambda: load(options.grpc_messages, options.grpc_seconds))

    def _fill_backlog(self, wanted: int) -> None:
        # A busy broker refuses some sends.
        for _ in range(10):
            if self._unread >= wanted:
                return
            self._send(wanted - self._unread, _LONGEST_FILL_SECONDS)
            settle(self.broker)
        raise BenchError(f"{self.broker.name} kept refusing the messages of the backlog")

    def _send(self, count: int, seconds: float) -> Run:
        run = self._generate("send", count, seconds)
        self._unread += run.messages
        return run

    def _receive(self, count: int, seconds: float) -> Run:
        run = self._generate("receive", count, seconds)
        self._unread -= run.messages + run.refused  # A refused ack leaves its message invisible.
        return run

    def _generate(self, mode: str, count: int, seconds: float) -> Run:
        command = grpc_generator.command(self._options, self.broker, mode, [_TOPIC], count, seconds,
                                         f"-lite-topics={self._lite_topics}")
        return run_generator(command, self.broker)
