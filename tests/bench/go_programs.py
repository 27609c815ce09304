"""Builds the benchmark's programs in Go, each of which has a folder here."""

import functools
import subprocess

from errors import BenchError
from options import REPOSITORY


@functools.cache
def built(name: str) -> str:
    """The path of its executable."""
    executable = str(REPOSITORY / "build/bench" / name)
    finished = subprocess.run(
        [REPOSITORY / "tests/interop/grpc-go/with-go", "go", "build", "-o", executable, "."],
        cwd=REPOSITORY / "tests/bench" / name, capture_output=True, text=True, errors="replace",
    )
    if finished.returncode != 0:
        raise BenchError(f"cannot build tests/bench/{name}:\n{finished.stderr}")
    return executable
