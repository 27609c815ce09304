"""Judges a history. It knows nothing of Keel, of time or of which faults there were."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .history import (Acknowledged, Backup, Decided, Delivered, Healed, History, Inflicted, Locked,
                      Recalled, Sent, Slot, TopicChanged, TopicChanging)


class Violation(NamedTuple):
    rule: str
    detail: str


def _lost(history: History) -> Iterator[str]:
    """Every acknowledged message is on every replica, where its receipt said."""
    for node, log in history.final_logs.items():
        values = set(log.values())
        for event in history.events:
            if not isinstance(event, Acknowledged):
                continue
            if event.slot is None and event.value not in values:
                yield f"{event.node} acknowledged the delayed {event.value}; {node} lacks it"
            elif event.slot is not None and log.get(event.slot) != event.value:
                yield (f"{event.node} acknowledged {event.value} at {event.slot}; "
                       f"{node} has {log.get(event.slot, 'nothing')} there")


def _forked(history: History) -> Iterator[str]:
    """Each offset has one value, on all replicas alike."""
    logs = history.final_logs
    for slot in sorted({slot for log in logs.values() for slot in log}):
        held = {node: log.get(slot, "nothing") for node, log in logs.items()}
        if len(set(held.values())) > 1:
            yield f"at {slot}, " + ", ".join(f"{node} has {value}" for node, value in held.items())


def _malformed(history: History) -> Iterator[str]:
    """A log has no gap, and holds only what was sent, once."""
    sent = {event.value for event in history.events if isinstance(event, Sent)}
    for node, log in history.final_logs.items():
        first_slots: dict[str, Slot] = {}
        for slot, value in sorted(log.items()):
            if slot.offset > 0 and Slot(slot.queue, slot.offset - 1) not in log:
                yield f"{node} has a gap before {slot}"
            if value not in sent:
                yield f"{node} has {value} at {slot}, which nobody sent"
            if first_slots.setdefault(value, slot) != slot:
                yield f"{node} has {value} at both {first_slots[value]} and {slot}"


def _uncommitted(history: History) -> Iterator[str]:
    """Whatever any node delivered is still there at the end."""
    for event in history.events:
        if isinstance(event, Delivered):
            for node, log in history.final_logs.items():
                if log.get(event.slot) != event.value:
                    yield (f"{event.node} gave {event.consumer} {event.value} at {event.slot}; "
                           f"{node} has {log.get(event.slot, 'nothing')} there")
                    break


def _skipped(history: History) -> Iterator[str]:
    """No consumer passes over an offset. It may get one again."""
    ends: dict[tuple[str, int], int] = defaultdict(int)
    for event in history.events:
        if isinstance(event, Delivered):
            reader = event.consumer, event.slot.queue
            if event.slot.offset > ends[reader]:
                yield (f"{event.node} moved {event.consumer} "
                       f"from offset {ends[reader]} to {event.slot}")
            ends[reader] = max(ends[reader], event.slot.offset + 1)


def _unrecalled(history: History) -> Iterator[str]:
    """A message whose recall was acknowledged is on no replica."""
    for node, log in history.final_logs.items():
        values = set(log.values())
        for event in history.events:
            if isinstance(event, Recalled) and event.value in values:
                yield f"{event.node} recalled {event.value}; {node} has it"


def _undecided(history: History) -> Iterator[str]:
    """Every replica has the committed transactions, and none of those that were rolled back."""
    for node, log in history.final_logs.items():
        values = set(log.values())
        for event in history.events:
            if isinstance(event, Decided) and (event.value in values) != event.commits:
                yield (f"{event.node} committed {event.value}; {node} lacks it" if event.commits
                       else f"{event.node} rolled {event.value} back; {node} has it")


def _locked_twice(history: History) -> Iterator[str]:
    """No lock is given to two clients."""
    first_grants: dict[str, Locked] = {}
    for event in history.events:
        if isinstance(event, Locked):
            first = first_grants.setdefault(event.group, event)
            if first.client != event.client:
                yield (f"{first.node} gave the lock of {event.group} to {first.client}, "
                       f"and {event.node} gave it to {event.client}")


def _reverted(history: History) -> Iterator[str]:
    """A topic is as its last acknowledged change left it, or as a later change would."""
    possible: dict[str, set[int]] = defaultdict(lambda: {0})
    for event in history.events:
        if isinstance(event, TopicChanging):
            possible[event.topic].add(event.queues)
        elif isinstance(event, TopicChanged):
            possible[event.topic] = {event.queues}
    for node, topics in history.final_topics.items():
        for topic, counts in possible.items():
            if topics.get(topic, 0) not in counts:
                yield f"on {node}, {topic} has {topics.get(topic, 0)} queues, not {sorted(counts)}"


def missing_from_backup(history: History, backup: Backup) -> Iterator[str]:
    values = set(backup.log.values())
    for event in history.events[:backup.events_before]:
        match event:
            case Acknowledged(value=value) | Decided(value=value, commits=True):
                if value not in values:
                    yield f"the backup of {backup.node} lacks {value}, which is older"


def _bad_backup(history: History) -> Iterator[str]:
    """A backup is a prefix of the log, with all that was acknowledged before it began."""
    delayed = {event.value for event in history.events
               if isinstance(event, Sent) and event.is_delayed}
    for backup in history.backups:
        yield from missing_from_backup(history, backup)
        final = history.final_logs.get(backup.node)
        if final is None:
            continue
        # The restored broker goes on to deliver the timers that were pending, at its own offsets.
        ends = {slot.queue: slot.offset + 1
                for slot, value in sorted(backup.log.items()) if value not in delayed}
        for slot in (Slot(queue, offset) for queue, end in ends.items() for offset in range(end)):
            restored, kept = backup.log.get(slot, "nothing"), final.get(slot, "nothing")
            if restored != kept:
                yield f"at {slot}, {backup.node} has {kept}, and its backup has {restored}"


class Recovery:
    """Follows the events after a healing, until the cluster has shown that it works."""

    def __init__(self, consumers: list[str]) -> None:
        self._sent: set[str] = set()
        self._has_acknowledged = False
        self._waiting = set(consumers)

    def see(self, event: object) -> None:
        if isinstance(event, Sent):
            self._sent.add(event.value)
        elif isinstance(event, Acknowledged) and event.value in self._sent:
            self._has_acknowledged = True
        elif isinstance(event, Delivered) and event.value in self._sent:
            self._waiting.discard(event.consumer)

    def missing(self) -> str:
        """Empty once it has."""
        if not self._has_acknowledged:
            return "no new send was acknowledged"
        return f"no new message reached {', '.join(sorted(self._waiting))}" if self._waiting else ""


def _stalled(history: History) -> Iterator[str]:
    """Between a healing and the next fault, a new send succeeds and each consumer gets one."""
    recoveries: list[tuple[str, Recovery]] = []
    fault, is_healed = "the start", False
    for event in history.events:
        if isinstance(event, Inflicted):
            fault, is_healed = event.fault, False
        elif isinstance(event, Healed):
            recoveries.append((fault, Recovery(history.consumers)))
            is_healed = True
        elif is_healed:
            recoveries[-1][1].see(event)
    for fault, recovery in recoveries:
        if recovery.missing():
            yield f"after {fault}, {recovery.missing()}"


_RULES: dict[str, Callable[[History], Iterator[str]]] = {
    "lost": _lost,
    "forked": _forked,
    "malformed": _malformed,
    "uncommitted": _uncommitted,
    "skipped": _skipped,
    "unrecalled": _unrecalled,
    "undecided": _undecided,
    "locked twice": _locked_twice,
    "reverted": _reverted,
    "bad backup": _bad_backup,
    "stalled": _stalled,
}


def check(history: History) -> list[Violation]:
    found = [Violation(name, detail) for name, rule in _RULES.items() for detail in rule(history)]
    if not history.final_logs:
        found.append(Violation("unproven", "no replica's log was read"))
    return found
