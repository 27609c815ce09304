from datetime import timedelta

import pytest
from keel_broker import KeelBroker

from consumer import INVISIBLE_SECONDS, bill, consume_batch, open_consumer
from producer import open_producer, send


# The package keel_broker gives pytest this marker, and the fixture keel_broker.
@pytest.mark.keel("topics.orders.queues=1")
def test_only_the_failed_order_comes_again(
        keel_broker: KeelBroker, capsys: pytest.CaptureFixture[str]) -> None:
    with open_producer(keel_broker.grpc) as producer:
        send(producer, "tea")
        send(producer, "broken")

    with open_consumer(keel_broker.grpc) as consumer:
        consume_batch(consumer, bill)
        assert capsys.readouterr().out == "billed tea\nfailed broken\n"

        keel_broker.advance_clock(timedelta(seconds=INVISIBLE_SECONDS))

        consume_batch(consumer, bill)
        assert capsys.readouterr().out == "failed broken\n"
