"""Puts one broker under load with `keel bench`, and measures what that costs the broker."""

import itertools
import time
from dataclasses import replace

import procfs
import remoting
from brokers import Broker
from errors import BenchError
from options import Options
from turn import Run, Turn, run_generator, settle, take_turn, touch_page_cache

_LONGEST_RUN_SECONDS = 300
_BACKLOG = "keel-bench-backlog"
_ONE_IN_100 = "--sql=n = 107"
_DELAY_SECONDS = 3
_STEADY_RATE = 5_000  # The default of `keel bench latency`.


class Load:
    def __init__(self, options: Options, broker: Broker) -> None:
        self._options = options
        self._names = (f"keel-bench-{number}" for number in itertools.count())
        self.broker = broker

    def warm_up(self, seconds: int) -> None:
        """Alternates the kinds of work, so that a JIT compiler sees all before it settles."""
        end = time.monotonic() + seconds
        topic = "keel-bench-warm-up"
        while time.monotonic() < end:
            self._send(topic, 100_000, 2, "--numbered")
            self.drain(topic, 0.5)
            if self._options.wants("sql"):
                self.drain(topic, 0.5, _ONE_IN_100)
        settle(self.broker)

    def send_turn(self, *arguments: str) -> Turn:
        options = self._options
        touch_page_cache(options, options.messages)
        return take_turn(
            self.broker,
            lambda: self._send("keel-bench-send", options.messages, options.seconds, *arguments)
        )

    def latency_turn(self) -> Turn:
        touch_page_cache(self._options, int(_STEADY_RATE * self._options.seconds))
        return take_turn(self.broker, lambda: self._bench(
            "latency", f"--seconds={self._options.seconds}", f"--size={self._options.size}"))

    def pop_turn(self) -> Turn:
        # Once it has served a pop, Apache is never quiet again.
        self.broker = replace(self.broker, idles_busily=self.broker.is_apache)
        return take_turn(self.broker, lambda: self._bench(
            "pop", f"--topic={_BACKLOG}", f"--group={next(self._names)}",
            f"--seconds={self._options.seconds}",
        ))

    def timer_turn(self) -> Turn:
        """Sends for a fixed time, so that both brokers deliver during the same share of it.

        Its CPU time is that of sending and delivering, less what idling so long would take.
        """
        self.broker = replace(self.broker, idles_busily=self.broker.is_apache)
        topic = next(self._names)
        idle_share = procfs.idle_percent(self.broker.pid, 2) / 100
        began = sent = ended = time.monotonic()

        def send_and_await() -> Run:
            nonlocal sent, ended
            run = self._send(topic, 0, self._options.seconds, f"--delay={_DELAY_SECONDS}s")
            sent = time.monotonic()
            deadline = sent + _LONGEST_RUN_SECONDS
            while remoting.count_messages(self.broker.addresses["remoting"], topic) < run.messages:
                if time.monotonic() > deadline:
                    raise BenchError(f"{self.broker.name} has not delivered its timers")
                time.sleep(0.1)
            ended = time.monotonic()
            return run

        turn = take_turn(self.broker, send_and_await)
        return Turn(turn.runs, turn.cpu_seconds - idle_share * (ended - began),
                    late_seconds=max(0, ended - sent - _DELAY_SECONDS))

    def send(self, topic: str, count: int) -> Run:
        return self._send(topic, count, _LONGEST_RUN_SECONDS)

    def store(self, topic: str, missing: int, *arguments: str) -> None:
        # A busy broker refuses some sends, and both brokers must hold the same.
        for _ in range(10):
            missing -= self._send(topic, missing, _LONGEST_RUN_SECONDS, *arguments).messages
            if missing == 0:
                return
        raise BenchError(f"{self.broker.name} kept refusing {missing} messages")

    def fill_backlog(self) -> None:
        self.store(_BACKLOG, self._options.backlog, "--numbered")
        settle(self.broker)

    def drain_turn(self) -> Turn:
        return self._read_backlog(self._options.backlog, 0)

    def sql_turn(self) -> Turn:
        # Sends that were refused and repeated can change the share a little.
        return self._read_backlog(self._options.backlog // 100, 0.05, _ONE_IN_100)

    def drain(self, topic: str, seconds: float, *arguments: str) -> Run:
        return self._bench("drain", f"--topic={topic}", f"--seconds={seconds}", *arguments)

    def probe(self, seconds: float) -> Run:
        """Sends one message at a time, so that any stall shows as a latency."""
        return self._send("keel-bench-probe", 0, seconds, "--connections=1", "--in-flight=1")

    def flood(self, seconds: float) -> Run:
        return self._send("keel-bench-probe", 0, seconds)

    def _read_backlog(self, expected: int, tolerance: float, *arguments: str) -> Turn:
        """Several times, since once is too short for CPU time in 10 ms ticks."""
        before = procfs.cpu_seconds(self.broker.pid)
        runs = [self.drain(_BACKLOG, _LONGEST_RUN_SECONDS, *arguments) for _ in range(4)]
        cpu_seconds = procfs.cpu_seconds(self.broker.pid) - before
        for run in runs:
            if abs(run.messages - expected) > expected * tolerance:
                raise BenchError(f"{self.broker.name} gave {run.messages} of {expected} messages")
        settle(self.broker)
        return Turn(runs, cpu_seconds)

    def _send(self, topic: str, count: int, seconds: float, *arguments: str) -> Run:
        options = self._options
        flags = {"--size": str(options.size), "--connections": str(options.connections),
                 "--in-flight": str(options.in_flight)}
        given = {argument.partition("=")[0] for argument in arguments}
        return self._bench(
            "send", f"--topic={topic}", f"--count={count}", f"--seconds={seconds}", *arguments,
            *(f"{flag}={value}" for flag, value in flags.items() if flag not in given),
        )

    def _bench(self, *arguments: str) -> Run:
        command = [str(self._options.keel), "bench", *arguments]
        command += ["-n", self.broker.addresses["nameserver"], "--json"]
        return run_generator(command, self.broker)
