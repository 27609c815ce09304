"""Runs the alert rules in `promtool test rules`, over the metrics of a made-up cluster."""

import json
import os
import re
import subprocess
import unittest
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
RULES = ROOT / "packaging/monitoring/alerts.yml"
ALERTS = re.findall(r"- alert: (\w+)", RULES.read_text())
GIB = 1024**3
DAY_S = 86400
STEP_S = 30


@dataclass
class Node:
    """A healthy broker at one scrape. Its counters grow by the fields that end in `_now`."""

    broker: str = "a"
    is_running: bool = True
    is_scraped: bool = True
    is_master: bool = False
    is_ready: bool = True
    is_in_sync: bool = True
    reaches_etcd: bool = True
    reaches_name_server: bool = True
    free_bytes: float = 100 * GIB
    memory_share: float = 0.3
    sync_time_s: float = 0.005
    certificate_expiry_s: int = 90 * DAY_S
    reaches_archive: bool = True
    archive_call_s: float = 0.5
    archive_waiting_s: float = 20
    damaged_objects: int = 0
    inherited_bytes: int = 0
    lag_ms: int = 2000
    expired: int = 5  # An old loss, which must not fire anything.
    elections_now: int = 0
    dead_letters_now: int = 0


def gauges(node, nodes):
    """Yields the name, the extra labels and the value of each gauge that the node exports."""
    replicas = {name: one for name, one in nodes.items() if one.broker == node.broker}
    in_sync = sum(one.is_running and one.is_in_sync for one in replicas.values())
    other = "b" if node.broker == "a" else "a"
    has_master = any(one.broker == other and one.is_running and one.is_master
                     for one in nodes.values())
    yield "keel_master", "", node.is_master
    yield "keel_ready", "", node.is_ready
    yield "keel_refusing_sends", "", node.is_master and in_sync < min(2, len(replicas))
    yield "keel_broker_group_up", f'broker_group="{other}"', has_master
    yield "keel_name_server_up", 'address="ns:9876"', node.reaches_name_server
    yield "keel_disk_free_bytes", "", node.free_bytes
    yield "keel_memory_budget_bytes", "", GIB
    yield "keel_memory_used_bytes", "", node.memory_share * GIB
    yield "keel_certificate_expiry_timestamp_seconds", 'file="n.pem"', node.certificate_expiry_s
    if node.broker == "a":
        yield "keel_archive_up", "", node.reaches_archive
        yield "keel_archive_longest_call_seconds", "", node.archive_call_s
        yield "keel_archive_waiting_seconds", "", node.archive_waiting_s
        yield "keel_archive_damaged_objects", "", node.damaged_objects
        yield "keel_archive_inherited_bytes", "", node.inherited_bytes
    if len(replicas) > 1:
        yield "keel_etcd_up", "", node.reaches_etcd
    if not node.is_master:
        return
    billing = 'consumer_group="billing",topic="orders"'
    yield "rocketmq_consumer_lag_latency_milliseconds", billing, node.lag_ms
    yield "keel_expired_unread_messages_total", billing, node.expired
    for name, one in replicas.items() if len(replicas) > 1 else ():
        yield "keel_replica_up", f'replica="{name[1]}"', one.is_running
        yield "keel_replica_in_sync", f'replica="{name[1]}"', one.is_running and one.is_in_sync


def input_series(change, minutes):
    """Scrapes a1, a2, a3 and b1, after `change(nodes, minute)` has altered the healthy cluster."""
    series = defaultdict(dict)
    counters = defaultdict(lambda: defaultdict(float))
    steps = range(minutes * 60 // STEP_S + 1)
    for step in steps:
        nodes = {"a1": Node(is_master=True), "a2": Node(), "a3": Node(),
                 "b1": Node(broker="b", is_master=True)}
        change(nodes, step * STEP_S / 60)
        for name, node in nodes.items():
            target = f'job="keel",instance="{name}"'
            series[f"up{{{target}}}"][step] = node.is_running and node.is_scraped
            if not node.is_running:
                counters.pop(name, None)
            if not (node.is_running and node.is_scraped):
                continue
            counted = counters[name]
            counted["keel_plugin_elections_total"] += node.elections_now
            counted["keel_dead_letters_total"] += node.dead_letters_now
            counted["keel_plugin_syncs_total"] += 100
            counted["keel_plugin_sync_seconds_total"] += 100 * node.sync_time_s
            samples = [*gauges(node, nodes), *((one, "", count) for one, count in counted.items())]
            for metric, labels, value in samples:
                key = f'{metric}{{{target},cluster="c",node_id="{node.broker}",{labels}}}'
                series[key][step] = value
    return [{"series": key,
             "values": " ".join(f"{values[step]:f}" if step in values else "stale"
                                for step in steps)}
            for key, values in series.items()]


def fault(*names, start=20, **fields):
    """Gives the named nodes these fields from the minute `start` on."""
    def change(nodes, minute):
        for name in names if minute >= start else ():
            vars(nodes[name]).update(fields)
    return change


def rolling_restarts(nodes, minute):
    """Three rounds. Each node is down for 2 minutes, and catches up for 1. The master moves on."""
    turn, within = divmod(minute - 5, 3)
    if not 0 <= turn < 9:
        return
    node, successor = (nodes[f"a{int(turn + i) % 3 + 1}"] for i in (0, 1))
    nodes["a1"].is_master = False
    node.is_running, node.is_ready, node.is_in_sync = within >= 2, False, False
    successor.is_master = within > 0  # One scrape falls into the handover.
    successor.elections_now = int(within == 0.5)
    nodes["b1"].is_running = turn != 4
    for one in nodes.values():
        one.reaches_name_server = turn != 6


def long_catch_up(nodes, minute):
    nodes["a2"].free_bytes -= 5 * GIB * min(max(minute - 10, 0), 10)
    nodes["a2"].is_ready = nodes["a2"].is_in_sync = not 10 <= minute < 20


def crash_loop(nodes, minute):
    nodes["a2"].is_running, nodes["a2"].is_in_sync = minute % 3 == 0, False


def changing_master(nodes, minute):
    nodes["a1"].is_master = False
    master = nodes[f"a{int(minute // 4) % 3 + 1}"]
    master.is_master, master.elections_now = True, int(minute % 4 == 0)


def filling_disk(nodes, minute):
    nodes["a2"].free_bytes -= minute * GIB / 2


def calls_that_time_out(nodes, minute):
    nodes["a2"].archive_call_s = 30 if minute >= 20 and minute % 1 == 0 else 0


def one_slow_call(nodes, minute):
    nodes["a1"].archive_call_s = 30 if minute == 10 else 0
    nodes["a1"].reaches_archive = minute != 10.5


def loss_at_a_failover(nodes, minute):
    fault("a1", is_master=False)(nodes, minute)
    fault("a2", is_master=True, expired=6)(nodes, minute)


def firing(alert, severity, **labels):
    return {"alertname": alert, "alertstate": "firing", "severity": severity, **labels}


def on_broker(alert, severity="warning", **labels):
    return firing(alert, severity, cluster="c", node_id="a", **labels)


def on_node(alert, severity="warning", **labels):
    return on_broker(alert, severity, job="keel", instance="a2", **labels)


def node_down(*names):
    return [firing("KeelNodeDown", "warning", job="keel", instance=name) for name in names]


def group_missing(name):
    return firing("KeelBrokerGroupMissing", "critical", cluster="c", broker_group=name)


EXPIRED = on_broker("KeelMessagesExpired", "critical", consumer_group="billing", topic="orders")

# Each has a change, the minute at which the first alert fires, and all that fire by then.
FAULTS = {
    "nothing is scraped": (
        fault("a1", "a2", "a3", "b1", is_scraped=False), 25,
        [firing("KeelNoBroker", "critical", job="keel"), *node_down("a1", "a2", "a3", "b1")]),
    "no master": (fault("a1", is_master=False), 21, [on_broker("KeelNoMaster", "critical")]),
    "two followers stop": (
        fault("a2", "a3", is_running=False), 21, [on_broker("KeelSendsRefused", "critical")]),
    "a broker group stops": (
        fault("b1", is_running=False), 25, [group_missing("b"), *node_down("b1")]),
    "a follower stops": (
        fault("a2", is_running=False), 25,
        [on_broker("KeelReplicaDown", replica="2"), *node_down("a2")]),
    "a follower never catches up": (
        fault("a2", is_ready=False, is_in_sync=False), 35,
        [on_node("KeelNotReady"), on_broker("KeelReplicaOutOfSync", replica="2")]),
    "a follower keeps crashing": (crash_loop, 15, [on_broker("KeelReplicaOutOfSync", replica="2")]),
    "one broker loses a name server": (
        fault("a2", reaches_name_server=False), 25,
        [firing("KeelNameServerUnreachable", "warning", cluster="c", address="ns:9876")]),
    "one replica loses etcd": (
        fault("a2", reaches_etcd=False), 22, [on_broker("KeelEtcdUnreachable", "critical")]),
    "an election every 4 minutes": (changing_master, 57, [on_broker("KeelFrequentElections")]),
    "a low disk": (fault("a2", free_bytes=GIB), 21, [on_node("KeelDiskLow", "critical")]),
    "a filling disk": (filling_disk, 45.5, [on_node("KeelDiskFilling")]),
    "a slow disk": (fault("a2", sync_time_s=1.5), 30, [on_node("KeelSlowSyncs")]),
    "little memory": (fault("a2", memory_share=0.85), 30, [on_node("KeelMemoryHigh")]),
    "a certificate gets old": (
        fault("a2", start=0, certificate_expiry_s=14 * DAY_S + 590), 10,
        [on_node("KeelCertificateExpiring", file="n.pem")]),
    "one replica loses the archive": (
        fault("a2", reaches_archive=False), 25, [on_node("KeelArchiveDown", "critical")]),
    "archive calls keep timing out": (calls_that_time_out, 25, [on_node("KeelArchiveSlow")]),
    "archiving is behind": (
        fault("a1", "a2", "a3", archive_waiting_s=400), 25, [on_broker("KeelArchiveBehind")]),
    "a follower finds a damaged object": (
        fault("a2", damaged_objects=1), 20, [on_broker("KeelArchiveDamaged", "critical")]),
    "a restored broker does not adopt": (
        fault("a1", "a2", "a3", inherited_bytes=GIB), 80, [on_broker("KeelArchiveInherited")]),
    "a consumer is behind": (
        fault("a1", lag_ms=16 * 60_000), 25,
        [firing("KeelConsumerLagging", "warning", cluster="c", consumer_group="billing",
                topic="orders")]),
    "dead letters": (fault("a1", dead_letters_now=1), 20, [on_broker("KeelDeadLetters")]),
    "more messages expire": (fault("a1", expired=6), 20, [EXPIRED]),
    "messages expire at a failover": (loss_at_a_failover, 20, [EXPIRED]),
}


def fired_by(minute, alerts):
    """A check that exactly these alerts have fired at any time up to that minute."""
    return {"expr": 'sgn(count_over_time(ALERTS{alertstate="firing"}[1d]))',
            "eval_time": f"{int(minute * 60)}s",
            "exp_samples": [
                {"labels": "{%s}" % ",".join(f'{name}="{value}"' for name, value in one.items()),
                 "value": 1} for one in alerts]}


class AlertRulesTest(unittest.TestCase):
    def check(self, change, minutes, *checks):
        path = Path(os.environ["INTEROP_DIR"]) / "alerts_test.json"
        test = {"interval": f"{STEP_S}s", "input_series": input_series(change, minutes),
                "promql_expr_test": checks}
        path.write_text(json.dumps(
            {"rule_files": [str(RULES)], "evaluation_interval": f"{STEP_S}s", "tests": [test]}))
        tested = subprocess.run(["promtool", "test", "rules", path], text=True, capture_output=True)
        self.assertEqual(tested.returncode, 0, tested.stdout + tested.stderr)

    def test_each_fault_fires_its_alerts_on_time_and_no_others(self):
        for name, (change, minute, alerts) in FAULTS.items():
            with self.subTest(name):
                self.check(change, int(minute) + 1,
                           fired_by(minute - STEP_S / 60, []), fired_by(minute, alerts))

    def test_a_healthy_cluster_fires_nothing(self):
        self.check(fault(), 90, fired_by(90, []))

    def test_rolling_restarts_fire_nothing(self):
        self.check(rolling_restarts, 90, fired_by(90, []))

    def test_a_long_catch_up_fires_nothing(self):
        self.check(long_catch_up, 90, fired_by(90, []))

    def test_one_slow_archive_call_fires_nothing(self):
        self.check(one_slow_call, 30, fired_by(30, []))

    def test_each_alert_has_a_fault_above(self):
        tested = {one["alertname"] for _, _, alerts in FAULTS.values() for one in alerts}
        self.assertCountEqual(tested, ALERTS)

    def test_each_summary_uses_only_labels_that_its_alert_has(self):
        summaries = dict(zip(ALERTS, re.findall("summary: (.*)", RULES.read_text()), strict=True))
        for _, _, alerts in FAULTS.values():
            for one in alerts:
                used = re.findall(r"\$labels\.(\w+)", summaries[one["alertname"]])
                self.assertLessEqual(set(used), set(one))

    def test_each_alert_has_a_runbook_with_a_command(self):
        sections = (ROOT / "docs/alerts.md").read_text().split("\n## ")
        runbooks = [one for one in sections if re.match(r"Keel\w+\n", one)]
        self.assertEqual([one.split()[0] for one in runbooks], ALERTS)
        for runbook in runbooks:
            self.assertIn("```sh", runbook)
