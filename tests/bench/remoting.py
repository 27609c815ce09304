"""Remoting requests from this process, with no client to start first."""

import json
import socket
import struct
import uuid
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass

from errors import BenchError

_IN_FLIGHT = 32
_PULL = 11
_COMMIT = 15
_UPDATE_TOPIC = 17
_RUNTIME_FIGURES = 28
_MAX_OFFSET = 30
_HEARTBEAT = 34
_UPDATE_GROUP = 200
_DELETE_GROUP = 207
_RESET_OFFSET = 222
_SEND = 310
_POP = 200050
_LITE_PARENT = 200075
POLL_TIMEOUT = 210
ZLIB_FLAG = 0x301


@dataclass(frozen=True)
class Reply:
    code: int
    fields: dict[str, str]
    body: bytes


class Connection:
    def __init__(self, address: str, timeout_seconds: float = 120) -> None:
        host, _, port = address.rpartition(":")
        self._address = address
        self._socket = socket.create_connection((host, int(port)), timeout=timeout_seconds)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._stream = self._socket.makefile("rb")

    def close(self) -> None:
        self._stream.close()
        self._socket.close()

    def start(self, frames: bytes) -> None:
        self._socket.sendall(frames)

    def await_reply(self, purpose: str, also_accepts: int = 0) -> Reply:
        """Skips the requests that a broker sends to its clients."""
        while True:
            prefix = self._stream.read(8)
            if len(prefix) < 8:
                raise BenchError(f"{self._address} closed the connection on {purpose}")
            rest = self._stream.read(int.from_bytes(prefix[:4], "big") - 4)
            header_size = int.from_bytes(prefix[5:], "big")
            header = json.loads(rest[:header_size])
            if not header["flag"] & 1:
                continue
            if header["code"] not in (0, also_accepts):
                raise BenchError(f"{self._address} refused {purpose} with code {header['code']}: "
                                 f"{header.get('remark')}")
            return Reply(header["code"], header.get("extFields", {}), rest[header_size:])

    def call(self, purpose: str, frame: bytes, also_accepts: int = 0) -> Reply:
        self.start(frame)
        return self.await_reply(purpose, also_accepts)

    def call_all(self, purpose: str, frames: list[bytes]) -> list[dict[str, str]]:
        """The fields of the replies. A few requests are in flight at a time."""
        replies = []
        for first in range(0, len(frames), _IN_FLIGHT):
            batch = frames[first:first + _IN_FLIGHT]
            self.start(b"".join(batch))
            replies += [self.await_reply(purpose).fields for _ in batch]
        return replies


def call_all(address: str, purpose: str, frames: Iterable[bytes]) -> list[dict[str, str]]:
    with closing(Connection(address)) as connection:
        return connection.call_all(purpose, list(frames))


def _frame(code: int, fields: dict[str, object], body: bytes = b"") -> bytes:
    header = json.dumps({
        "code": code, "flag": 0, "language": "JAVA", "opaque": 1, "version": 479,
        "extFields": {name: str(value) for name, value in fields.items()},
    }).encode()
    return struct.pack(">II", 4 + len(header) + len(body), len(header)) + header + body


def send_frame(topic: str, body: bytes, key: str = "", system_flag: int = 0) -> bytes:
    """To queue 0. The broker creates the topic if it must."""
    return _frame(_SEND, {
        "a": "keel-bench-producer", "b": topic, "c": "TBW102", "d": 4, "e": 0, "f": system_flag,
        "g": 0, "h": 0, "i": "WAIT\x01true\x02" + (f"KEYS\x01{key}\x02" if key else ""),
    }, body)


def keyed_send_frame(topic: str, queue: int, body: bytes) -> bytes:
    """With the same properties as a message of `keel bench send`."""
    return _frame(_SEND, {
        "a": "keel-bench-producer", "b": topic, "c": "TBW102", "d": 4, "e": queue, "f": 0, "g": 0,
        "h": 0, "i": f"UNIQ_KEY\x01{uuid.uuid4().hex.upper()}\x02WAIT\x01true\x02TAGS\x01TagA\x02",
    }, body)


def pull_frame(group: str, topic: str, offset: int, sql: str) -> bytes:
    """From queue 0, with a subscription of its own."""
    return _frame(_PULL, {
        "consumerGroup": group, "topic": topic, "queueId": 0, "queueOffset": offset,
        "maxMsgNums": 32, "sysFlag": 4, "expressionType": "SQL92", "subscription": sql,
    })


def pop_frame(group: str, topic: str, sql: str = "", poll_ms: int = 0) -> bytes:
    """From any queue, starting at the first message. The leases last an hour."""
    return _frame(_POP, {
        "consumerGroup": group, "topic": topic, "queueId": -1, "maxMsgNums": 32,
        "invisibleTime": 3_600_000, "pollTime": poll_ms, "bornTime": 0, "initMode": 0,
        "expType": "SQL92" if sql else "TAG", "exp": sql or "*",
    })


def count_popped(fields: dict[str, str]) -> int:
    queues = fields.get("msgOffsetInfo", "").split(";")
    return sum(offsets.count(",") + 1 for offsets in queues if offsets)


def heartbeat_frame(group: str, topic: str) -> bytes:
    """As a push consumer sends it, which subscribes to its group's retry topic too."""
    subscriptions = [{"topic": name, "subString": "*", "expressionType": "TAG", "subVersion": 1}
                     for name in (topic, f"%RETRY%{group}")]
    return _frame(_HEARTBEAT, {}, json.dumps({"clientID": "keel-bench", "consumerDataSet": [{
        "groupName": group, "messageModel": "CLUSTERING", "consumeType": "CONSUME_PASSIVELY",
        "consumeFromWhere": "CONSUME_FROM_FIRST_OFFSET", "subscriptionDataSet": subscriptions,
    }]}).encode())


def commit_frame(group: str, topic: str, queue: int, offset: int) -> bytes:
    return _frame(_COMMIT, {
        "consumerGroup": group, "topic": topic, "queueId": queue, "commitOffset": offset,
    })


def create_topic_frame(topic: str, attributes: str = "") -> bytes:
    """With 8 queues, as `keel bench` makes them."""
    return _frame(_UPDATE_TOPIC, {
        "topic": topic, "defaultTopic": "TBW102", "readQueueNums": 8, "writeQueueNums": 8,
        "perm": 6, "topicFilterType": "SINGLE_TAG", "order": "false", "attributes": attributes,
    })


def delete_group_frame(group: str) -> bytes:
    return _frame(_DELETE_GROUP, {"groupName": group, "cleanOffset": "true"})


def reset_frame(group: str, topic: str) -> bytes:
    """To the topic's first message."""
    return _frame(_RESET_OFFSET, {"group": group, "topic": topic, "timestamp": 1})


def commit_all(address: str, topic: str, commits: list[tuple[str, int, int]]) -> None:
    """Each is a group, a queue and an offset."""
    frames = {
        (group, queue, offset): commit_frame(group, topic, queue, offset)
        for group, queue, offset in set(commits)
    }
    call_all(address, "a commit", (frames[commit] for commit in commits))


def count_messages(address: str, topic: str) -> int:
    frames = [_frame(_MAX_OFFSET, {"topic": topic, "queueId": queue}) for queue in range(8)]
    return sum(int(reply["offset"]) for reply in call_all(address, "an offset query", frames))


def log_bounds(address: str) -> tuple[int, int]:
    """The positions at which the log starts and ends."""
    with closing(Connection(address)) as connection:
        reply = connection.call("the runtime figures", _frame(_RUNTIME_FIGURES, {}))
    table = json.loads(reply.body)["table"]
    return int(table["commitLogMinOffset"]), int(table["commitLogMaxOffset"])


def send_one(address: str) -> None:
    """Returns once a message, to a topic that the broker must first create, is acknowledged."""
    call_all(address, "the first send", [send_frame("keel-bench-first", b"first")])


def create_topic(address: str, topic: str, is_lite: bool = False) -> None:
    """gRPC has no call for this."""
    frame = create_topic_frame(topic, "+message.type=LITE" if is_lite else "")
    call_all(address, f"the creation of {topic}", [frame])


def create_group(address: str, group: str, lite_parent: str = "") -> None:
    """Apache's proxy refuses the Settings of a consumer whose group does not exist."""
    attributes = {"+lite.bind.topic": lite_parent} if lite_parent else {}
    body = json.dumps({"groupName": group, "attributes": attributes}).encode()
    call_all(address, f"the creation of {group}", [_frame(_UPDATE_GROUP, {}, body)])


def count_lite_topics(address: str, parent: str) -> int:
    with closing(Connection(address)) as connection:
        reply = connection.call("a count of lite topics", _frame(_LITE_PARENT, {"topic": parent}))
    return int(json.loads(reply.body)["liteTopicCount"])
