"""Members, offsets, pulls, retries and pops."""

import base64
import time

from messages import await_end, fill, heartbeat, pull_fields, short_fields, subscription
from session import encode, succeeds


def members(session):
    broker, topic, group = session.broker, session.create_topic("news", 2), session.name("members")
    producers = session.name("authors")
    member = session.connect("remoting", session.credentials)
    member.ask(34, "join",
               body=heartbeat("one", [producers], {group: [subscription(topic, "a||b")]}))
    broker.call(34, body=heartbeat("two", consumers={group: [subscription(topic, "a||b")]}))
    member.expect(40, "another joins")
    broker.ask(38, "list", {"consumerGroup": group})
    broker.ask(38, "unknown group", {"consumerGroup": "absent"})
    broker.ask(35, "leave", {"clientID": "two", "consumerGroup": group})
    broker.ask(203, "list", {"consumerGroup": group})
    broker.ask(203, "unknown group", {"consumerGroup": "absent"})
    broker.ask(204, "list", {"producerGroup": producers})
    broker.ask(204, "unknown group", {"producerGroup": "absent"})
    broker.ask(328, "list", part=lambda body: body | {"data": body["data"][producers]})
    for case, text in (("good filter", "a > 1"), ("bad filter", "a >")):
        broker.ask(46, case, body={"clientId": "one", "group": group,
                                   "subscriptionData": subscription(topic, text, "SQL92")})

    fill(session, topic, 1)
    stored = broker.call(11, pull_fields(session.name("readers"), topic)).body[0]
    to_member = {"consumerGroup": group, "clientId": "one"}
    for code, fields in ((307, {"jstackEnable": False}),
                         (309, {"msgId": "7F00000100002A9F%016X" % stored["commitLogOffset"],
                                "topic": topic, "brokerName": "broker-a"})):
        pending = broker.connection.start(code, to_member | fields)
        member.connection.answer(member.expect(code, "as relayed"), encode({"from": "member"}))
        broker.finish(code, "relay", pending)
        broker.ask(code, "unknown member", to_member | fields | {"clientId": "absent"})

    asking = {"topic": topic, "consumerGroup": group, "clientId": "one", "strategyName": "AVG",
              "messageModel": "CLUSTERING"}

    def by_queue(body):
        return sorted(body["messageQueueAssignments"],
                      key=lambda one: one["messageQueue"]["queueId"])

    broker.ask(400, "pull mode", body=asking, part=by_queue, settled=lambda answer: answer.body)
    broker.ask(400, "unknown strategy", body=asking | {"strategyName": "absent"})
    mode = {"topic": topic, "consumerGroup": group, "mode": "POP", "popShareQueueNum": 0}
    broker.ask(401, "set", body=mode)
    broker.ask(401, "retry topic", body=mode | {"topic": f"%RETRY%{group}"})
    broker.ask(400, "pop mode", body=asking, part=by_queue)

    lock = {"consumerGroup": group, "clientId": "one",
            "mqSet": [{"topic": topic, "brokerName": "broker-a", "queueId": 0}]}
    broker.ask(41, "free", body=lock)
    broker.ask(41, "taken", body=lock | {"clientId": "two"})
    broker.ask(42, "unlock", body=lock)


def offsets(session):
    broker = session.broker
    topic, group = session.create_topic("marks"), session.create_group("ink")
    queue = {"topic": topic, "queueId": 0}
    mine = queue | {"consumerGroup": group}
    broker.ask(14, "empty queue", mine)
    fill(session, topic, 3)
    for code in (30, 31, 32):
        broker.ask(code, "read", queue)
        broker.ask(code, "unknown topic", queue | {"topic": "absent"})
    for case, fields in (("early", {"timestamp": 0}), ("late", {"timestamp": 2**42}),
                         ("upper", {"timestamp": 2**42, "boundaryType": "UPPER"})):
        broker.ask(29, case, queue | fields)
    broker.ask(14, "new group", mine)
    broker.ask(14, "no default", mine | {"setZeroIfNotFound": False})
    broker.ask(15, "commit", mine | {"commitOffset": 2})
    broker.ask(15, "unknown topic", mine | {"commitOffset": 2, "topic": "absent"})
    broker.ask(15, "unknown group",
               mine | {"commitOffset": 2, "consumerGroup": session.name("new")})
    broker.ask(14, "committed", mine)
    reset = {"topic": topic, "group": group, "timestamp": 0, "isForce": True, "queueId": -1}
    broker.ask(222, "to a time", reset)
    broker.ask(222, "to an offset", reset | {"queueId": 0, "offset": 1})
    broker.ask(222, "unknown topic", reset | {"topic": "absent"})
    broker.ask(222, "unknown group", reset | {"group": session.name("never-seen")})
    broker.ask(11, "after a reset", pull_fields(group, topic, 2))


def pulls(session):
    broker, topic, group = session.broker, session.create_topic("books"), session.name("pullers")
    broker.ask(11, "empty queue", pull_fields(group, topic))
    fill(session, topic, 40, {"TAGS": "a", "pages": 5})
    broker.ask(11, "more than 32", pull_fields(group, topic, maxMsgNums=100))
    broker.ask(361, "pull", pull_fields(group, topic, 39))
    broker.ask(11, "at the end", pull_fields(group, topic, 40))
    broker.ask(11, "past the end", pull_fields(group, topic, 50))
    broker.ask(11, "other tag", pull_fields(group, topic, subscription="b"))
    sql = {"expressionType": "SQL92"}
    broker.ask(11, "SQL92", pull_fields(group, topic, 39, subscription="pages > 1", **sql))
    broker.ask(11, "bad filter", pull_fields(group, topic, subscription="pages >", **sql))
    broker.ask(11, "no subscription", pull_fields(session.name("silent"), topic, sysFlag=0))
    broker.ask(11, "unknown topic", pull_fields(group, "absent"))
    broker.ask(11, "queue out of range", pull_fields(group, topic, queueId=1))
    broker.ask(11, "group switched off",
               pull_fields(session.create_group("idle", consumeEnable=False), topic))


def retries(session):
    broker = session.broker
    topic, group = session.create_topic("jobs"), session.create_group("crew")
    fill(session, topic, 1, {"TAGS": "a"})
    failed = broker.call(11, pull_fields(group, topic)).body[0]
    back = {"offset": failed["commitLogOffset"], "group": group, "delayLevel": 0, "unitMode": False,
            "originMsgId": "B0", "originTopic": topic, "maxReconsumeTimes": 16}
    broker.ask(36, "retry", back)
    broker.ask(36, "dead-letter", back | {"delayLevel": -1})
    broker.ask(36, "unknown position", back | {"offset": 2**40})
    for case, prefix in (("retried message", "%RETRY%"), ("dead letter", "%DLQ%")):
        await_end(session, prefix + group, 1)
        broker.ask(11, case, pull_fields(group, prefix + group))
        broker.ask(351, f"topic of a {case}", {"topic": prefix + group, "lo": True})


def pops(session):
    broker = session.broker
    topic, group = session.create_topic("tasks"), session.create_group("pop")
    mine = {"consumerGroup": group, "topic": topic, "queueId": 0}

    def asking(**changes):
        return mine | {"maxMsgNums": 3, "invisibleTime": 60_000, "pollTime": 0, "initMode": 0,
                       "bornTime": int(time.time() * 1000) + 20_000} | changes

    broker.ask(200050, "empty queue", asking())
    broker.ask(200052, "empty queue", mine | {"maxMsgNums": 2})
    broker.ask(200054, "empty queue", asking())
    fill(session, topic, 5, {"TAGS": "a"})
    broker.ask(200054, "backlog", asking())
    broker.ask(200052, "peek", mine | {"maxMsgNums": 2})
    broker.ask(200052, "unknown topic", mine | {"maxMsgNums": 2, "topic": "absent"})
    taken = broker.ask(200050, "pop", asking()).fields
    # RocketMQ moves the offset past popped messages a moment after it has answered.
    broker.ask(200052, "after a pop", mine | {"maxMsgNums": 32, "queueId": -1},
               settled=lambda answer: answer.fields.get("restNum") == "2")
    broker.ask(200050, "more than 32", asking(maxMsgNums=33, consumerGroup=session.name("greedy")))
    broker.ask(200050, "unknown topic", asking(topic="absent"))
    broker.ask(200050, "queue out of range", asking(queueId=1))
    broker.ask(200050, "ordered", asking(order=True, consumerGroup=session.name("orderly")))

    def lease(offset):
        handle = f"0 {taken['popTime']} 60000 {taken['reviveQid']} 0 broker-a 0 {offset}"
        return mine | {"offset": offset, "extraInfo": handle}

    broker.ask(200051, "acknowledge", lease(0))
    broker.ask(200051, "offset out of range", lease(50))
    broker.ask(200051, "unknown topic", lease(0) | {"topic": "absent"})
    broker.ask(200053, "change", lease(1) | {"invisibleTime": 30_000})
    broker.ask(200053, "stale handle", lease(1) | {"invisibleTime": 30_000})
    broker.ask(200151, "acknowledge", body={"brokerName": "broker-a", "acks": [
        {"c": group, "t": topic, "r": "0", "so": 0, "q": 0, "rq": int(taken["reviveQid"]),
         "pt": int(taken["popTime"]), "it": 60_000, "b": base64.b64encode(b"\4").decode()}]})


def priorities(session):
    broker, topic = session.broker, session.create_topic("calls", 4, "+message.type=PRIORITY")
    for level in (0, 2, 9, 1):
        broker.ask(310, f"priority {level}", short_fields(topic, {"_SYS_MSG_PRIORITY_": level}),
                   b"level-%d" % level)
    broker.ask(202, "priorities", {"topic": topic}, settled=lambda answer: succeeds(answer) and all(
        queue["maxOffset"] == 1 for queue in answer.body["offsetTable"].values()))
    broker.ask(200050, "by priority", {
        "consumerGroup": session.name("desk"), "topic": topic, "queueId": -1, "maxMsgNums": 8,
        "invisibleTime": 60_000, "pollTime": 0, "initMode": 0,
        "bornTime": int(time.time() * 1000) + 20_000})


SCENARIOS = (members, offsets, pulls, retries, pops, priorities)
