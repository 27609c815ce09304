"""/metrics, as promtool and Prometheus read it."""

import json
import os
import re
import socket
import subprocess
import unittest
from pathlib import Path
from urllib.parse import quote

from browser import OPENER, eventually

SITE = "http://" + os.environ["INTEROP_HTTP"]


def keel(*arguments, lines=""):
    command = [os.environ["KEEL_BIN"], *arguments, "-n", os.environ["INTEROP_NAMESERVER"]]
    return subprocess.run(
        command, input=lines, text=True, stdout=subprocess.PIPE, check=True
    ).stdout


class MetricsTest(unittest.TestCase):
    def test_promtool_finds_no_fault_in_the_metrics(self):
        keel("send", "counted", lines="one\n")
        keel("consume", "counted", "--group", "counters", "--until-end")
        with OPENER.open(f"{SITE}/metrics") as reply:
            metrics = reply.read()
        self.assertIn(b"rocketmq_consumer_lag_messages{", metrics)
        checked = subprocess.run(
            ["promtool", "check", "metrics"], input=metrics, capture_output=True
        )
        # RocketMQ's dashboards need names with milliseconds, where promtool wants seconds.
        faults = [line for line in checked.stderr.decode().splitlines()
                  if not re.match(r'rocketmq_\w+ use base unit "seconds"', line)]
        self.assertEqual(faults, [])

    def test_prometheus_answers_the_queries_of_rocketmqs_dashboard(self):
        keel("send", "scraped", lines="one\ntwo\n")
        folder = Path(os.environ["INTEROP_DIR"])
        target = {"job_name": "keel", "scrape_interval": "1s",
                  "static_configs": [{"targets": [os.environ["INTEROP_HTTP"]]}]}
        (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [target]}))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = "127.0.0.1:%d" % probe.getsockname()[1]
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=samples",
                 f"--web.listen-address={address}"]
        server = subprocess.Popen(["prometheus", *flags], cwd=folder, stderr=subprocess.DEVNULL)
        self.addCleanup(server.wait)
        self.addCleanup(server.terminate)

        def values(query):
            try:
                with OPENER.open(f"http://{address}/api/v1/query?query={quote(query)}") as reply:
                    return [float(one["value"][1]) for one in json.load(reply)["data"]["result"]]
            except OSError:
                return []

        eventually(lambda: values('sum(rocketmq_messages_in_total{topic="scraped"})') == [2])
        self.assertEqual(
            values('histogram_quantile(1, rocketmq_message_size_bucket{topic="scraped"})'), [1024])
        [latency] = values("histogram_quantile(0.5, sum by (le) "
                           "(rocketmq_rpc_latency_milliseconds_bucket))")
        self.assertGreater(latency, 0)
