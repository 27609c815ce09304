"""A Remoting client that shows replies as they are on the wire."""

import base64
import hmac
import itertools
import json
import re
import socket
import struct
import time
from dataclasses import dataclass

# Only a failing test waits this long.
PATIENCE_S = 30
_IS_REPLY, _IS_ONE_WAY = 1, 2
_JAVA_5_5_0 = 513
_BINARY_START = struct.Struct(">hBhii")
_RECORD_START = struct.Struct(">IIIiiqqiq8sq8siqI")
_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|[^\s",:\[\]{}]+|\S')


@dataclass(frozen=True)
class Frame:
    code: int
    opaque: int
    flag: int
    remark: str
    fields: dict
    body: bytes


def text_of(value):
    return json.dumps(value) if isinstance(value, bool) else str(value)


def pack_properties(properties):
    return "".join(f"{name}\1{value}\2" for name, value in properties.items())


def unpack_properties(text):
    return dict(entry.split("\1", 1) for entry in text.split("\2") if entry)


def parse_json(data):
    """Also reads keys that are numbers or objects, as RocketMQ writes them."""
    tokens = _TOKEN.findall(data.decode())[::-1]

    def entries(closer, read):
        while tokens[-1] != closer:
            yield read()
            if tokens[-1] == ",":
                tokens.pop()
        tokens.pop()

    def member():
        key = value()
        assert tokens.pop() == ":"
        return key if isinstance(key, str) else json.dumps(key, sort_keys=True), value()

    def value():
        token = tokens.pop()
        if token == "{":
            return dict(entries("}", member))
        return list(entries("]", value)) if token == "[" else json.loads(token)

    return value()


def parse_records(data):
    """The stored messages of a reply, which must have IPv4 hosts and short topics."""
    records = []
    while data:
        (size, magic, crc, queue, flag, offset, position, system_flag, born, _, _, _, retries, _,
         body_size) = _RECORD_START.unpack_from(data)
        rest = data[_RECORD_START.size:size]
        body, rest = rest[:body_size], rest[body_size:]
        records.append({
            "magic": magic, "bodyCRC": crc, "queueId": queue, "flag": flag, "queueOffset": offset,
            "commitLogOffset": position, "sysFlag": system_flag, "bornTimestamp": born,
            "reconsumeTimes": retries, "body": body.decode(), "topic": rest[1:1 + rest[0]].decode(),
            "properties": unpack_properties(rest[3 + rest[0]:].decode()),
        })
        data = data[size:]
    return records


def _sized(size_format, data):
    return struct.pack(size_format, len(data)) + data


def _take_sized(size_format, data):
    start = struct.calcsize(size_format)
    end = start + struct.unpack_from(size_format, data)[0]
    return data[start:end], data[end:]


def _decode(encoding, header, body):
    if encoding == 0:
        head = json.loads(header)
        return Frame(head["code"], head["opaque"], head["flag"], head.get("remark", ""),
                     head.get("extFields", {}), body)
    code, _, _, opaque, flag = _BINARY_START.unpack_from(header)
    remark, rest = _take_sized(">I", header[_BINARY_START.size:])
    entries, fields = _take_sized(">I", rest)[0], {}
    while entries:
        name, entries = _take_sized(">H", entries)
        value, entries = _take_sized(">I", entries)
        fields[name.decode()] = value.decode()
    return Frame(code, opaque, flag, remark.decode(), fields, body)


class Connection:
    def __init__(self, address, is_binary, credentials):
        host, port = address.split(":")
        self._socket = socket.create_connection((host, int(port)), timeout=PATIENCE_S)
        self._input = self._socket.makefile("rb")
        self._is_binary = is_binary
        self._credentials = credentials
        self._opaques = itertools.count(1)
        self._arrived = []

    def close(self):
        self._input.close()
        self._socket.close()

    def start(self, code, fields, body=b"", is_one_way=False):
        """Sends a request, and returns what `reply_to` takes."""
        fields = {name: text_of(value) for name, value in fields.items()}
        if self._credentials:
            fields["AccessKey"], secret = self._credentials
            signed = "".join(fields[name] for name in sorted(fields)).encode() + body
            signature = hmac.digest(secret.encode(), signed, "sha1")
            fields["Signature"] = base64.b64encode(signature).decode()
        opaque = next(self._opaques)
        self._write(code, opaque, _IS_ONE_WAY if is_one_way else 0, fields, body)
        return opaque

    def reply_to(self, opaque):
        return self._await(lambda frame: frame.flag & _IS_REPLY and frame.opaque == opaque)

    def request_from_server(self, code):
        return self._await(lambda frame: not frame.flag & _IS_REPLY and frame.code == code)

    def answer(self, request, body=b""):
        self._write(0, request.opaque, _IS_REPLY, {}, body)

    def _write(self, code, opaque, flag, fields, body):
        # A binary header has 16 bits for the code, which the POP requests exceed.
        is_binary = self._is_binary and code < 2**15
        if is_binary:
            entries = b"".join(_sized(">H", name.encode()) + _sized(">I", value.encode())
                               for name, value in fields.items())
            header = (_BINARY_START.pack(code, 0, _JAVA_5_5_0, opaque, flag) + _sized(">I", b"")
                      + _sized(">I", entries))
        else:
            header = json.dumps({"code": code, "language": "JAVA", "version": _JAVA_5_5_0,
                                 "opaque": opaque, "flag": flag, "extFields": fields}).encode()
        self._socket.sendall(
            _sized(">I", struct.pack(">I", is_binary << 24 | len(header)) + header + body))

    def _await(self, is_wanted):
        deadline = time.monotonic() + PATIENCE_S
        while not (frame := next(filter(is_wanted, self._arrived), None)):
            assert time.monotonic() < deadline, "the frame did not come"
            size, mixed = struct.unpack(">II", self._input.read(8))
            data, header_size = self._input.read(size - 4), mixed & 0xFFFFFF
            self._arrived.append(_decode(mixed >> 24, data[:header_size], data[header_size:]))
        self._arrived.remove(frame)
        return frame
