"""One server process, which faults stop and healing starts again."""

import asyncio
import os
import shutil
import signal
import subprocess
from pathlib import Path

from . import network
from .errors import TrialError

_STOP_TIMEOUT_SECONDS = 30


class Server:
    def __init__(self, host: str, command: list[str], folder: Path) -> None:
        """It runs in `folder`, where its log is HOST.log and its data is to be in HOST/."""
        self.host = host
        self.data = folder / host
        self._command = [*network.on(host), *command]
        self._log = folder / f"{host}.log"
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

    async def revive(self) -> None:
        """Has it run, whatever was done to it. Does not wait until it answers."""
        self._signal(signal.SIGCONT)
        if self._process and self._is_stopping:
            try:
                await asyncio.to_thread(self._process.wait, _STOP_TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                raise TrialError(f"{self.host} still runs long after SIGTERM") from None
            self.check()
            self._process = None
        if not self._process:
            self._is_stopping = False
            with self._log.open("a") as log:
                # Without the caller's environment, where NAMESRV_ADDR or ETCD_* would be obeyed.
                self._process = subprocess.Popen(
                    self._command, cwd=self._log.parent, env={"PATH": os.environ["PATH"]},
                    stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def check(self) -> None:
        """Raises if it has ended unasked, or badly."""
        status = self._process.poll() if self._process else None
        if status is not None and not (self._is_stopping and status == 0):
            last_words = self._log.read_text(errors="replace").splitlines()[-1:]
            raise TrialError(f"{self.host} exited with status {status}: {''.join(last_words)}")

    def _signal(self, number: signal.Signals) -> None:
        self.check()
        if self._process:
            self._process.send_signal(number)
