"""The Compose file, run for real."""

import unittest
from contextlib import ExitStack

from .clients import Clients
from .compose import Project, services
from .failover import master_host, sending_throughout
from .release import http_get
from .support import eventually


class ComposeTest(unittest.TestCase):
    def test_publishes_ports_only_on_loopback(self) -> None:
        ports = [port for service in services().values() for port in service.get("ports", [])]
        self.assertEqual({port["host_ip"] for port in ports}, {"127.0.0.1"})

    def test_replicas_have_their_own_volumes_and_time_to_drain(self) -> None:
        for name in ("replica-1", "replica-2", "replica-3"):
            replica = services()[name]
            self.assertEqual([volume["source"] for volume in replica["volumes"]], [name])
            self.assertIn("--set=broker.drain_time=35s", replica["entrypoint"])
            self.assertEqual(replica["stop_grace_period"], "45s")

    def test_serves_the_published_ports_through_the_loss_of_its_master(self) -> None:
        project = Project(self.enterContext(ExitStack()))

        def keel(*arguments: str) -> str:
            return eventually(
                lambda: project.containers["access-point"].execute("keel", *arguments))

        clients = Clients("127.0.0.1:8080", "127.0.0.1:8081")
        clients.round_trip_over_remoting("greetings")  # Its first send creates this topic.
        keel("topic", "create", "orders")
        clients.round_trip_over_grpc("orders")
        self.assertIn("orders", http_get(("127.0.0.1", 5557), "/api/topics"))

        master = master_host(keel("cluster", "status", "--json"), "broker-a")
        with sending_throughout(clients, "orders"):
            project.containers[master].kill()

        project.containers[master].start()
        project.wait_until_healthy(master)
        keel("cluster", "status")
