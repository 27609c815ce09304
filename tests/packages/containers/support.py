"""The folders of a run, and the ways to run a command and to wait."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

Json = dict[str, Any]
T = TypeVar("T")

CHECKOUT = Path(__file__).resolve().parents[3]
PACKAGES = Path(os.environ["KEEL_TEST_PACKAGES"])
WORK = Path(os.environ["KEEL_TEST_WORK"])

# Only a failing test waits this long.
PATIENCE_S = 90


class CommandError(AssertionError):
    """A command exited with an error. The message has its output."""


def run(*command: str | Path, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
    """Returns the output. The user's own settings for Keel, Helm and proxies are left out."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(WORK), **(env or {})}
    done = subprocess.run(command, input=stdin, env=environment, capture_output=True, text=True,
                          timeout=PATIENCE_S)
    if done.returncode != 0:
        raise CommandError(f"{' '.join(map(str, command))} exited with {done.returncode}:\n"
                           f"{done.stdout}{done.stderr}")
    return done.stdout


def eventually(attempt: Callable[[], T]) -> T:
    """Repeats the attempt until it raises no AssertionError or OSError."""
    deadline = time.monotonic() + PATIENCE_S
    while True:
        try:
            return attempt()
        except (AssertionError, OSError):
            if time.monotonic() > deadline:
                raise
        time.sleep(0.1)


def new_folder(name: str) -> Path:
    folder = Path(tempfile.mkdtemp(prefix=f"{name}.", dir=WORK))
    folder.chmod(0o755)
    return folder


def package(pattern: str) -> Path:
    found = list(PACKAGES.glob(pattern))
    if len(found) != 1:
        raise FileNotFoundError(f"{PACKAGES} must have one {pattern}, but has {len(found)}")
    return found[0]
