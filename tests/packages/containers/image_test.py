"""The plain image, with its own entry point."""

import unittest

from .clients import Clients
from .container import Container, ContainerSpec, new_volume
from .forwarder import Forwarder
from .image import image
from .network import Network
from .support import PATIENCE_S, CommandError, eventually


class ImageTest(unittest.TestCase):
    def setUp(self) -> None:
        volumes = [new_volume(target) for target in image().config["Volumes"]]
        self.container = Container(ContainerSpec("plain", "plain", mounts=volumes), Network())
        self.addCleanup(self.container.kill)
        self.wait_until_healthy()

    def wait_until_healthy(self) -> None:
        eventually(lambda: self.container.execute(*image().health_check))

    def publish(self, port: int) -> None:
        forwarder = Forwarder(("127.0.0.1", port), lambda: [(self.container.host.address, port)])
        self.addCleanup(forwarder.close)

    def test_runs_as_a_numeric_user_on_a_read_only_root(self) -> None:
        self.assertEqual(image().config["User"], "10001:10001")
        status = self.container.execute("cat", "/proc/1/status")
        self.assertRegex(status, r"Name:\s+keel\n")
        self.assertRegex(status, r"Uid:\s+10001\s")
        self.assertRegex(status, r"CapEff:\s+0+\n")
        with self.assertRaisesRegex(CommandError, "Read-only file system"):
            self.container.execute("touch", "/tmp/file")

    def test_message_from_apaches_client_outlives_the_container(self) -> None:
        for port in image().config["ExposedPorts"]:
            self.publish(int(port.removesuffix("/tcp")))
        clients = Clients("127.0.0.1:9876", "127.0.0.1:8081")
        self.container.execute("keel", "topic", "create", "orders")
        body = clients.round_trip_over_grpc("orders")

        self.assertEqual(self.container.stop(PATIENCE_S), 0)
        self.container.start()
        self.wait_until_healthy()

        clients.expect_stored("orders", {body})
