"""Finds where two servers' answers differ, and what the manual says of that."""

import json
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from servers import REPOSITORY

MANUAL = REPOSITORY / "docs/compatibility.md"

# Their values depend on the machine, the moment or the store's layout. Only their types count.
_VARYING = re.compile(r"""
    commitLogOffset | indexLastUpdatePhyoffset | msgId | offsetMsgId | ORIGIN_MESSAGE_ID | UNIQ_KEY
    | transactionId | recallHandle | POP_CK | reviveQid | tranStateTableOffset | counter
    | stateVersion | \w*Tps | tps | \w+TopicCount | total\w+Num | dataVersion
    | receipt_handle | recall_handle | transaction_id | port | \w+_timestamp | message
""", re.VERBOSE)
# So does the offset in these cases, which is one in the queue where a message is parked.
_PARKED = {"check", "delay", "delay level", "timer", "timer to recall", "transaction"}
_TIME = re.compile(r"\b1\d{12}\b")
_PORT = re.compile(r"(?<=127\.0\.0\.1:)\d+")
_ABSENT = "(absent)"
# Of any other answer, clients read only the code and the remark.
_READ_BY_CLIENTS = {0, 19, 20, 21, 210, "OK"}
_FROM_SERVER = {"39", "40", "220", "307", "309", "326"}


@dataclass(frozen=True)
class Difference:
    request: str
    case: str
    # A field, a key, a property, or "code".
    name: str
    detail: str


def _plain(value):
    return _PORT.sub("PORT", _TIME.sub("TIME", json.dumps(value, sort_keys=True)))


def _differences(name, apache, keel):
    if isinstance(apache, dict) and isinstance(keel, dict):
        for key in sorted(apache.keys() | keel.keys()):
            yield from _differences(key, apache.get(key, _ABSENT), keel.get(key, _ABSENT))
    elif isinstance(apache, list) and isinstance(keel, list) and len(apache) == len(keel):
        # Lists of names are sets in RocketMQ.
        if all(isinstance(item, str) for item in apache + keel):
            apache, keel = sorted(apache), sorted(keel)
        for pair in zip(apache, keel):
            yield from _differences(name, *pair)
    elif _VARYING.fullmatch(name) and _ABSENT not in (apache, keel):
        if isinstance(apache, str) != isinstance(keel, str):
            yield name, apache, keel
    elif apache != keel and _plain(apache) != _plain(keel):
        yield name, apache, keel


def compare(apache_notes, keel_notes):
    assert apache_notes.keys() == keel_notes.keys()
    for (request, case), (code, remark, content) in apache_notes.items():
        keel_code, keel_remark, keel_content = keel_notes[request, case]
        if code != keel_code:
            yield Difference(request, case, "code", f"Apache answers {code} ({remark:.160}), "
                                                    f"and Keel {keel_code} ({keel_remark:.160})")
        elif code in _READ_BY_CLIENTS or request in _FROM_SERVER:
            for name, apache, keel in _differences("", content, keel_content):
                if case in _PARKED and name in ("offset", "queueOffset") and keel != _ABSENT:
                    continue
                yield Difference(request, case, name, f"Apache has {_plain(apache):.300}, "
                                                      f"and Keel {_plain(keel):.300}")


def _table(title):
    """The rows of the first table under a heading of the manual, as lists of cells."""
    section = MANUAL.read_text().split(f"# {title}\n")[1].split("\n#")[0]
    rows = [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("| ")]
    return rows[1:]


def served_requests():
    return {code for _, codes in _table("Supported") for code in re.findall(r"\d+", codes)}


def listed_differences():
    """Pairs of the requests and one name. That may follow "case: ". Both may have stars."""
    return {(requests, name) for requests, names, _ in _table("Differences on the wire")
            for name in re.findall(r"`([^`]+)`", names)}


def explains(entry, difference):
    requests, name = entry
    is_meant = requests == "any" or difference.request in requests.split(", ")
    case, _, name = name.rpartition(": ")
    return (is_meant and fnmatchcase(difference.case, case or "*")
            and fnmatchcase(difference.name, name))
