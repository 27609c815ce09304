"""Routes, registrations and the name server's settings."""

from session import succeeds

_VERSION = {"timestamp": 1_700_000_000_000, "counter": 1, "stateVersion": 0}


def among(*names):
    """Picks from a list of topics."""
    return lambda body: body | {"topicList": [name for name in body["topicList"] if name in names]}


def routes(session):
    names, topic = session.name_server, session.create_topic("routed", 2)
    for name in (topic, "TBW102", "DefaultCluster", "broker-a", "DefaultCluster_REPLY_TOPIC",
                 "RMQ_SYS_TRACE_TOPIC"):
        names.ask(105, "route" if name == topic else name, {"topic": name})
    names.ask(105, "unknown topic", {"topic": "absent"})
    names.ask(106, "read")
    names.ask(206, "list", part=among(topic, "TBW102"))
    names.ask(224, "list", {"cluster": "DefaultCluster"}, part=among(topic, "TBW102"))
    names.ask(224, "unknown cluster", {"cluster": "absent"})
    names.ask(304, "list")
    names.ask(901, "read", {"clusterName": "DefaultCluster", "brokerName": "broker-a"})


def settings(session):
    names, key = session.name_server, {"namespace": session.name("space"), "key": "colour"}
    names.ask(100, "put", key | {"value": "red"})
    names.ask(101, "read", key)
    names.ask(219, "list", {"namespace": key["namespace"]})
    names.ask(102, "delete", key)
    names.ask(101, "deleted", key)
    names.ask(219, "unknown namespace", {"namespace": "absent"})
    topic = session.create_topic("ordered")
    names.call(100, {"namespace": "ORDER_TOPIC_CONFIG", "key": topic, "value": "broker-a:1"})
    names.ask(105, "ordered topic", {"topic": topic})


def registrations(session):
    # Where Keel has users, only a node that knows the cluster's secret may register.
    if session.credentials:
        return
    names, name = session.name_server, session.name("guest")
    topic, other, added = (session.name(word) for word in ("far", "farther", "farthest"))
    master = {"brokerName": name, "brokerAddr": "127.0.0.1:1", "clusterName": "Guests",
              "brokerId": 0}
    slave = master | {"brokerAddr": "127.0.0.1:2", "brokerId": 1}
    table = {one: {"topicName": one, "readQueueNums": 2, "writeQueueNums": 2, "perm": 6}
             for one in (topic, other)}
    body = {"topicConfigSerializeWrapper": {"topicConfigTable": table, "dataVersion": _VERSION},
            "filterServerList": []}
    more = {"haServerAddr": "127.0.0.1:3", "compressed": False, "bodyCrc32": 0}

    names.ask(103, "master", master | more, body)
    names.ask(103, "slave", slave | more, body)
    names.ask(103, "bad checksum", master | more | {"bodyCrc32": 1}, body)
    names.ask(105, "registered", {"topic": topic})
    names.ask(322, "same version", master, _VERSION)
    names.ask(322, "new version", master, _VERSION | {"counter": 2})
    names.ask(904, "heartbeat", master)
    names.ask(217, "add", {"topic": added}, {"brokerDatas": [], "queueDatas": [
        {"brokerName": name, "readQueueNums": 1, "writeQueueNums": 1, "perm": 6}]})
    names.ask(105, "added", {"topic": added})
    names.ask(205, "wipe", {"brokerName": name})
    names.ask(105, "wiped", {"topic": topic})
    names.ask(327, "add", {"brokerName": name})
    names.ask(105, "writable again", {"topic": topic})
    names.ask(216, "delete", {"topic": other, "clusterName": "Guests"})
    names.ask(105, "deleted", {"topic": other})
    names.ask(104, "slave", slave)
    names.ask(104, "master", master)
    names.ask(105, "unregistered", {"topic": topic}, settled=lambda answer: not succeeds(answer))


SCENARIOS = (routes, settings, registrations)
