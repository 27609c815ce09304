"""Remoting requests from this process, with no client to start first."""

import json
import socket
import struct

from errors import BenchError

_IN_FLIGHT = 32
_COMMIT = 15
_UPDATE_TOPIC = 17
_MAX_OFFSET = 30
_UPDATE_GROUP = 200
_SEND = 310


def _frame(code: int, fields: dict[str, str], body: bytes = b"") -> bytes:
    header = json.dumps({
        "code": code, "flag": 0, "language": "JAVA", "opaque": 1, "version": 479,
        "extFields": fields,
    }).encode()
    return struct.pack(">II", 4 + len(header) + len(body), len(header)) + header + body


def _call_all(address: str, purpose: str, frames: list[bytes]) -> list[dict[str, str]]:
    """The fields of the replies. A few requests are in flight at a time."""
    replies = []
    host, _, port = address.rpartition(":")
    with (
        socket.create_connection((host, int(port)), timeout=30) as connection,
        connection.makefile("rb") as stream,
    ):
        for first in range(0, len(frames), _IN_FLIGHT):
            connection.sendall(b"".join(frames[first:first + _IN_FLIGHT]))
            for _frame_sent in frames[first:first + _IN_FLIGHT]:
                prefix = stream.read(8)
                if len(prefix) < 8:
                    raise BenchError(f"{address} closed the connection on {purpose}")
                reply = json.loads(stream.read(int.from_bytes(prefix[5:], "big")))
                if reply["code"] != 0:
                    raise BenchError(f"{address} refused {purpose} with code {reply['code']}: "
                                     f"{reply.get('remark')}")
                replies.append(reply.get("extFields", {}))
    return replies


def _call(address: str, purpose: str, code: int, fields: dict[str, str], body: bytes = b"") -> None:
    _call_all(address, purpose, [_frame(code, fields, body)])


def commit_all(address: str, topic: str, commits: list[tuple[str, int, int]]) -> None:
    """Each is a group, a queue and an offset."""
    frames = {
        (group, queue, offset): _frame(_COMMIT, {
            "consumerGroup": group, "topic": topic, "queueId": str(queue),
            "commitOffset": str(offset),
        })
        for group, queue, offset in set(commits)
    }
    _call_all(address, "a commit", [frames[commit] for commit in commits])


def count_messages(address: str, topic: str) -> int:
    frames = [_frame(_MAX_OFFSET, {"topic": topic, "queueId": str(queue)}) for queue in range(8)]
    return sum(int(reply["offset"]) for reply in _call_all(address, "an offset query", frames))


def send_one(address: str) -> None:
    """Returns once a message, to a topic that the broker must first create, is acknowledged."""
    _call(address, "the first send", _SEND, {
        "a": "keel-bench-producer", "b": "keel-bench-first", "c": "TBW102", "d": "4", "e": "0",
        "f": "0", "g": "0", "h": "0", "i": "WAIT\x01true\x02",
    }, b"first")


def create_topic(address: str, topic: str) -> None:
    """With 8 queues, as `keel bench` makes them. gRPC has no call for this."""
    _call(address, f"the creation of {topic}", _UPDATE_TOPIC, {
        "topic": topic, "defaultTopic": "TBW102", "readQueueNums": "8", "writeQueueNums": "8",
        "perm": "6", "topicFilterType": "SINGLE_TAG", "order": "false",
    })


def create_group(address: str, group: str) -> None:
    """Apache's proxy refuses the Settings of a consumer whose group does not exist."""
    body = json.dumps({"groupName": group}).encode()
    _call(address, f"the creation of {group}", _UPDATE_GROUP, {}, body)
