"""Starts a Keel broker for a test, and controls its clock and its faults."""

import os
import subprocess
import tempfile
from datetime import timedelta
from pathlib import Path
from typing import IO, Union
from weakref import WeakSet

__all__ = ["PROGRAM", "KeelBroker", "KeelError"]

PROGRAM = Path(__file__).parent / "installation/bin/keel"

# A broker stops when its input ends, so a forked child must not keep that input open.
_inputs: WeakSet[IO[str]] = WeakSet()


def _close_inputs() -> None:
    for pipe in _inputs:
        pipe.close()


os.register_at_fork(after_in_child=_close_inputs)


class KeelError(Exception):
    """The broker did not start, or refused a command. The text gives its reason."""


def _to_argument(value: Union[timedelta, int, str]) -> str:
    if isinstance(value, timedelta):
        return f"{value // timedelta(milliseconds=1)}ms"
    return str(value)


class KeelBroker:
    """A broker in memory and on free ports. It stops on `close`, or when this process ends.

    Each setting is written as for `keel serve --set`, as in "topics.orders.queues=1".
    """

    nameserver: str
    """The host:port that Remoting clients are given."""
    grpc: str
    """The host:port that gRPC clients are given."""

    def __init__(self, *settings: str) -> None:
        # Appending keeps the broker's writes at the end while `log` reads from the start.
        self._log = tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace")
        self._process = subprocess.Popen(
            [PROGRAM, "serve", "--for-tests", *(f"--set={setting}" for setting in settings)],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log, text=True)
        assert self._process.stdin is not None and self._process.stdout is not None
        _inputs.add(self._process.stdin)
        ready = self._process.stdout.readline().split()
        if not ready:
            reason = self.log()
            self.close()
            raise KeelError(f"the broker did not start:\n{reason}")
        addresses = dict(word.split("=") for word in ready[1:])
        self.nameserver = addresses["nameserver"]
        self.grpc = addresses["grpc"]

    def __enter__(self) -> "KeelBroker":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        # A child that C code has forked may hold the broker's input open, so a signal is needed.
        with self._log, self._process:
            self._process.terminate()

    def log(self) -> str:
        """Returns all that the broker has logged."""
        self._log.seek(0)
        return self._log.read()

    def run(self, *arguments: str, input: str = "") -> str:
        """Runs a `keel` command against this broker, and returns its output."""
        finished = subprocess.run([PROGRAM, *arguments, "-n", self.nameserver], input=input,
                                  capture_output=True, encoding="utf-8", errors="replace")
        if finished.returncode != 0:
            raise KeelError(finished.stderr.strip() or finished.stdout)
        return finished.stdout

    def advance_clock(self, time: Union[timedelta, str]) -> None:
        """Brings every timer, retry, lease and transaction check nearer, as by "2h"."""
        self.run("clock", "advance", _to_argument(time))

    def advance_until_idle(self) -> None:
        """Advances the clock until no timer, retry or lease is left."""
        self.run("clock", "advance", "--until-idle")

    def inject(self, **faults: Union[timedelta, int, str]) -> None:
        """Replaces the faults with these options of `keel fault set`, as in `full_disk=100`."""
        self.run("fault", "set", *(f"--{name.replace('_', '-')}={_to_argument(value)}"
                                   for name, value in faults.items()))

    def clear_faults(self) -> None:
        self.run("fault", "clear")

    def reset(self) -> None:
        """Deletes every message, topic and consumer group."""
        self.run("reset")
