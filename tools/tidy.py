#!/usr/bin/env python3
"""Runs clang-tidy on the units that hold the given files, skipping each that has passed as it is.

A unit is a batch of one target's sources, because clang-tidy spends most of its time in headers.

A pass is remembered as an empty file, named by a hash of all that could change the verdict. The
checkout's own path is left out of the hash, so every clone shares what is remembered.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build/lint"
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "keel/clang-tidy"
CLANG_TIDY = "clang-tidy-19"
HEADERS = (".h", ".hpp")


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=BUILD, check=True, stdout=subprocess.PIPE, text=True).stdout


@functools.cache
def compile_commands() -> dict[Path, list[str]]:
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    return {Path(entry["file"]).resolve(): shlex.split(entry["command"]) for entry in entries}


@functools.cache
def inputs_of(unit: Path) -> list[Path]:
    """The unit and the project's headers that it includes."""
    command = compile_commands()[unit]
    rule = output_of(*command[: command.index("-o")], "-MM", str(unit))
    return [Path(name).resolve() for name in shlex.split(rule.replace("\\\n", ""))[1:]]


@functools.cache
def tool_version() -> str:
    return output_of(CLANG_TIDY, "--version").splitlines()[0]


def fingerprint(unit: Path) -> str:
    settings = [folder / ".clang-tidy" for folder in unit.parents if folder.is_relative_to(ROOT)]
    facts = [tool_version(), *compile_commands()[unit]]
    for file in [*filter(Path.exists, settings), *inputs_of(unit)]:
        facts += [str(file), file.read_text()]
    return hashlib.sha256("\0".join(facts).replace(str(ROOT), "").encode()).hexdigest()


def passes(unit: Path) -> bool:
    name = unit.relative_to(ROOT)
    memory = PASSES / fingerprint(unit)
    if memory.exists():
        return True

    run = subprocess.run(
        [CLANG_TIDY, "--quiet", "-p", BUILD, unit], capture_output=True, text=True, check=False
    )
    if run.returncode != 0:
        print(f"{name}: failed\n{run.stdout or run.stderr}", flush=True)
        return False
    print(f"{name}: ok", flush=True)
    memory.touch()
    return True


def units_covering(files: list[Path]) -> list[Path]:
    """The units that hold the sources among `files`, and one for each header that none includes."""
    units: list[Path] = []
    for file in sorted(files, key=lambda file: file.suffix in HEADERS):
        holders = [unit for unit in compile_commands() if file in inputs_of(unit)]
        if not holders and file.suffix not in HEADERS:
            sys.exit(f"{file.relative_to(ROOT)} is in no target. Add it to one, or remove it.")
        if holders and not set(holders) & set(units):
            units.append(holders[0])
    return units


def main() -> int:
    PASSES.mkdir(parents=True, exist_ok=True)
    try:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(inputs_of, compile_commands()))
            units = units_covering([Path(name).resolve() for name in sys.argv[1:]])
            return 0 if all(list(pool.map(passes, units))) else 1
    except subprocess.CalledProcessError:
        return 1  # The compiler has said why.


if __name__ == "__main__":
    sys.exit(main())
