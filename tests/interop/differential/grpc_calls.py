"""Every call of the gRPC API, through the stubs of Apache's Python client."""

import hmac
import queue
import time

import grpc
from google.protobuf.json_format import MessageToDict, ParseDict
from rocketmq.grpc_protocol import service_pb2, service_pb2_grpc

from wire import PATIENCE_S

_DATE = "20260101T000000Z"


def _as_dict(reply):
    return MessageToDict(reply, preserving_proto_field_name=True)


def named(name):
    return {"name": name}


def _from_now(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + seconds))


class Client:
    def __init__(self, session, client_id, credentials):
        self._session = session
        self._channel = grpc.insecure_channel(session.addresses["grpc"])
        self._stub = service_pb2_grpc.MessagingServiceStub(self._channel)
        self._commands = queue.SimpleQueue()
        self._telemetry = None
        host, port = session.addresses["grpc"].split(":")
        self.endpoints = {"scheme": "IPv4", "addresses": [{"host": host, "port": int(port)}]}
        self._metadata = [("x-mq-client-id", client_id), ("x-mq-language", "JAVA"),
                          ("x-mq-client-version", "5.2.2"), ("x-mq-date-time", _DATE)]
        if credentials:
            signature = hmac.digest(credentials[1].encode(), _DATE.encode(), "sha1").hex().upper()
            self._metadata.append(("authorization", f"MQv2-HMAC-SHA1 Credential={credentials[0]}, "
                                   f"SignedHeaders=x-mq-date-time, Signature={signature}"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._commands.put(None)
        self._channel.close()

    def introduce(self, case, settings):
        settings = settings | {"access_point": self.endpoints, "request_timeout": "3s"}
        self._commands.put(ParseDict({"settings": settings}, service_pb2.TelemetryCommand()))
        # The stream ends once nothing refers to it.
        self._telemetry = self._stub.Telemetry(iter(self._commands.get, None),
                                               metadata=self._metadata)
        self._note("Telemetry", case, _as_dict(next(self._telemetry)))

    def ask(self, method, case, request):
        message = ParseDict(request, getattr(service_pb2, method + "Request")())
        reply = getattr(self._stub, method)(message, metadata=self._metadata, timeout=PATIENCE_S)
        if method != "ReceiveMessage":
            return self._note(method, case, _as_dict(reply))
        parts = [_as_dict(part) for part in reply]
        messages = [part["message"] for part in parts if "message" in part]
        whole = {key: value for part in parts for key, value in part.items() if key != "message"}
        return self._note(method, case, whole | {"messages": messages})

    def _note(self, method, case, reply):
        status = reply.get("status", {})
        self._session.note(method, case, status.get("code"), status.get("message", ""),
                           {key: value for key, value in reply.items() if key != "status"})
        return reply


def message_request(topic, body="b25l", user_properties=None, **system):
    return {"messages": [{
        "topic": named(topic), "body": body, "user_properties": user_properties or {},
        "system_properties": {"message_id": "C1", "message_type": "NORMAL", "born_host": "shop",
                              "body_encoding": "IDENTITY", "born_timestamp": _from_now(0)} | system,
    }]}


def _producer(client, *topics):
    client.introduce("producer", {"client_type": "PRODUCER",
                                  "publishing": {"topics": [*map(named, topics)]}})


def sends(session):
    normal, delayed, halves = (session.create_topic(f"grpc-{kind}", 1, f"+message.type={kind}")
                               for kind in ("NORMAL", "DELAY", "TRANSACTION"))
    with Client(session, "sender", session.credentials) as client:
        for case, topic in (("route", normal), ("unknown topic", "absent"), ("bad name", "a b")):
            client.ask("QueryRoute", case, {"topic": named(topic), "endpoints": client.endpoints})
        _producer(client, normal, delayed, halves)
        client.ask("Heartbeat", "producer", {"client_type": "PRODUCER"})
        for case, request in {
            "send": message_request(normal),
            "no messages": {},
            "unknown topic": message_request("absent"),
            "empty body": message_request(normal, body=""),
            "bad tag": message_request(normal, tag="a|b"),
            "bad key": message_request(normal, keys=[" "]),
            "no id": message_request(normal, message_id=""),
            "reserved property": message_request(normal, user_properties={"TAGS": "a"}),
            "many properties": message_request(
                normal, user_properties={f"p{i}": "v" for i in range(129)}),
            "wrong type": message_request(normal, message_group="g", message_type="FIFO"),
            "long message group": message_request(normal, message_group="g" * 64),
            "too late": message_request(delayed, delivery_timestamp=_from_now(90_000)),
        }.items():
            client.ask("SendMessage", case, request)

        late = client.ask("SendMessage", "delay", message_request(
            delayed, delivery_timestamp=_from_now(600), message_type="DELAY"))["entries"][0]
        for case, topic, handle in (("recall", delayed, late["recall_handle"]),
                                    ("bad handle", delayed, "nonsense"),
                                    ("wrong type", normal, late["recall_handle"])):
            client.ask("RecallMessage", case, {"topic": named(topic), "recall_handle": handle})

        half = client.ask("SendMessage", "transaction",
                          message_request(halves, message_type="TRANSACTION"))["entries"][0]
        for case, known_as in (("commit", half["transaction_id"]), ("blank id", ""),
                               ("unknown id", "nonsense")):
            client.ask("EndTransaction", case, {"topic": named(halves), "message_id": "C1",
                                                "transaction_id": known_as, "resolution": "COMMIT"})
        client.ask("NotifyClientTermination", "producer", {})


def receives(session):
    topic = session.create_topic("grpc-read", 1, "+message.type=MIXED")
    group = session.create_group("grpc-readers")
    names = {"topic": named(topic), "group": named(group)}
    everything = {"type": "TAG", "expression": "*"}
    receive = {"group": names["group"], "filter_expression": everything, "batch_size": 1,
               "message_queue": {"topic": names["topic"], "broker": named("broker-a")},
               "invisible_duration": "30s", "long_polling_timeout": "5s"}
    with Client(session, "receiver", session.credentials) as client:
        client.introduce("consumer", {"client_type": "SIMPLE_CONSUMER", "subscription": {
            "group": names["group"],
            "subscriptions": [{"topic": names["topic"], "expression": everything}]}})
        client.ask("Heartbeat", "consumer",
                   {"client_type": "SIMPLE_CONSUMER", "group": names["group"]})
        client.ask("QueryAssignment", "assignment", names | {"endpoints": client.endpoints})
        for case, changes in {
            "empty queue": {},
            "short invisible time": {"invisible_duration": "1s"},
            "long invisible time": {"invisible_duration": "50000s"},
            "bad filter": {"filter_expression": {"type": "SQL", "expression": "a >"}},
            "bad name": {"group": named("a b")},
        }.items():
            client.ask("ReceiveMessage", case, receive | changes)

        def take(case, request):
            client.ask("SendMessage", f"for {case}", request)
            [message] = client.ask("ReceiveMessage", case, receive)["messages"]
            return names | {"receipt_handle": message["system_properties"]["receipt_handle"]}

        lease = take("all fields", message_request(
            topic, user_properties={"colour": "red"}, tag="a", keys=["k1", "k2"],
            trace_context="trace"))
        change = "ChangeInvisibleDuration"
        client.ask(change, "long invisible time", lease | {"invisible_duration": "50000s"})
        client.ask(change, "bad handle", lease | {"receipt_handle": "nonsense"})
        renewed = client.ask(change, "change", lease | {"invisible_duration": "40s"})
        for case, handle in (("replaced handle", lease["receipt_handle"]),
                             ("bad handle", "nonsense"),
                             ("acknowledge", renewed["receipt_handle"])):
            client.ask("AckMessage", case,
                       names | {"entries": [{"message_id": "C1", "receipt_handle": handle}]})
        lease = take("message group",
                     message_request(topic, message_group="g", message_type="FIFO"))
        client.ask("ForwardMessageToDeadLetterQueue", "forward", lease | {"message_id": "C1"})
        client.ask("NotifyClientTermination", "consumer", {"group": names["group"]})


def strangers(session):
    if not session.credentials:
        return
    user, secret = session.credentials
    topic = session.create_topic("grpc-guarded")
    for case, credentials in (("no credentials", None), ("wrong secret", (user, secret + "!"))):
        with Client(session, "stranger", credentials) as client:
            client.ask("QueryRoute", case, {"topic": named(topic), "endpoints": client.endpoints})


SCENARIOS = (sends, receives, strangers)
