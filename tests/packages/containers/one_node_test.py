"""The chart's one node, run for real."""

import unittest
from contextlib import ExitStack

from .clients import Clients
from .network import OUTSIDE_ADDRESS, Network
from .release import Release
from .support import eventually
from .values import OUTSIDE


class OneNodeTest(unittest.TestCase):
    def test_serves_the_outside_address_and_keeps_messages_in_its_volume(self) -> None:
        values = OUTSIDE | {
            "allowAnonymous": True,
            "extraSecrets": ["store"],
            "broker": {
                "extraConfig": '[topics.orders]\n[storage.encrypted]\n'
                               'key_file = "/run/secrets/store/keys"',
                "settings": ["broker.name=only"],
            },
        }
        release = Release(self.enterContext(ExitStack()), Network(), values,
                          {"store": {"keys": "0123456789abcdef" * 4}})
        [pod] = release.pods.values()
        clients = Clients(f"{OUTSIDE_ADDRESS}:18080", f"{OUTSIDE_ADDRESS}:18081")
        clients.round_trip_over_remoting("orders")
        body = clients.round_trip_over_grpc("orders")
        self.assertIn("only", pod.execute("keel", "cluster", "status"))

        self.assertEqual(pod.stop(pod.grace_s), 0)
        pod.start()
        eventually(pod.probe)

        clients.expect_stored("orders", {body})
