#!/usr/bin/env python3
"""Runs the commands of a page with the `keel` on the path, and compares their output with the page.

usage: check_tutorial.py PAGE

In a `console` block, a line that starts with "$ " is a command, and the lines after it are its
output. A command in a block after the comment <!-- keeps running --> has a terminal of its own.
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

# Only a failing check waits this long.
PATIENCE_S = 60
IN_NAMESPACE = "--in-namespace"

BLOCK = re.compile(r"^(<!-- keeps running -->\n+)?```(\w*)\n(.*?)^```$", re.M | re.S)
CONSOLE_LINK = re.compile(r"<(http://127\.0\.0\.1[^>]*)>")
# These commands change nothing, so they can be repeated until the broker has caught up.
REPEATABLE = re.compile(r"keel \w+ list\b[^|]*")
TIME = r"\d{4}-\d\d-\d\dT[\d:.]+Z"
LOG_LINE = re.compile(TIME + r" (info|warn)")
# A word on the page that matches a key stands for any word that matches its value.
VARYING = {TIME: TIME, "[0-9A-F]{32}": "[0-9A-F]{32}", r"\d+\.\d+": r"\d+(\.\d+)?"}


class Mismatch(Exception):
    """The page says one thing, and Keel does another."""


@dataclass
class Step:
    command: str
    keeps_running: bool = False
    output: list[str] = field(default_factory=list)


def parse(page: str) -> list[Step]:
    steps: list[Step] = []
    for keeps_running, language, text in BLOCK.findall(page):
        if language != "console" or not text.startswith("$ "):
            raise Mismatch(f"only a `console` block that starts with a command is checked:\n{text}")
        for line in text.splitlines():
            if line.startswith("$ "):
                steps.append(Step(line[2:], bool(keeps_running)))
            else:
                steps[-1].output.append(line)
    if not steps:
        raise Mismatch("the page has no commands")
    return steps


def pattern_of(word: str) -> str:
    for shown, allowed in VARYING.items():
        if re.fullmatch(shown, word):
            return allowed
    return re.escape(word)


def without_log(lines: list[str]) -> list[str]:
    """What the broker logs depends on the machine."""
    return [line for line in lines if not LOG_LINE.match(line)]


def matches(shown: list[str], printed: str) -> bool:
    patterns = [" +".join(map(pattern_of, line.split())) for line in without_log(shown)]
    lines = without_log(printed.splitlines())
    return len(patterns) == len(lines) and all(map(re.fullmatch, patterns, lines))


def expect(shown: list[str], read: Callable[[], str], patience_s: float) -> None:
    deadline = time.monotonic() + patience_s
    while not matches(shown, printed := read()):
        if time.monotonic() >= deadline:
            raise Mismatch("\n".join(["the page shows:", *shown, "but Keel printed:", printed]))
        time.sleep(0.05)


class Terminal:
    """Runs one command in a shell, and keeps what it prints."""

    def __init__(self, command: str, folder: str) -> None:
        self._screen = tempfile.NamedTemporaryFile()
        self._process = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", command], cwd=folder, stdin=subprocess.DEVNULL,
            stdout=self._screen, stderr=subprocess.STDOUT, start_new_session=True)

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self._screen.close()

    def read(self) -> str:
        return Path(self._screen.name).read_text(encoding="utf-8")

    def finish(self) -> str:
        """Waits for the command to succeed, and returns all that it printed."""
        if status := self._process.wait(PATIENCE_S):
            raise Mismatch(f"the command ended with status {status}:\n{self.read()}")
        return self.read()


def run_to_end(command: str, folder: str) -> str:
    with Terminal(command, folder) as terminal:
        return terminal.finish()


def check(page: str) -> None:
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        for step in parse(page):
            print(f"$ {step.command}", flush=True)
            if step.keeps_running:
                terminal = stack.enter_context(Terminal(step.command, folder))
                expect(step.output, terminal.read, PATIENCE_S)
            else:
                patience_s = PATIENCE_S if REPEATABLE.fullmatch(step.command) else 0
                expect(step.output, lambda: run_to_end(step.command, folder), patience_s)
        without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for link in CONSOLE_LINK.findall(page):
            print(f"GET {link}", flush=True)
            without_proxy.open(link, timeout=PATIENCE_S).close()


def main() -> None:
    if len(sys.argv) == 2:
        # A network of its own has the default ports free, and reaches no other broker.
        os.execvp("unshare", ["unshare", "--user", "--map-root-user", "--net",
                              sys.executable, *sys.argv, IN_NAMESPACE])
    if sys.argv[2:] != [IN_NAMESPACE]:
        sys.exit(__doc__)
    os.environ.pop("NAMESRV_ADDR", None)
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    try:
        check(Path(sys.argv[1]).read_text(encoding="utf-8"))
    except (Mismatch, subprocess.TimeoutExpired) as failure:
        sys.exit(f"{sys.argv[1]}: {failure}")


if __name__ == "__main__":
    main()
