"""The fixture `keel_broker`, which pytest finds by itself once the package is installed."""

from collections.abc import Iterator

import pytest

from keel_broker import KeelBroker


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "keel(*settings): settings for keel_broker, as in 'topics.orders.queues=1'")


@pytest.fixture
def keel_broker(request: pytest.FixtureRequest) -> Iterator[KeelBroker]:
    """A Keel broker for this test alone."""
    # The nearest marker comes last, so that a test's setting replaces its module's.
    markers = reversed(list(request.node.iter_markers("keel")))
    with KeelBroker(*(setting for marker in markers for setting in marker.args)) as broker:
        yield broker
        print(broker.log(), end="")  # pytest shows this only if the test has failed.
