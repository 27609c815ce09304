"""One send from this process, so that a broker's start is timed without a client's start in it."""

import json
import socket
import struct

from errors import BenchError

_HEADER = json.dumps({
    "code": 310, "flag": 0, "language": "JAVA", "opaque": 1, "version": 479,
    "extFields": {
        "a": "keel-bench-producer", "b": "keel-bench-first", "c": "TBW102", "d": "4", "e": "0",
        "f": "0", "g": "0", "h": "0", "i": "WAIT\x01true\x02",
    },
}).encode()
_BODY = b"first"
_FRAME = struct.pack(">II", 4 + len(_HEADER) + len(_BODY), len(_HEADER)) + _HEADER + _BODY


def send_one(address: str) -> None:
    """Returns once a message, to a topic that the broker must first create, is acknowledged."""
    host, _, port = address.rpartition(":")
    with socket.create_connection((host, int(port)), timeout=30) as connection:
        connection.sendall(_FRAME)
        with connection.makefile("rb") as stream:
            prefix = stream.read(8)
            if len(prefix) < 8:
                raise BenchError(f"{address} closed the connection on the first send")
            reply = json.loads(stream.read(int.from_bytes(prefix[5:], "big")))
    if reply["code"] != 0:
        raise BenchError(
            f"{address} refused the first send with code {reply['code']}: {reply.get('remark')}"
        )
