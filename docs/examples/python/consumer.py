"""Reads the topic "orders" as a member of the consumer group "billing", until Ctrl-C."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rocketmq import ClientConfiguration, Credentials, FilterExpression, SimpleConsumer

# The broker delivers a message again if it is not acknowledged within this time.
INVISIBLE_SECONDS = 30


@contextmanager
def open_consumer(endpoint: str) -> Iterator[SimpleConsumer]:
    configuration = ClientConfiguration(endpoint, Credentials(), request_timeout=10)
    consumer = SimpleConsumer(
        configuration, "billing", {"orders": FilterExpression()}, await_duration=5)
    consumer.startup()
    try:
        yield consumer
    finally:
        consumer.shutdown()


def consume_batch(consumer: SimpleConsumer, handler: Callable[[str], bool]) -> None:
    """Waits up to 5 seconds for orders. The handler returns False to fail an order."""
    for message in consumer.receive(16, INVISIBLE_SECONDS) or []:
        if handler(message.body.decode()):
            consumer.ack(message)


def bill(order: str) -> bool:
    is_billed = order != "broken"
    print("billed" if is_billed else "failed", order, flush=True)
    return is_billed


def main() -> None:
    with open_consumer("127.0.0.1:8081") as consumer, suppress(KeyboardInterrupt):
        while True:
            consume_batch(consumer, bill)


if __name__ == "__main__":
    main()
