"""Sends of every kind, and what becomes of them."""

import time

from messages import (PRODUCERS, await_end, batch_body, heartbeat, pull_fields, send_fields,
                      short_fields)
from session import succeeds

_PREPARED, _COMMITTED, _ROLLED_BACK = 4, 8, 12


def sends(session):
    broker, topic = session.broker, session.create_topic("letters", 2, "+message.type=NORMAL")
    properties = {"TAGS": "a", "KEYS": "k1 k2", "WAIT": "true", "colour": "red"}
    first = broker.ask(10, "send", send_fields(topic, properties), b"one")
    broker.ask(310, "send", short_fields(topic, {"UNIQ_KEY": "A2", "__SHARDINGKEY": "s"}), b"two")
    broker.ask(320, "send", short_fields(topic, batch=True), batch_body(b"three", b"four"))
    broker.ask(310, "no properties",
               {name: value for name, value in short_fields(topic).items() if name != "i"},
               b"five")
    broker.ask(310, "queue out of range", short_fields(topic, queueId=2), b"x")
    broker.ask(310, "bad topic name", short_fields("no spaces"), b"x")
    broker.ask(310, "system topic", short_fields("SCHEDULE_TOPIC_XXXX"), b"x")
    broker.ask(310, "no model topic", short_fields("absent", defaultTopic="absent"), b"x")
    broker.ask(310, "large body", short_fields(topic), bytes(4 * 2**20 + 1))
    broker.ask(320, "delayed batch", short_fields(topic, {"DELAY": 1}, batch=True),
               batch_body(b"x"))
    broker.ask(310, "first use", short_fields(session.name("unannounced")), b"x")
    broker.ask(351, "made on first use", {"topic": session.name("unannounced"), "lo": True})

    await_end(session, topic, 5)
    broker.ask(11, "sent messages", pull_fields(session.name("readers"), topic))
    position = int(first.fields["msgId"][-16:], 16)
    broker.ask(33, "find", {"topic": topic, "offset": position})
    broker.ask(33, "unknown position", {"topic": topic, "offset": 2**40})
    search = {"topic": topic, "maxNum": 32, "beginTimestamp": 0, "endTimestamp": 2**62}
    broker.ask(12, "find", search | {"key": "k2"}, settled=succeeds)
    broker.ask(12, "unique key",
               search | {"key": "A2", "_UNIQUE_KEY_QUERY": True, "indexType": "U"})
    broker.ask(12, "unknown key", search | {"key": "absent"})


def delays(session):
    broker, topic = session.broker, session.create_topic("reminders")
    late = broker.ask(310, "timer to recall", short_fields(topic, {"TIMER_DELAY_SEC": 600}), b"x")
    recall = {"producerGroup": PRODUCERS, "topic": topic}
    broker.ask(370, "recall", recall | {"recallHandle": late.fields["recallHandle"]})
    broker.ask(370, "recall twice", recall | {"recallHandle": late.fields["recallHandle"]})
    broker.ask(370, "bad handle", recall | {"recallHandle": "nonsense"})
    broker.ask(310, "bad delay", short_fields(topic, {"TIMER_DELAY_MS": "soon"}), b"x")

    broker.ask(310, "delay level", short_fields(topic, {"DELAY": 1}), b"level")
    await_end(session, topic, 1)
    due = int(time.time() * 1000) + 1500
    broker.ask(310, "timer", short_fields(topic, {"TIMER_DELIVER_MS": due}), b"timer")
    await_end(session, topic, 2)
    broker.ask(11, "delayed messages", pull_fields(session.name("readers"), topic))


def transactions(session):
    topic, group = session.create_topic("payments"), session.name("payers")
    producer = session.connect("remoting", session.credentials)
    producer.call(34, body=heartbeat("payer", [group]))

    def begin(case):
        properties = {"UNIQ_KEY": case.encode().hex(), "TRAN_MSG": "true", "PGROUP": group}
        fields = short_fields(topic, properties, producerGroup=group, sysFlag=_PREPARED,
                              bornTimestamp=int(time.time() * 1000))
        half = producer.call(310, fields, case.encode())
        return {"producerGroup": group, "topic": topic, "msgId": properties["UNIQ_KEY"],
                "tranStateTableOffset": half.fields["queueOffset"], "fromTransactionCheck": False,
                "commitLogOffset": int(half.fields["msgId"][-16:], 16),
                "transactionId": half.fields["transactionId"]}

    producer.ask(37, "commit", begin("commit") | {"commitOrRollback": _COMMITTED})
    producer.ask(37, "roll back", begin("roll back") | {"commitOrRollback": _ROLLED_BACK})
    undecided = begin("undecided")
    check = producer.expect(39, "check").fields
    producer.ask(37, "after a check", undecided | {
        "commitOrRollback": _COMMITTED, "fromTransactionCheck": True,
        "commitLogOffset": check["commitLogOffset"],
        "tranStateTableOffset": check["tranStateTableOffset"]})
    await_end(session, topic, 2)
    producer.ask(11, "committed messages", pull_fields(session.name("readers"), topic))
    producer.ask(37, "wrong group",
                 begin("wrong group") | {"commitOrRollback": _COMMITTED, "producerGroup": "others"})


def replies(session):
    client, topic = session.name("requester"), "DefaultCluster_REPLY_TOPIC"
    requester = session.connect("remoting", session.credentials)
    requester.call(34, body=heartbeat(client, [PRODUCERS]))
    properties = {"MSG_TYPE": "reply", "CORRELATION_ID": "c1", "REPLY_TO_CLIENT": client}
    for code, fields in ((324, send_fields), (325, short_fields)):
        pending = session.broker.connection.start(code, fields(topic, properties), b"text=answer")
        requester.connection.answer(requester.expect(326, f"after {code}"))
        session.broker.finish(code, "reply", pending)
    session.broker.ask(325, "requester gone",
                       short_fields(topic, properties | {"REPLY_TO_CLIENT": "absent"}), b"x")


SCENARIOS = (sends, delays, transactions, replies)
