"""The chart's broker groups, run for real with users and with an etcd that asks for a login."""

import unittest
from base64 import b64encode
from contextlib import ExitStack
from dataclasses import replace

from . import helm
from .clients import Clients
from .etcd import Etcd
from .failover import master_host, sending_throughout
from .network import OUTSIDE_ADDRESS, Network
from .release import Pod, Release, http_get
from .support import CommandError, eventually
from .values import FAILOVER, OUTSIDE, USERS

_SECRETS = {
    "users": {name: f"{name}-secret" for name in ("ops", "prometheus", "shop", "shop-next")},
    "etcd": {"password": "etcd-secret"},
}
_VALUES = FAILOVER | OUTSIDE | USERS | {
    "etcd": FAILOVER["etcd"] | {"user": "keel", "secretRef": {"name": "etcd", "key": "password"}},
    # The default would make each stop take 35 s.
    "broker": {"drainSeconds": 2},
}
_SHOP = Clients(f"{OUTSIDE_ADDRESS}:18080", f"{OUTSIDE_ADDRESS}:18081", ("shop", "shop-secret"))


def _login(user: str, secret: str) -> dict[str, str]:
    return {"Authorization": "Basic " + b64encode(f"{user}:{secret}".encode()).decode()}


class BrokerGroupsTest(unittest.TestCase):
    release: Release

    @classmethod
    def setUpClass(cls) -> None:
        cleanup, network = cls.enterClassContext(ExitStack()), Network()
        etcd = Etcd(network, "etcd.example", [
            "etcd", "--listen-client-urls=http://0.0.0.0:2379",
            "--advertise-client-urls=http://etcd.example:2379", "--bcrypt-cost=4"])
        cleanup.callback(etcd.kill)
        etcd.require_login("keel", "etcd-secret")
        cls.release = Release(cleanup, network, _VALUES, _SECRETS)
        # Through an access point, Keel's commands need a topic that is on one broker group.
        cls.keel("topic", "create", "orders", "--broker", "broker-a")

    @classmethod
    def keel(cls, *arguments: str) -> str:
        """Runs a command in a pod, as an operator would, until it succeeds."""
        pod = cls.release.pods["mq-keel-nameserver-0"]
        return eventually(lambda: pod.execute("env", "KEEL_USER=ops", "KEEL_SECRET=ops-secret",
                                              "keel", *arguments))

    def master(self) -> Pod:
        """Waits until every replica is in sync."""
        host = master_host(self.keel("cluster", "status", "--json"), "broker-a")
        [pod] = [pod for pod in self.release.pods.values() if pod.spec.dns_name == host]
        return pod

    def bring_back(self, pod: Pod) -> None:
        pod.start()
        eventually(pod.probe)
        self.keel("cluster", "status")

    def test_apaches_client_uses_a_topic_that_spans_the_broker_groups(self) -> None:
        self.keel("topic", "create", "payments")
        _SHOP.round_trip_over_grpc("payments")

    def test_outside_address_takes_either_secret_of_a_user_and_no_other(self) -> None:
        _SHOP.round_trip_over_remoting("orders")
        replace(_SHOP, credentials=("shop", "shop-next-secret")).round_trip_over_remoting("orders")
        for credentials in ((), ("shop", "wrong")):
            with self.assertRaisesRegex(CommandError, "credentials|secret"):
                replace(_SHOP, credentials=credentials).send("orders", "refused")

    def test_killed_master_loses_nothing_and_rejoins_at_a_new_address(self) -> None:
        master = self.master()
        with sending_throughout(_SHOP, "orders"):
            master.kill()
        self.bring_back(master)

    def test_master_stops_within_its_grace_period(self) -> None:
        master = self.master()
        with sending_throughout(_SHOP, "orders"):
            self.assertEqual(master.stop(master.grace_s), 0)
        self.bring_back(master)

    def test_outside_address_outlives_an_access_point(self) -> None:
        access_point = self.release.pods["mq-keel-nameserver-1"]
        with sending_throughout(_SHOP, "orders"):
            access_point.kill()
        self.bring_back(access_point)

    def test_console_answers_under_its_services_name(self) -> None:
        service = helm.of_kind(self.release.objects, "Service")["mq-keel-console"]
        self.assertEqual(service["spec"]["type"], "ClusterIP")
        address = self.release.endpoints(service, service["spec"]["ports"][0])[0]
        headers = _login("ops", "ops-secret") | {"Host": "mq-keel-console.shop.svc:5557"}
        self.assertIn("orders", eventually(lambda: http_get(address, "/api/topics", headers)))

    def test_service_monitor_scrapes_every_pod(self) -> None:
        [monitor] = helm.of_kind(self.release.objects, "ServiceMonitor").values()
        [endpoint] = monitor["spec"]["endpoints"]
        [service] = [service for service in helm.of_kind(self.release.objects, "Service").values()
                     if helm.selects(monitor["spec"]["selector"]["matchLabels"],
                                     service["metadata"]["labels"])]
        [port] = [port for port in service["spec"]["ports"] if port["name"] == endpoint["port"]]
        sources = [endpoint["basicAuth"][part] for part in ("username", "password")]
        login = _login(*(self.release.secrets[item["name"]][item["key"]] for item in sources))

        self.assertEqual(service["metadata"]["labels"][monitor["spec"]["jobLabel"]], "keel")
        targets = self.release.endpoints(service, port)
        self.assertEqual(len(targets), len(self.release.pods))
        for target in targets:
            self.assertIn("keel_", http_get(target, endpoint["path"], login))
