"""ACL 2.0: users, rules, and what they allow."""

from messages import pull_fields, short_fields

_SECRET = "another-secret"


def rule(resource, actions, decision="Allow", **more):
    return {"resource": resource, "actions": actions.split(), "decision": decision} | more


def acl(user, rules, kind="Custom"):
    subject = {"subject": f"User:{user}"}
    return subject, subject | {"policies": [{"policyType": kind, "entries": rules}]}


def users(session):
    if not session.credentials:
        return
    broker, name = session.broker, session.name("clerk")
    named = {"username": name}
    broker.ask(3001, "create", named, named | {"password": _SECRET})
    broker.ask(3001, "existing user", named, named | {"password": _SECRET})
    broker.ask(3001, "no password", {"username": "bare"}, {"username": "bare"})
    broker.ask(3001, "no name", {"username": " "}, {"password": _SECRET})
    broker.ask(3002, "change", named, named | {"userStatus": "DISABLE"})
    broker.ask(3002, "unknown user", {"username": "absent"}, {"password": _SECRET})
    user = broker.ask(3004, "read", named).body
    broker.ask(3004, "unknown user", {"username": "absent"})
    broker.ask(3002, "write back", named, user)
    broker.ask(3005, "list", {"filter": name})
    broker.ask(3005, "empty list", {"filter": "absent"})

    subject, body = acl(name, [rule("Topic:a*", "Pub Sub", sourceIps=["10.0.0.0/8"])])
    broker.ask(3009, "no rules", subject)
    broker.ask(3008, "no rules", subject)
    broker.ask(3006, "create", subject, body)
    broker.ask(3007, "add", *acl(name, [rule("group:g", "all", "deny")]))
    broker.ask(3007, "replace", *acl(name, [rule("Group:g", "Get")]))
    broker.ask(3006, "unknown user", *acl("absent", [rule("Topic:a", "Pub")]))
    broker.ask(3006, "action Any", *acl(name, [rule("Topic:a", "Any")]))
    broker.ask(3006, "unknown action", *acl(name, [rule("Topic:a*", "Pub Sub Push",
                                                        sourceIps=["10.0.0.0/8"])]))
    broker.ask(3007, "write back", subject, broker.ask(3009, "read", subject).body)
    broker.ask(3009, "unknown user", {"subject": "User:absent"})
    broker.ask(3010, "list", {"subjectFilter": name, "resourceFilter": "Group"})
    broker.ask(3008, "one rule", subject | {"resource": "Group:g"})
    broker.ask(3009, "one rule deleted", subject)
    broker.ask(3003, "delete", named)
    broker.ask(3003, "unknown user", {"username": "absent"})
    broker.ask(3004, "deleted", named)


def evaluation(session):
    if not session.credentials:
        return
    broker, name, group = session.broker, session.name("shop"), session.create_group("tills")
    broker.call(3001, {"username": name}, {"username": name, "password": _SECRET})
    topics = {word: session.create_topic(word)
              for word in ("sale", "sales-eu", "salary", "stock", "far", "spare")}
    broker.call(3006, *acl(name, [
        rule("Topic:sa*", "Pub Sub"), rule("Topic:sal*", "Pub", "Deny"),
        rule("Topic:sales*", "Pub"), rule(f"Topic:{topics['sale']}", "All"),
        rule("Topic:far*", "Pub", sourceIps=["10.0.0.0/8"]), rule("Group:till*", "Sub")]))
    broker.call(3006, *acl(name, [rule("Topic:s*", "Pub"), rule("Topic:sp*", "Pub", "Deny")],
                           "Default"))

    shop = session.connect("remoting", (name, _SECRET))
    for word, topic in topics.items():
        shop.ask(310, f"right to {word}", short_fields(topic), b"x")
        shop.ask(14, f"right to {word}", {"consumerGroup": group, "topic": topic, "queueId": 0,
                                          "setZeroIfNotFound": False})
        shop.ask(202, f"right to {word}", {"topic": topic}, part=lambda body: None)
    shop.ask(11, "no right to the group", pull_fields("others", topics["sale"]))
    shop.ask(215, "no right to delete", {"topic": topics["stock"]})
    shop.ask(215, "right to delete", {"topic": topics["sale"]})
    shop.ask(3005, "no right to the cluster")


SCENARIOS = (users, evaluation)
