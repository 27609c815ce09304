"""The Remoting calls that the clients need. They never retry."""

import asyncio
import itertools
import json
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import IPv4Address

from .network import ADDRESSES, NAMESERVERS

BROKER_PORT = 10911
NAMESERVER_PORT = 9876
BROKER = "broker-a"
TOPIC = "faults"
QUEUES = (0, 1)
PULL_SIZE = 32
PRODUCER_GROUP = "producers"

_PULL, _ROUTE, _SEND = 11, 105, 310
_PUT_TOPIC, _TOPICS, _DECIDE, _LOCK, _DELETE_TOPIC, _RECALL = 17, 21, 37, 41, 215, 370
_TOO_LATE = 604
_COMMITTED, _ROLLED_BACK = 8, 12
_SUCCESS, _NOTHING_NEW, _RETRY_NOW, _OFFSET_MOVED = 0, 19, 20, 21
_COMMIT, _MAY_HOLD, _OWN_SUBSCRIPTION = 1, 2, 4
_IS_REPLY = 1
# Of a stored message with IPv4 hosts: its size, its queue offset and its body's size.
_RECORD = struct.Struct(">I16xq56xI")
_CONNECT_TIMEOUT_SECONDS = 0.5
_HOSTS = {address: host for host, address in ADDRESSES.items()}


class CallError(Exception):
    """The server refused, or did not answer."""


@dataclass(frozen=True)
class _Reply:
    code: int
    fields: dict[str, str]
    body: bytes
    remark: str


@dataclass(frozen=True)
class Receipt:
    node: str  # That which stored it: the one that was asked may have forwarded it.
    offset: int
    position: int
    recall_handle: str


@dataclass(frozen=True)
class Pulled:
    bodies: dict[int, bytes]  # By offset.
    next_offset: int


class _Connection(asyncio.Protocol):
    def __init__(self) -> None:
        self.waiting: dict[int, asyncio.Future[_Reply | None]] = {}
        self._input = bytearray()

    def data_received(self, data: bytes) -> None:
        self._input += data
        while len(self._input) >= (end := 4 + int.from_bytes(self._input[:4], "big")):
            body_at = 8 + int.from_bytes(self._input[5:8], "big")
            header, body = json.loads(self._input[8:body_at]), bytes(self._input[body_at:end])
            del self._input[:end]
            if header["flag"] & _IS_REPLY:
                fields, remark = header.get("extFields", {}), header.get("remark", "")
                self._answer(header["opaque"], _Reply(header["code"], fields, body, remark))

    def connection_lost(self, error: Exception | None) -> None:
        for opaque in self.waiting:
            self._answer(opaque, None)

    def _answer(self, opaque: int, reply: _Reply | None) -> None:
        if opaque in self.waiting and not self.waiting[opaque].done():
            self.waiting[opaque].set_result(reply)


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        size, offset, body_size = _RECORD.unpack_from(data, at)
        yield offset, data[at + _RECORD.size:at + _RECORD.size + body_size]
        at += size


class Link:
    """Carries concurrent calls to one host. As in Apache's client, a timeout closes it."""

    def __init__(self, host: str, timeout_seconds: float) -> None:
        self._address = ADDRESSES[host], NAMESERVER_PORT if host in NAMESERVERS else BROKER_PORT
        self._timeout_seconds = timeout_seconds
        self._opaques = itertools.count()
        self._opening = asyncio.Lock()
        self._open: tuple[asyncio.Transport, _Connection] | None = None

    async def route(self) -> dict[int, str]:
        """Hosts by broker id."""
        brokers = json.loads((await self._call(_ROUTE, {"topic": TOPIC})).body)["brokerDatas"]
        return {int(number): _HOSTS[address.removesuffix(f":{BROKER_PORT}")]
                for broker in brokers for number, address in broker["brokerAddrs"].items()}

    async def send(self, queue: int, body: bytes, properties: dict[str, str]) -> Receipt:
        """Raises unless the message got SEND_OK."""
        reply = await self._call(_SEND, {
            "a": PRODUCER_GROUP, "b": TOPIC, "c": "TBW102", "d": 4, "e": queue, "f": 0, "g": 0,
            "h": 0, "i": "".join(f"{name}\1{value}\2" for name, value in properties.items()),
        }, body)
        message_id = reply.fields["msgId"]
        return Receipt(_HOSTS[str(IPv4Address(int(message_id[:8], 16)))],
                       int(reply.fields["queueOffset"]), int(message_id[-16:], 16),
                       reply.fields.get("recallHandle", ""))

    async def recall(self, sent: Receipt) -> bool:
        """False if the message is no longer waiting."""
        reply = await self._call(_RECALL, {"topic": TOPIC, "recallHandle": sent.recall_handle},
                                 accepted=(_SUCCESS, _TOO_LATE))
        return reply.code == _SUCCESS

    async def decide(self, half: Receipt, commits: bool) -> bool:
        """False if the transaction has been decided already."""
        reply = await self._call(_DECIDE, {
            "producerGroup": PRODUCER_GROUP, "tranStateTableOffset": half.offset,
            "commitLogOffset": half.position,
            "commitOrRollback": _COMMITTED if commits else _ROLLED_BACK,
        }, accepted=(_SUCCESS, _TOO_LATE))
        return reply.code == _SUCCESS

    async def lock(self, group: str, client: str) -> bool:
        queues = [{"topic": TOPIC, "brokerName": BROKER, "queueId": QUEUES[0]}]
        request = {"consumerGroup": group, "clientId": client, "mqSet": queues}
        reply = await self._call(_LOCK, {}, json.dumps(request).encode())
        return bool(json.loads(reply.body)["lockOKMQSet"])

    async def set_queues(self, topic: str, queues: int) -> None:
        """Creates or changes the topic, or with no queues deletes it."""
        await self._call(_PUT_TOPIC if queues else _DELETE_TOPIC, {
            "topic": topic, "readQueueNums": queues, "writeQueueNums": queues, "perm": 6,
        })

    async def topics(self) -> dict[str, int]:
        """How many queues each has."""
        table = json.loads((await self._call(_TOPICS, {})).body)["topicConfigTable"]
        return {name: config["readQueueNums"] for name, config in table.items()}

    async def pull(self, group: str, queue: int, offset: int, hold_ms: int) -> Pulled:
        """Also commits `offset`."""
        reply = await self._call(_PULL, {
            "consumerGroup": group, "topic": TOPIC, "queueId": queue, "queueOffset": offset,
            "maxMsgNums": PULL_SIZE, "sysFlag": _COMMIT | _MAY_HOLD | _OWN_SUBSCRIPTION,
            "commitOffset": offset, "suspendTimeoutMillis": hold_ms, "subscription": "*",
        }, accepted=(_SUCCESS, _NOTHING_NEW, _RETRY_NOW, _OFFSET_MOVED))
        return Pulled(dict(_records(reply.body)), int(reply.fields["nextBeginOffset"]))

    async def _call(self, code: int, fields: dict[str, object], body: bytes = b"",
                    accepted: tuple[int, ...] = (_SUCCESS,)) -> _Reply:
        transport, connection = await self._connect()
        opaque = next(self._opaques)
        header = json.dumps({
            "code": code, "flag": 0, "language": "JAVA", "opaque": opaque, "version": 479,
            "extFields": {name: str(value) for name, value in fields.items()},
        }).encode()
        loop = asyncio.get_running_loop()
        connection.waiting[opaque] = loop.create_future()
        timeout = loop.call_later(self._timeout_seconds, transport.abort)
        transport.write(struct.pack(">II", 4 + len(header + body), len(header)) + header + body)
        try:
            reply = await connection.waiting[opaque]
        finally:
            timeout.cancel()
            del connection.waiting[opaque]
        if reply is None:
            raise CallError("no answer")
        if reply.code not in accepted:
            raise CallError(f"code {reply.code}: {reply.remark}")
        return reply

    async def _connect(self) -> tuple[asyncio.Transport, _Connection]:
        try:
            async with asyncio.timeout(_CONNECT_TIMEOUT_SECONDS), self._opening:
                if not self._open or self._open[0].is_closing():
                    loop = asyncio.get_running_loop()
                    self._open = await loop.create_connection(_Connection, *self._address)
                return self._open
        except OSError as error:
            raise CallError("no connection") from error
