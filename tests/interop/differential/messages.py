"""The requests that several scenarios make."""

import struct

from session import until
from wire import pack_properties

BORN = 1_700_000_000_000
PRODUCERS = "producers"
_LETTERS = dict(zip(("producerGroup", "topic", "defaultTopic", "defaultTopicQueueNums", "queueId",
                     "sysFlag", "bornTimestamp", "flag", "properties", "reconsumeTimes", "unitMode",
                     "maxReconsumeTimes", "batch"), "abcdefghijklm"))


def send_fields(topic, properties=None, **changes):
    """With the long names of request 10."""
    return {"producerGroup": PRODUCERS, "topic": topic, "defaultTopic": "TBW102",
            "defaultTopicQueueNums": 4, "queueId": 0, "sysFlag": 0, "bornTimestamp": BORN,
            "flag": 7, "properties": pack_properties({"UNIQ_KEY": "A1"} | (properties or {})),
            "reconsumeTimes": 0, "unitMode": False, "batch": False} | changes


def short_fields(topic, properties=None, **changes):
    """With the letters of requests 310, 320 and 325."""
    return {_LETTERS[name]: value
            for name, value in send_fields(topic, properties, **changes).items()}


def batch_body(*bodies):
    parts = []
    for body in bodies:
        properties = pack_properties({"UNIQ_KEY": body.hex(), "TAGS": "batch"}).encode()
        rest = (struct.pack(">iiiI", 0, 0, 3, len(body)) + body
                + struct.pack(">H", len(properties)) + properties)
        parts.append(struct.pack(">I", 4 + len(rest)) + rest)
    return b"".join(parts)


def fill(session, topic, count, properties=None):
    """Sends numbered messages to queue 0, and waits until they can be read."""
    for number in range(count):
        fields = short_fields(topic, {"UNIQ_KEY": f"B{number}"} | (properties or {}))
        assert session.broker.call(310, fields, b"message-%d" % number).code == 0
    await_end(session, topic, count)


def await_end(session, topic, end):
    answer = until(lambda: session.broker.call(30, {"topic": topic, "queueId": 0}),
                   lambda answer: answer.fields.get("offset") == str(end))
    assert answer.fields.get("offset") == str(end), (topic, answer)


def pull_fields(group, topic, offset=0, **changes):
    own_subscription = 4
    return {"consumerGroup": group, "topic": topic, "queueId": 0, "queueOffset": offset,
            "maxMsgNums": 32, "sysFlag": own_subscription, "commitOffset": 0,
            "suspendTimeoutMillis": 0, "subscription": "*", "subVersion": 0,
            "expressionType": "TAG"} | changes


def subscription(topic, expression="*", kind="TAG"):
    tags = expression.split("||") if kind == "TAG" and expression != "*" else []
    # The Java hash of a single letter is its code.
    return {"topic": topic, "subString": expression, "tagsSet": tags, "codeSet": [*map(ord, tags)],
            "subVersion": 1, "expressionType": kind, "classFilterMode": False}


def heartbeat(client, producers=(), consumers=None):
    """`consumers` gives a list of subscriptions for each group."""
    return {
        "clientID": client,
        "producerDataSet": [{"groupName": group} for group in producers],
        "consumerDataSet": [
            {"groupName": group, "consumeType": "CONSUME_PASSIVELY", "messageModel": "CLUSTERING",
             "consumeFromWhere": "CONSUME_FROM_FIRST_OFFSET", "unitMode": False,
             "subscriptionDataSet": subscriptions}
            for group, subscriptions in (consumers or {}).items()],
    }
