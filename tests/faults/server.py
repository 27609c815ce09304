"""One server process, which faults stop and healing starts again."""

import asyncio
import os
import shutil
import signal
import subprocess
from pathlib import Path

from . import network
from .errors import TrialError

# The longest drain_time here is 35 s.
_STOP_TIMEOUT_SECONDS = 60


class Server:
    def __init__(self, name: str, command: list[str], folder: Path, host: str = "") -> None:
        """It runs in `folder`, where its log is NAME.log and its data is to be in NAME/.

        By default it runs on the host of that name.
        """
        self.name = name
        self.command = command
        self.data = folder / name
        self.log = folder / f"{name}.log"
        self._host = host or name
        self._process: subprocess.Popen[bytes] | None = None
        self._is_stopping = False

    def kill(self) -> None:
        self.check()
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def terminate(self) -> None:
        self._signal(signal.SIGTERM)
        self._is_stopping = True

    def freeze(self) -> None:
        self._signal(signal.SIGSTOP)

    def wipe(self) -> None:
        self.kill()
        shutil.rmtree(self.data)

    def copy_data(self, copy: Path) -> None:
        """It is frozen meanwhile, so the copy is what a crash would leave."""
        self.freeze()
        network.run(["cp", "-r", "--sparse=always", "-T", str(self.data), str(copy)])
        self._signal(signal.SIGCONT)

    def restore_data(self, copy: Path) -> None:
        self.wipe()
        network.run(["cp", "-r", "--sparse=always", "-T", str(copy), str(self.data)])

    async def await_end(self) -> None:
        """Waits only if it has been terminated."""
        if self._process and self._is_stopping:
            try:
                await asyncio.to_thread(self._process.wait, _STOP_TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                raise TrialError(f"{self.name} still runs long after SIGTERM") from None
            self.check()
            self._process = None

    async def revive(self) -> None:
        """Has it run, whatever was done to it. Does not wait until it answers."""
        self._signal(signal.SIGCONT)
        await self.await_end()
        if not self._process:
            self._is_stopping = False
            with self.log.open("a") as log:
                # Without the caller's environment, where NAMESRV_ADDR or ETCD_* would be obeyed.
                self._process = subprocess.Popen(
                    [*network.on(self._host), *self.command], cwd=self.log.parent,
                    env={"PATH": os.environ["PATH"]}, stdin=subprocess.DEVNULL, stdout=log,
                    stderr=log)

    def check(self) -> None:
        """Raises if it has ended unasked, or badly."""
        status = self._process.poll() if self._process else None
        if status is not None and not (self._is_stopping and status == 0):
            last_words = self.log.read_text(errors="replace").splitlines()[-1:]
            raise TrialError(f"{self.name} exited with status {status}: {''.join(last_words)}")

    def _signal(self, number: signal.Signals) -> None:
        self.check()
        if self._process:
            self._process.send_signal(number)
