"""What a trial is told to do, and what it reports."""

from dataclasses import dataclass, field
from pathlib import Path

from .checker import Violation
from .cluster import Storage
from .nemesis import Fault


@dataclass(frozen=True)
class Order:
    seed: int
    storage: Storage
    faults: list[Fault]
    keel: Path
    folder: Path
    library: str | None = None  # In place of the failover plugin.


@dataclass
class Outcome:
    faults: int = 0
    acknowledged: int = 0
    delivered: int = 0
    changes: int = 0
    failover_seconds: list[float] = field(default_factory=list)
    violations: list[Violation] = field(default_factory=list)
