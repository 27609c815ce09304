"""A first test, as a user of the wheel would write it."""

from keel_broker import KeelBroker


def test_a_delayed_message_arrives_once_the_clock_has_advanced(keel_broker: KeelBroker) -> None:
    keel_broker.run("send", "reminders", "--delay", "1d", input="pay\n")
    assert keel_broker.run("consume", "reminders", "--until-end") == ""
    keel_broker.advance_clock("1d")
    assert keel_broker.run("consume", "reminders", "--until-end") == "pay\n"
