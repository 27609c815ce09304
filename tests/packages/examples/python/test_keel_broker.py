"""Tests the wheel's package keel_broker, and its `keel` command."""

import os
import select
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
from keel_broker import KeelBroker, KeelError

pytestmark = pytest.mark.keel("topics.orders.queues=1", "broker.name=of-module")


def stored(broker: KeelBroker) -> str:
    return broker.run("consume", "orders", "--until-end")


def test_two_brokers_share_nothing(keel_broker: KeelBroker) -> None:
    with KeelBroker("topics.orders.queues=1") as other:
        keel_broker.run("send", "orders", input="tea")

        assert (stored(keel_broker), stored(other)) == ("tea\n", "")
        assert other.grpc.startswith("127.0.0.1:") and other.grpc != keel_broker.grpc


@pytest.mark.keel("broker.name=of-test")
def test_nearest_marker_wins(keel_broker: KeelBroker) -> None:
    assert "of-test" in keel_broker.run("topic", "describe", "orders")


def test_bad_setting_gives_the_brokers_reason() -> None:
    with pytest.raises(KeelError, match="(?s)did not start.*colour"):
        KeelBroker("broker.colour=red")


def test_refused_command_gives_its_reason(keel_broker: KeelBroker) -> None:
    with pytest.raises(KeelError, match='"missing"'):
        keel_broker.run("topic", "describe", "missing")


def test_clock_advances_by_a_time_or_until_idle(keel_broker: KeelBroker) -> None:
    for delay in ("1h", "3h", "9h"):
        keel_broker.run("send", "orders", "--delay", delay, input=delay)

    keel_broker.advance_clock(timedelta(hours=2))
    assert stored(keel_broker) == "1h\n"
    keel_broker.advance_clock("2h")
    assert stored(keel_broker) == "1h\n3h\n"
    keel_broker.advance_until_idle()
    assert stored(keel_broker) == "1h\n3h\n9h\n"


def test_faults_last_until_cleared(keel_broker: KeelBroker) -> None:
    keel_broker.inject(full_disk=100, topic="orders", send_delay=timedelta(milliseconds=1))
    with pytest.raises(KeelError):
        keel_broker.run("send", "orders", input="refused")
    keel_broker.clear_faults()
    keel_broker.run("send", "orders", input="taken")

    assert stored(keel_broker) == "taken\n"


def test_reset_deletes_messages(keel_broker: KeelBroker) -> None:
    keel_broker.run("send", "orders", input="tea")

    keel_broker.reset()

    assert stored(keel_broker) == ""


def test_log_can_be_read_twice(keel_broker: KeelBroker) -> None:
    first = keel_broker.log()

    assert "is running" in first
    assert keel_broker.log().startswith(first)


def test_wheel_installs_the_command(keel_broker: KeelBroker) -> None:
    command = Path(sys.executable).with_name("keel")

    subprocess.run([command, "send", "orders", "-n", keel_broker.nameserver], input=b"tea",
                   check=True)

    assert stored(keel_broker) == "tea\n"


def test_broker_dies_with_a_killed_parent() -> None:
    # The forked child lives until its input ends, which is after the check.
    program = ("import keel_broker, os; broker = keel_broker.KeelBroker(); "
               "os.fork() and print(broker._process.pid, flush=True); os.read(0, 1)")
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as parent:
        assert parent.stdout is not None
        with open(os.pidfd_open(int(parent.stdout.readline())), "rb") as broker:
            parent.kill()

            has_ended, _, _ = select.select([broker], [], [], 60)
            assert has_ended
