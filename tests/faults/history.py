"""What happened in a trial, in order, and what the replicas held at its end."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple


class Slot(NamedTuple):
    queue: int
    offset: int

    def __str__(self) -> str:
        return f"queue {self.queue} offset {self.offset}"


@dataclass(frozen=True)
class Sent:
    """A send is about to leave. No value is ever sent twice."""

    node: str
    value: str
    is_delayed: bool = False


@dataclass(frozen=True)
class Acknowledged:
    node: str  # The leader that stored it, whichever node it was sent to.
    value: str
    slot: Slot | None  # A delayed message gets its slot when it is due.


@dataclass(frozen=True)
class Failed:
    """A send was refused, unconfirmed or unanswered. It may be in the log or not."""

    node: str
    value: str
    reason: str


@dataclass(frozen=True)
class Delivered:
    node: str
    value: str
    slot: Slot
    consumer: str


@dataclass(frozen=True)
class Recalled:
    node: str
    value: str


@dataclass(frozen=True)
class Decided:
    """A transaction's commit or rollback was acknowledged."""

    node: str
    value: str
    commits: bool


@dataclass(frozen=True)
class Locked:
    """All requests for one consumer group's lock are made well within one term of it."""

    node: str
    group: str
    client: str


@dataclass(frozen=True)
class TopicChanging:
    """A change is about to leave. With no queues, it is a deletion."""

    topic: str
    queues: int


@dataclass(frozen=True)
class TopicChanged:
    node: str
    topic: str
    queues: int


@dataclass(frozen=True)
class Inflicted:
    fault: str


@dataclass(frozen=True)
class Healed:
    pass


Event = (Sent | Acknowledged | Failed | Delivered | Recalled | Decided | Locked | TopicChanging
         | TopicChanged | Inflicted | Healed)
Log = dict[Slot, str]


@dataclass
class Backup:
    node: str
    events_before: int  # How many the history had when the backup began.
    log: Log = field(default_factory=dict)  # What a broker served once it was restored.


@dataclass
class History:
    consumers: list[str]
    events: list[Event] = field(default_factory=list)
    final_logs: dict[str, Log] = field(default_factory=dict)  # By node.
    final_topics: dict[str, dict[str, int]] = field(default_factory=dict)  # Their queues, by node.
    backups: list[Backup] = field(default_factory=list)
    # Only for finding an event in the servers' logs: the checker goes by order.
    _times: list[datetime] = field(default_factory=list)

    def record(self, event: Event) -> None:
        self.events.append(event)
        self._times.append(datetime.now())

    def count_forwarded(self) -> int:
        """The sends that one node was given, and another has acknowledged."""
        asked = {event.value: event.node for event in self.events if isinstance(event, Sent)}
        return sum(isinstance(event, Acknowledged) and event.node != asked[event.value]
                   for event in self.events)

    def save(self, folder: Path) -> None:
        with (folder / "history.jsonl").open("w") as out:
            for time, event in zip(self._times, self.events):
                line = {"time": time.isoformat(), "event": type(event).__name__, **vars(event)}
                print(json.dumps(line), file=out)
        restored = {f"backup{number}": each.log for number, each in enumerate(self.backups, 1)}
        for name, log in (self.final_logs | restored).items():
            lines = (f"{slot}: {value}\n" for slot, value in sorted(log.items()))
            (folder / f"{name}.messages").write_text("".join(lines))
