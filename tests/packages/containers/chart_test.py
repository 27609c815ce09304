"""What the chart renders and what it refuses. These tests start no container."""

import unittest

from . import helm
from .support import CommandError, Json
from .values import FAILOVER, OUTSIDE, USERS

_REFUSALS: list[tuple[Json, str]] = [
    ({"brokerGroup": {}}, "brokerGroup"),
    ({"broker": {"storage": {"sise": "1Gi"}}}, "sise"),
    ({"broker": {"drainSeconds": -1}}, "drainSeconds"),
    ({"service": {"grpcPort": 70000}}, "grpcPort"),
    ({"service": {"grpcPort": 8080}}, "are the same"),
    ({"users": {"shop": {"publish": ["orders"]}}}, "secretRef"),
    (OUTSIDE, "there are no users"),
    ({"service": {"host": "mq.example.com"}}, "there are no users"),
    (USERS | {"service": {"type": "LoadBalancer"}}, "needs service.host"),
    (USERS | {"serviceMonitor": {"enabled": True, "user": "shop"}}, "Prometheus needs a login"),
    (FAILOVER | {"etcd": {}}, "List its members in etcd.endpoints"),
    (FAILOVER | {"etcd": {"endpoints": ["etcd:2379"], "user": "keel"}}, "secretRef"),
    (FAILOVER | {"brokerGroups": {}}, "one node has no failover"),
    (FAILOVER | {"brokerGroups": {"a": {"replicas": 2}}}, "every restart would stop its sends"),
    (FAILOVER | {"brokerGroups": {"Broker_A": {"replicas": 3}}}, "Broker_A"),
    (FAILOVER | {"brokerGroups": {"nameserver": {"replicas": 3}}}, "another name"),
    (FAILOVER | {"brokerGroups": {"a" * 50: {"replicas": 3}}}, "52 characters"),
]


def _templates(values: Json) -> dict[str, Json]:
    stateful_sets = helm.of_kind(helm.render(values), "StatefulSet")
    return {name: item["spec"]["template"] for name, item in stateful_sets.items()}


class ChartTest(unittest.TestCase):
    def test_passes_lint(self) -> None:
        helm.lint({})
        helm.lint(FAILOVER | OUTSIDE | USERS)

    def test_refuses_wrong_values_and_names_the_mistake(self) -> None:
        for values, reason in _REFUSALS:
            with self.subTest(values), self.assertRaisesRegex(CommandError, reason):
                helm.render(values)

    def test_default_is_one_node_with_no_outside_address(self) -> None:
        objects = helm.render({})
        [node] = helm.of_kind(objects, "StatefulSet").values()
        self.assertEqual(node["spec"]["replicas"], 1)
        for service in helm.of_kind(objects, "Service").values():
            self.assertEqual(service["spec"].get("type", "ClusterIP"), "ClusterIP")

    def test_replicas_start_together_and_have_time_to_drain(self) -> None:
        objects = helm.render(FAILOVER)
        spec = helm.of_kind(objects, "StatefulSet")["mq-keel-broker-a"]["spec"]
        config = helm.of_kind(objects, "ConfigMap")["mq-keel-broker-a"]["data"]["keel.toml"]
        self.assertEqual(spec["podManagementPolicy"], "Parallel")
        self.assertIn('drain_time = "35s"', config)
        self.assertEqual(spec["template"]["spec"]["terminationGracePeriodSeconds"], 45)

    def test_each_stateful_set_has_a_disruption_budget_of_its_own(self) -> None:
        templates = _templates(FAILOVER)
        budgets = helm.of_kind(helm.render(FAILOVER), "PodDisruptionBudget")
        self.assertEqual(budgets.keys(), templates.keys())
        for name, budget in budgets.items():
            selector = budget["spec"]["selector"]["matchLabels"]
            covered = [other for other, template in templates.items()
                       if helm.selects(selector, template["metadata"]["labels"])]
            self.assertEqual((covered, budget["spec"]["maxUnavailable"]), ([name], 1))

    def test_pods_have_no_privileges(self) -> None:
        for template in (_templates({}) | _templates(FAILOVER)).values():
            self.assertTrue(template["spec"]["securityContext"]["runAsNonRoot"])
            self.assertEqual(template["spec"]["containers"][0]["securityContext"], {
                "readOnlyRootFilesystem": True, "allowPrivilegeEscalation": False,
                "capabilities": {"drop": ["ALL"]}})

    def test_changed_configuration_restarts_only_the_pods_that_use_it(self) -> None:
        before = _templates(FAILOVER)
        after = _templates(FAILOVER | {"broker": {"extraConfig": "[topics.orders]"}})
        changed = {name for name in before if before[name] != after[name]}
        self.assertEqual(changed, {"mq-keel-broker-a", "mq-keel-broker-b"})

    def test_existing_cluster_secret_replaces_the_generated_one(self) -> None:
        objects = helm.render({"clusterSecretRef": {"name": "mine", "key": "secret"}})
        self.assertEqual(helm.of_kind(objects, "Secret"), {})
        self.assertIn("'mine'", str(helm.of_kind(objects, "StatefulSet")))
