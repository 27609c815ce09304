"""Apache's Python clients, aimed at the broker that ../with-broker started."""

import os
import queue
import time
import unittest
from collections import namedtuple

from rocketmq import (ClientConfiguration, ConsumeResult, Credentials, FilterExpression,
                      LitePushConsumer, LiteSimpleConsumer, Message, MessageListener, Producer,
                      PushConsumer, SimpleConsumer)
from rocketmq.v5.util import Misc

# The client would find its own address by connecting a socket to a public one.
Misc.get_local_ip = staticmethod(lambda: "127.0.0.1")

# Only a failing test waits this long.
PATIENCE_S = 30
# The least that the broker accepts.
SHORTEST_AWAIT_S = 5
SHORTEST_INVISIBLE_S = 10

Delivery = namedtuple("Delivery", "id topic body attempt")


def delivery_of(message):
    return Delivery(message.message_id, message.topic, message.body, message.delivery_attempt)


def numbered(count):
    """Bodies that sort in the order of their numbers."""
    return [b"message-%03d" % number for number in range(count)]


def receive(consumer, invisible_s=60):
    """Polls until it has one message, and leaves it unacknowledged."""
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        if messages := consumer.receive(1, invisible_s):
            [message] = messages
            return message
    raise AssertionError(f"no message after {PATIENCE_S} s")


def take(consumer):
    """Receives one message and acknowledges it."""
    message = receive(consumer)
    consumer.ack(message)
    return message


class Inbox:
    """Carries what a listener or checker was given to the test."""

    def __init__(self):
        self._deliveries = queue.SimpleQueue()

    def add(self, message):
        self._deliveries.put(delivery_of(message))

    def next(self, count):
        arrived = []
        try:
            while len(arrived) < count:
                arrived.append(self._deliveries.get(timeout=PATIENCE_S))
        except queue.Empty:
            raise AssertionError(f"{len(arrived)} of {count} messages arrived: {arrived}") from None
        return arrived


class Listener(MessageListener):
    def __init__(self, accept):
        self.received = Inbox()
        self._accept = accept

    def consume(self, message):
        self.received.add(message)
        return ConsumeResult.SUCCESS if self._accept(message) else ConsumeResult.FAILURE


class ClientTest(unittest.TestCase):
    """Gives each test a topic and a group named after it, and stops its clients."""

    def setUp(self):
        self.topic = self.id().rpartition(".")[2]
        self._config = ClientConfiguration(os.environ["INTEROP_GRPC"], Credentials())

    def message(self, body, **fields):
        message = Message()
        for name, value in dict(topic=self.topic, body=body, **fields).items():
            setattr(message, name, value)
        return message

    def producer(self, checker=None):
        return self._start(Producer(self._config, [self.topic], checker))

    def simple_consumer(self, group=None, tags="*"):
        subscription = {self.topic: FilterExpression(tags)}
        return self._start(
            SimpleConsumer(self._config, group or self.topic, subscription, SHORTEST_AWAIT_S))

    def listen(self, accept, group=None):
        """Starts a push consumer, whose listener fails the messages that accept refuses."""
        listener, subscription = Listener(accept), {self.topic: FilterExpression()}
        self._start(PushConsumer(self._config, group or self.topic, listener, subscription))
        return listener.received

    def listen_lite(self, name):
        listener = Listener(lambda message: True)
        consumer = self._start(LitePushConsumer(self._config, self.topic, self.topic, listener))
        consumer.subscribe_lite(name)
        consumer.subscribe_lite_all()  # The first call sends each letter as a name of its own.
        return listener.received

    def lite_simple_consumer(self, *names):
        consumer = self._start(
            LiteSimpleConsumer(self.topic, self._config, self.topic, SHORTEST_AWAIT_S))
        # It starts without waiting for the settings that give it a quota.
        self.assertTrue(consumer._init_settings_event.wait(PATIENCE_S))
        for name in names:
            consumer.subscribe_lite(name)
        return consumer

    def _start(self, client):
        client.startup()
        self.addCleanup(client.shutdown)
        return client
