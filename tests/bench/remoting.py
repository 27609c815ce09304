"""Single Remoting requests from this process, with no client to start first."""

import json
import socket
import struct

from errors import BenchError

_UPDATE_TOPIC = 17
_UPDATE_GROUP = 200
_SEND = 310


def _call(address: str, purpose: str, code: int, fields: dict[str, str], body: bytes = b"") -> None:
    header = json.dumps({
        "code": code, "flag": 0, "language": "JAVA", "opaque": 1, "version": 479,
        "extFields": fields,
    }).encode()
    frame = struct.pack(">II", 4 + len(header) + len(body), len(header)) + header + body
    host, _, port = address.rpartition(":")
    with socket.create_connection((host, int(port)), timeout=30) as connection:
        connection.sendall(frame)
        with connection.makefile("rb") as stream:
            prefix = stream.read(8)
            if len(prefix) < 8:
                raise BenchError(f"{address} closed the connection on {purpose}")
            reply = json.loads(stream.read(int.from_bytes(prefix[5:], "big")))
    if reply["code"] != 0:
        raise BenchError(
            f"{address} refused {purpose} with code {reply['code']}: {reply.get('remark')}"
        )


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
