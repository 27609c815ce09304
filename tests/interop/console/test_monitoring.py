"""The queries of the dashboard and of the alert rules, in a Prometheus that scrapes a cluster."""

import json
import os
import re
import unittest
from pathlib import Path

from browser import eventually
from monitored_cluster import NODES, REPLICAS, MonitoredCluster

MONITORING = Path(__file__).resolve().parents[3] / "packaging/monitoring"
DASHBOARD = json.loads((MONITORING / "dashboard.json").read_text())
VARIABLES = {"$cluster": "DefaultCluster", "$broker": ".*", "$__rate_interval": "1m"}
# The machine that runs the tests can have these faults of itself.
MACHINE_ALERTS = {"KeelDiskLow", "KeelDiskFilling", "KeelSlowSyncs"}


def with_variables(query):
    for name, value in VARIABLES.items():
        query = query.replace(name, value)
    return query


def metric_names(query):
    """The words that are left without texts, labels, ranges, functions and operators."""
    rest = re.sub(r'"[^"]*"', "", query)
    rest = re.sub(r"\{.*?\}|\[.*?\]|\b(by|on) \(.*?\)", "", rest)
    return set(re.findall(r"\b[a-z_]\w*\b(?!\s*\()", rest)) - {"and", "or", "unless", "offset"}


def label_names(query):
    lists = re.findall(r"\b(?:by|on) \((.*?)\)", query)
    return {*re.findall(r'(\w+)(?:=|!=|=~|!~)"', query), *re.findall(r"\w+", " ".join(lists))}


class MonitoringTest(unittest.TestCase):
    """The tests share one cluster, and run in the order of their numbers."""

    @classmethod
    def setUpClass(cls):
        folder = Path(os.environ["INTEROP_DIR"]) / "monitoring"
        cls.cluster = cluster = MonitoredCluster(folder, MONITORING / "alerts.yml")
        cls.addClassCleanup(cluster.close)
        cluster.start()

        def is_whole():
            status = cluster.keel("cluster", "status", "--json", check=False)
            return status.returncode == 0 and len(json.loads(status.stdout)) == 4

        eventually(is_whole)
        cluster.keel("topic", "create", "orders", "--queues", "1")
        cluster.keel("send", "orders", lines="one\ntwo\n")
        cluster.keel("consume", "orders", "--group", "billing", "--until-end")
        eventually(lambda: len(cluster.query("rate(keel_memory_used_bytes[1m])")) == len(NODES))
        eventually(lambda: cluster.query("rate(rocketmq_messages_out_total[1m])"))

    def rules(self):
        groups = self.cluster.ask_prometheus("rules")["groups"]
        return [rule for group in groups for rule in group["rules"]]

    def assert_is_exported(self, query):
        labels = set()
        self.assertTrue(metric_names(query), query)
        for name in metric_names(query):
            series = self.cluster.query(name)
            self.assertTrue(series, f"no node exports {name}")
            labels.update(*(one["metric"] for one in series))
        self.assertLessEqual(label_names(query), labels)

    def await_alerts(self, *expected):
        """Waits until just these are pending or firing. promtool tests how long each waits."""
        def active():
            alerts = self.cluster.ask_prometheus("alerts")["alerts"]
            return {one["labels"]["alertname"] for one in alerts} - MACHINE_ALERTS

        try:
            eventually(lambda: active() == set(expected))
        except AssertionError:
            self.assertEqual(active(), set(expected))
        for rule in self.rules():
            self.assertEqual(rule.get("lastError", ""), "")
            for alert in rule["alerts"]:
                self.assertNotRegex(alert["annotations"]["summary"], "<error|  ")

    def followers(self):
        instances = [one["metric"]["instance"] for one in self.cluster.query("keel_master == 0")]
        return [name for name in REPLICAS if self.cluster.address[name] in instances]

    def test_1_each_panel_gets_series_with_the_labels_of_its_legend(self):
        for panel in DASHBOARD["panels"]:
            self.assertEqual(panel["datasource"]["uid"], "${datasource}")
            for target in panel["targets"]:
                with self.subTest(panel["title"]):
                    query = with_variables(target["expr"])
                    self.assert_is_exported(query)
                    series = self.cluster.query(query)
                    self.assertTrue(series)
                    legend = set(re.findall(r"\{\{(\w+)\}\}", target["legendFormat"]))
                    for one in series:
                        self.assertLessEqual(legend, set(one["metric"]))

    def test_2_the_variables_offer_the_cluster_and_its_broker_groups(self):
        offered = {}
        for variable in DASHBOARD["templating"]["list"]:
            if variable["type"] == "query":
                query = with_variables(variable["query"])
                series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", query).groups()
                offered[variable["name"]] = self.cluster.ask_prometheus(
                    f"label/{label}/values", **{"match[]": series})
        self.assertEqual(
            offered, {"cluster": ["DefaultCluster"], "broker": ["broker-a", "broker-b"]})

    def test_3_each_rule_runs_and_names_only_what_is_exported(self):
        rules = self.rules()
        self.assertEqual(len(rules), (MONITORING / "alerts.yml").read_text().count("- alert:"))
        for rule in rules:
            with self.subTest(rule["name"]):
                self.assert_is_exported(rule["query"])
                self.cluster.query(rule["query"])

    def test_4_the_rules_notice_each_process_that_stops(self):
        self.await_alerts()
        first, second = self.followers()
        # A replica also counts as out of sync until it has been down for 5 minutes.
        expected = {"KeelNodeDown", "KeelReplicaOutOfSync"}
        for process, alert in ((first, "KeelReplicaDown"), ("b1", "KeelBrokerGroupMissing"),
                               (second, "KeelSendsRefused"), ("ns", "KeelNameServerUnreachable")):
            self.cluster.kill(process)
            expected.add(alert)
            self.await_alerts(*expected)
        # A master with neither followers nor etcd steps down, and then reports on no replica.
        self.cluster.kill("etcd")
        self.await_alerts("KeelEtcdUnreachable", "KeelNoMaster", "KeelNodeDown",
                          "KeelBrokerGroupMissing", "KeelNameServerUnreachable")
