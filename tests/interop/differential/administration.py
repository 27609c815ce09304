"""Topics, groups, settings and figures."""

from messages import fill, pull_fields
from session import succeeds, topic_fields, until


def only(table, name):
    """Picks one entry of a list of configurations."""
    return lambda body: body | {table: body[table].get(name)}


def topics(session):
    broker, topic = session.broker, session.name("parcels")
    broker.ask(17, "create", topic_fields(topic, 3, "+message.type=FIFO") | {"topicSysFlag": 0})
    broker.ask(17, "bad topic name", topic_fields("no spaces"))
    broker.ask(17, "system topic", topic_fields("SCHEDULE_TOPIC_XXXX"))
    broker.ask(17, "unknown attribute", topic_fields(session.name("odd"), 1, "+colour=red"))
    broker.ask(17, "unsigned attribute", topic_fields(session.name("odd"), 1, "message.type=FIFO"))
    config = broker.ask(351, "read", {"topic": topic, "lo": True}).body
    broker.ask(351, "unknown topic", {"topic": "absent", "lo": True})
    broker.ask(21, "list", part=only("topicConfigTable", topic))

    signed = {f"+{key}": value for key, value in config["attributes"].items()}
    other = {"topicName": session.name("listed"), "readQueueNums": 2, "writeQueueNums": 1,
             "perm": 4, "order": True, "topicFilterType": "MULTI_TAG", "topicSysFlag": 1}
    broker.ask(18, "write back",
               body={"topicConfigList": [config | {"readQueueNums": 4, "attributes": signed},
                                         other]})
    broker.ask(351, "written back", {"topic": topic, "lo": True})
    broker.ask(351, "every setting", {"topic": other["topicName"], "lo": True})
    broker.ask(18, "bad topic name", body={"topicConfigList": [other | {"topicName": "no spaces"}]})

    broker.ask(215, "delete", {"topic": topic})
    broker.ask(215, "unknown topic", {"topic": "absent"})
    broker.ask(215, "system topic", {"topic": "SCHEDULE_TOPIC_XXXX"})
    broker.ask(351, "deleted", {"topic": topic, "lo": True})
    broker.ask(305, "list", part=lambda body: body | {"topicList": "TBW102" in body["topicList"]})


def groups(session):
    broker, group = session.broker, session.name("clerks")
    broker.ask(200, "create", body={"groupName": group})
    broker.ask(200, "bad group name", body={"groupName": "no spaces"})
    config = broker.ask(352, "read", {"group": group}).body
    broker.ask(352, "unknown group", {"group": session.name("unheard-of")})
    broker.ask(201, "list", part=only("subscriptionGroupTable", group))
    broker.ask(200, "write back", body=config)
    broker.ask(352, "written back", {"group": group})

    other = {
        "groupName": session.name("listers"), "consumeEnable": False, "consumeFromMinEnable": False,
        "consumeBroadcastEnable": False, "consumeMessageOrderly": True, "retryQueueNums": 2,
        "retryMaxTimes": 5, "brokerId": 1, "whichBrokerWhenConsumeSlowly": 2, "groupSysFlag": 1,
        "notifyConsumerIdsChangedEnable": False, "consumeTimeoutMinute": 20,
        "attributes": {"+priority.factor": "50"},
        "groupRetryPolicy": {"type": "EXPONENTIAL", "exponentialRetryPolicy":
                             {"initial": 1000, "max": 8000, "multiplier": 3}},
    }
    broker.ask(225, "create", body={"groupConfigList": [other]})
    broker.ask(352, "every setting", {"group": other["groupName"]})
    broker.ask(207, "delete", {"groupName": group, "cleanOffset": True})
    broker.ask(207, "unknown group", {"groupName": "absent", "cleanOffset": False})
    broker.ask(201, "deleted", part=only("subscriptionGroupTable", group))


def settings(session):
    broker = session.broker
    shared = ("brokerName", "brokerClusterName", "brokerId", "brokerPermission", "maxMessageSize",
              "autoCreateTopicEnable", "autoCreateSubscriptionGroup", "messageDelayLevel",
              "maxTransferCountOnMessageInMemory")

    def part(body):
        return {key: body.get(key) for key in shared}

    broker.ask(26, "read", part=part)
    broker.ask(25, "change", body=b"brokerPermission=4\n")
    broker.ask(26, "changed", part=part)
    broker.ask(25, "change back", body=b"brokerPermission=6\n")
    broker.ask(25, "forbidden key", body=b"brokerConfigPath=elsewhere\n")


def figures(session):
    broker, topic, group = session.broker, session.create_topic("counted"), session.name("counters")
    fill(session, topic, 3)
    first = broker.call(11, pull_fields(group, topic)).body[0]
    broker.call(15, {"consumerGroup": group, "topic": topic, "queueId": 0, "commitOffset": 2})
    broker.call(36, {"offset": first["commitLogOffset"], "group": group, "delayLevel": 1,
                     "unitMode": False})

    def shape(key, value):
        # Apache's broker has no distribution of times in its first minute.
        return "" if key == "putMessageDistributeTime" else sorted(set(value) & set("[]:,"))

    broker.ask(28, "read", part=lambda body: {key: shape(key, value)
                                              for key, value in body["table"].items()
                                              if "/" not in key})
    broker.ask(202, "read", {"topic": topic})
    broker.ask(202, "unknown topic", {"topic": "absent"})
    broker.ask(208, "one topic", {"consumerGroup": group, "topic": topic})
    broker.ask(208, "unknown group", {"consumerGroup": "absent"})
    broker.ask(300, "read", {"topic": topic})
    broker.ask(300, "unknown topic", {"topic": "absent"})

    def keys(body):
        return {period: dict.fromkeys(item) for period, item in body.items()}

    for name in ("TOPIC_PUT_NUMS", "TOPIC_PUT_SIZE"):
        broker.ask(315, name, {"statsName": name, "statsKey": topic}, part=keys)
    for name in ("GROUP_GET_NUMS", "GROUP_GET_SIZE", "SNDBCK_PUT_NUMS"):
        broker.ask(315, name, {"statsName": name, "statsKey": f"{topic}@{group}"}, part=keys)
    for name in ("BROKER_PUT_NUMS", "BROKER_GET_NUMS"):
        broker.ask(315, name, {"statsName": name, "statsKey": "DefaultCluster"}, part=keys)
    broker.ask(315, "unknown topic", {"statsName": "TOPIC_PUT_NUMS", "statsKey": "absent"})

    def of_group(body):
        lists = [entry[group] for entry in body["consumeStatsList"] if group in entry]
        mine = [stats for stats in lists[0] if any(topic in key for key in stats["offsetTable"])]
        return {key: type(value).__name__ for key, value in body.items()} | {"stats": mine}

    broker.ask(317, "read", {"isOrder": False}, part=of_group)
    broker.ask(343, "read", {"group": group})


def strangers(session):
    if not session.credentials:
        return
    topic = session.create_topic("guarded")
    user, secret = session.credentials
    for case, credentials in (("no credentials", None), ("wrong secret", (user, secret + "!")),
                              ("unknown user", ("nobody", secret))):
        port = session.connect("remoting", credentials)
        port.ask(11, case, pull_fields("intruders", topic))
        port.ask(215, case, {"topic": topic})
    assert succeeds(until(lambda: session.broker.call(351, {"topic": topic, "lo": True}), succeeds))


SCENARIOS = (topics, groups, settings, figures, strangers)
