"""The command line."""

import argparse
import random
from dataclasses import dataclass
from pathlib import Path

from .nemesis import KINDS

BUILD = Path(__file__).resolve().parents[2] / "build"
MAX_FAULTS_PER_SEED = 2 * len(KINDS)


@dataclass(frozen=True)
class Options:
    seed: int
    faults: int
    jobs: int
    kinds: list[str]
    self_test: bool
    upgrade_from: Path | None
    build: Path
    dir: Path


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f'"{text}" is not a whole number above zero')
    return int(text)


def _kinds(text: str) -> list[str]:
    names = text.split(",")
    for name in names:
        if name not in KINDS:
            raise argparse.ArgumentTypeError(f'"{name}" is none of {", ".join(KINDS)}')
    return names


def _path(text: str) -> Path:
    return Path(text).resolve()


def parse() -> Options:
    parser = argparse.ArgumentParser(
        prog="./dev faults",
        description="Runs a failover cluster under seeded faults, and checks what its clients saw.",
        epilog=f"Kinds of fault: {', '.join(KINDS)}.",
    )
    add = parser.add_argument
    add("--seed", type=_positive, default=random.randrange(1, 10**6),
        help="of the first cluster; the others count on from it (default: random)")
    add("--faults", type=_positive, default=len(KINDS),
        help=f"in all, at most {MAX_FAULTS_PER_SEED} to a cluster; a pair counts as one "
             "(default: %(default)s)")
    add("--jobs", type=_positive, default=1, help="clusters side by side (default: %(default)s)")
    add("--kinds", type=_kinds, default=list(KINDS), help="only these, separated by commas")
    add("--self-test", action="store_true",
        help="test the checker instead: on written histories, and on a planted bug")
    add("--upgrade-from", type=_path, metavar="FOLDER",
        help="upgrade clusters from this build of release 0.1.0 instead, as ./dev upgrade does")
    add("--build", type=_path, default=BUILD / "release",
        help="the build to test (default: build/release)")
    add("--dir", type=_path, default=BUILD / "faults",
        help="holds stores and logs, which only a failure leaves behind (default: build/faults)")
    return Options(**vars(parser.parse_args()))
