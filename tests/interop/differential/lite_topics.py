"""Lite topics: the calls of their consumers, and what operators are told about them."""

from grpc_calls import Client, message_request, named


def _ask_as_operator(session, parent, group, ordinary):
    broker = session.broker

    def of_this_parent(body):
        return body | {table: body[table].get(parent) for table in ("topicMeta", "groupMeta")}

    broker.ask(200074, "lite", part=of_this_parent)
    for case, topic in (("lite", parent), ("unknown topic", "absent"), ("not lite", "TBW102")):
        broker.ask(200075, case, {"topic": topic})
        broker.ask(200076, case, {"parentTopic": topic, "liteTopic": "a"})
    for case, name in (("lite", group), ("not lite", ordinary)):
        member = {"parentTopic": parent, "group": name, "clientId": "chatter", "maxCount": 10}
        broker.ask(200077, case, member)
        broker.ask(200078, case, {"group": name, "topK": 5})
        broker.ask(200079, case, {"group": name})
    broker.ask(200078, "one lite topic", {"group": group, "liteTopic": "a", "topK": 5})


def lite_topics(session):
    parent = session.create_topic("chats", 1, "+message.type=LITE,+lite.topic.expiration=30")
    group = session.create_group("chatters", attributes={"+lite.bind.topic": parent})
    ordinary = session.create_group("not-chatters")
    names = {"topic": named(parent), "group": named(group)}
    everything = {"type": "TAG", "expression": "*"}
    receive = {"group": names["group"], "filter_expression": everything, "batch_size": 1,
               "message_queue": {"topic": names["topic"], "broker": named("broker-a"), "id": -1},
               "invisible_duration": "30s", "long_polling_timeout": "5s"}

    with Client(session, "chatter", session.credentials) as client:
        client.introduce("lite", {"client_type": "LITE_PUSH_CONSUMER", "subscription": {
            "group": names["group"],
            "subscriptions": [{"topic": names["topic"], "expression": everything}]}})
        client.ask("QueryRoute", "lite", {"topic": names["topic"], "endpoints": client.endpoints})
        client.ask("QueryAssignment", "lite", names | {"endpoints": client.endpoints})
        for case, changes in {
            "subscribe": {},
            "bad lite topic": {"lite_topic_set": ["*"]},
            "not lite": {"group": named(ordinary)},
            "over the quota": {"lite_topic_set": [f"t{i}" for i in range(2400)]},
        }.items():
            client.ask("SyncLiteSubscription", case, names | {"lite_topic_set": ["a"]} | changes)
        for case, name in (("lite", "a"), ("lite again", "a"), ("lite once more", "a"),
                           ("bad lite topic", "a b"), ("no lite topic", "")):
            client.ask("SendMessage", case,
                       message_request(parent, message_type="LITE", lite_topic=name))

        def take(case):
            [message] = client.ask("ReceiveMessage", case, receive)["messages"]
            handle = message["system_properties"]["receipt_handle"]
            return {"receipt_handle": handle, "lite_topic": "a"}

        client.ask("ChangeInvisibleDuration", "suspend",
                   names | take("lite") | {"invisible_duration": "1s", "suspend": True})
        client.ask("AckMessage", "lite",
                   names | {"entries": [take("lite suspended") | {"message_id": "C1"}]})
        _ask_as_operator(session, parent, group, ordinary)
        client.ask("SyncLiteSubscription", "unsubscribe",
                   names | {"action": "PARTIAL_REMOVE", "lite_topic_set": ["a"]})


SCENARIOS = (lite_topics,)
