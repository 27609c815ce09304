"""Sends each of its arguments to the topic "orders"."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rocketmq import ClientConfiguration, Credentials, Message, Producer


@contextmanager
def open_producer(endpoint: str) -> Iterator[Producer]:
    configuration = ClientConfiguration(endpoint, Credentials(), request_timeout=10)
    producer = Producer(configuration, ["orders"])
    producer.startup()
    try:
        yield producer
    finally:
        producer.shutdown()


def send(producer: Producer, order: str) -> str:
    """Returns the message's id, once the broker has stored it."""
    message = Message()
    message.topic = "orders"
    message.body = order.encode()
    return str(producer.send(message).message_id)


def main() -> None:
    with open_producer("127.0.0.1:8081") as producer:
        for order in sys.argv[1:]:
            print(f"sent {order} as {send(producer, order)}")


if __name__ == "__main__":
    main()
