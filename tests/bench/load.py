"""Puts one broker under load with `keel bench`, and measures what that costs the broker."""

import time

import procfs
from brokers import Broker
from errors import BenchError
from options import Options
from turn import Run, Turn, run_generator, settle

_LONGEST_RUN_SECONDS = 120


class Load:
    def __init__(self, options: Options, broker: Broker) -> None:
        self._options = options
        self.broker = broker

    def warm_up(self, seconds: int) -> None:
        """Alternates sends and pulls, so that a JIT compiler sees both before it settles."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self._send("keel-bench-warm-up", count=100_000, seconds=2)
            self._drain("keel-bench-warm-up", seconds=0.5)
        settle(self.broker)

    def send_turn(self) -> Turn:
        before = sum(map(procfs.cpu_seconds, self.broker.pids))
        run = self._send("keel-bench-send", self._options.messages, self._options.seconds)
        return Turn([run], settle(self.broker) - before)

    def fill_backlog(self) -> None:
        missing = self._options.backlog
        # A busy broker refuses some sends, and both brokers must hold the same backlog.
        for _ in range(10):
            missing -= self._send("keel-bench-backlog", missing, _LONGEST_RUN_SECONDS).messages
            if missing == 0:
                settle(self.broker)
                return
        raise BenchError(f"{self.broker.name} kept refusing {missing} messages of the backlog")

    def drain_turn(self) -> Turn:
        """Reads the backlog several times, since once is too short for CPU time in 10 ms ticks."""
        before = procfs.cpu_seconds(self.broker.pid)
        runs = [self._drain("keel-bench-backlog", _LONGEST_RUN_SECONDS) for _ in range(4)]
        cpu_seconds = procfs.cpu_seconds(self.broker.pid) - before
        for run in runs:
            if run.messages != self._options.backlog:
                raise BenchError(
                    f"{self.broker.name} gave {run.messages} messages "
                    f"of a backlog of {self._options.backlog}"
                )
        settle(self.broker)
        return Turn(runs, cpu_seconds)

    def _send(self, topic: str, count: int, seconds: float) -> Run:
        options = self._options
        return self._bench(
            "send", f"--topic={topic}", f"--count={count}", f"--seconds={seconds}",
            f"--size={options.size}", f"--connections={options.connections}",
            f"--in-flight={options.in_flight}",
        )

    def _drain(self, topic: str, seconds: float) -> Run:
        return self._bench("drain", f"--topic={topic}", f"--seconds={seconds}")

    def _bench(self, *arguments: str) -> Run:
        command = [str(self._options.keel), "bench", *arguments]
        command += ["-n", self.broker.addresses["nameserver"], "--json"]
        return run_generator(command, self.broker)
