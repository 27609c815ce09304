"""What a trial is told to do, and what it reports."""

from dataclasses import dataclass, field
from pathlib import Path

from .checker import Violation
from .configuration import Setup
from .nemesis import Fault


@dataclass(frozen=True)
class Order:
    seed: int
    setup: Setup
    faults: list[Fault]
    folder: Path


@dataclass
class Outcome:
    faults: int = 0
    acknowledged: int = 0
    forwarded: int = 0
    delivered: int = 0
    changes: int = 0
    backups: int = 0
    archived_objects: int = 0
    failover_seconds: list[float] = field(default_factory=list)
    violations: list[Violation] = field(default_factory=list)
